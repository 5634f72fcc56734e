"""Pictures, sound and video from their containers."""
