"""A file to segments: one reader for each kind, run in worker processes."""
