"""Words from pictures and from speech, and what a picture is known again by."""
