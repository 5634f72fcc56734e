"""Folders to catalog, and the indexes that follow the catalog."""
