"""Content to vectors."""
