"""From queued files to segments and vectors."""
