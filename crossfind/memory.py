"""Give freed memory back to the system."""

import ctypes
from contextlib import suppress


def give_back() -> None:
    """glibc keeps what is freed in small pieces: 200 MB after reading the tokenizer's file alone."""
    with suppress(AttributeError, OSError, TypeError):  # any other C library
        ctypes.CDLL(None).malloc_trim(0)
