"""From pairs of words and media to a tuned head."""
