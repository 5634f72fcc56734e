"""Ingest gives way to searches."""

import os
from contextlib import suppress


def lower_priority() -> None:
    """Call before any thread starts: on Linux a thread takes its priority from the one that made it."""
    with suppress(AttributeError, OSError):
        os.nice(19)
