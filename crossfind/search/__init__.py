"""A query to ranked hits. Start at `pipeline`."""
