"""Timed words, from subtitles or a transcript, as moments of about a sentence."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crossfind.media.passages import passages
from crossfind.media.pieces import Piece
from crossfind.model.place import span

_PAUSE_SECONDS = 1.5
_SHORTEST_SECONDS = 3.0  # a shorter sentence says too little alone, and joins the next
_LONGEST_SECONDS = 15.0
_SENTENCE_ENDS = tuple(".?!。？！")


class Cue(NamedTuple):
    start: float
    end: float
    text: str  # with any space that parts it from the cue before


def moments(cues: Iterable[Cue]) -> Iterator[Piece]:
    held = None
    for cue in cues:
        if held and _is_break(held, cue):
            yield from passages(held.text, span(held.start, held.end))
            held = None
        held = Cue(held.start, max(held.end, cue.end), held.text + cue.text) if held else cue
    if held:
        yield from passages(held.text, span(held.start, held.end))


def _is_break(held: Cue, cue: Cue) -> bool:
    complete = held.end - held.start >= _SHORTEST_SECONDS and held.text.rstrip("\"'”’ ").endswith(_SENTENCE_ENDS)
    return complete or cue.start - held.end > _PAUSE_SECONDS or cue.end - held.start > _LONGEST_SECONDS
