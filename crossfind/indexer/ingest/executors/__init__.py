"""Where an ingest's reading and encoding run."""
