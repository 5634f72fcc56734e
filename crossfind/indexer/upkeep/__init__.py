"""Backups, removal, moving to another model, and status."""
