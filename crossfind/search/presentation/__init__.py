"""The last stage: groups of candidates to the hits that callers see."""
