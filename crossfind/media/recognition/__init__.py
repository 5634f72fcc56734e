"""Words from pictures and from speech."""
