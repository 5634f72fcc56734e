"""Self-hosted any-to-any search over manuals, photos, recordings, videos and tickets."""
