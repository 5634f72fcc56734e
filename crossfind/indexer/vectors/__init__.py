"""The vector indexes."""
