"""Show what a hit points to: its text, page, picture, waveform or clip."""
