"""The `crossfind` command."""
