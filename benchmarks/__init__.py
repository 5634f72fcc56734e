"""Measurements, side by side with the alternatives. Run each with `python -m benchmarks.NAME --help`."""
