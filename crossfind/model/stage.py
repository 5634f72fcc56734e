"""The passes that an ingest makes over a file."""

from enum import IntEnum

from crossfind.settings import Settings


class Stage(IntEnum):
    """A pass over a file. The numbers are stored in the catalog."""

    WORDS = 0  # text that the file already holds
    PASSAGES = 1  # vectors for stored text; needs no reader
    SCANS = 2  # OCR of pages that have no text of their own
    GLANCE = 3  # a few frames of a long video, until MEDIA gets to it
    MEDIA = 4  # pictures and sound
    OCR = 5
    SPEECH = 6


STAGE_NAMES = {
    Stage.WORDS: "words",
    Stage.PASSAGES: "passages",
    Stage.SCANS: "scans",
    Stage.GLANCE: "video outlines",
    Stage.MEDIA: "pictures and sound",
    Stage.SPEECH: "transcripts",
    Stage.OCR: "text in pictures",
}
ENCODED_STAGES = (Stage.GLANCE, Stage.MEDIA)  # their pieces are not stored, so they are encoded at once
RESUMED_STAGES = (Stage.SCANS, Stage.OCR, Stage.SPEECH)  # too slow to read again from the start


def enabled_stages(settings: Settings) -> list[Stage]:
    off = {Stage.SCANS: not settings.ocr, Stage.OCR: not settings.ocr, Stage.SPEECH: not settings.transcripts}
    return [stage for stage in Stage if not off.get(stage)]
