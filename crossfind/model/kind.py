"""The kinds of file that users tell apart."""

from enum import StrEnum


class Kind(StrEnum):
    """What a file is, to a user."""

    TEXT = "text"
    DOCUMENT = "document"
    IMAGE = "image"
    AUDIO = "audio"
    VIDEO = "video"
    RECORD = "record"
