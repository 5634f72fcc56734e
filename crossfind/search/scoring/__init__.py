"""The third stage: score candidates, keeping the evidence by its source."""
