"""Timed words, from subtitle files, subtitle tracks or a transcript, as moments of about a sentence."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pysubs2

from crossfind.media import containers
from crossfind.media.passages import passages
from crossfind.media.pieces import Piece, Pieces, Place, Reader, Source
from crossfind.media.recordings import span
from crossfind.media.workers import pulse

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


class Subtitles(Reader):
    def words(self) -> Pieces:
        text = "\n".join(self.source.text().splitlines()) + "\n"
        try:
            events = sorted(pysubs2.SSAFile.from_string(text).get_text_events())
        except pysubs2.FormatAutodetectionError:
            return passages(text, Place())
        return moments(Cue(event.start / 1_000, event.end / 1_000, _spoken(event.plaintext)) for event in events)


def embedded(source: Source) -> Iterator[Piece]:
    """Every text track. Tracks drawn as bitmaps hold no text."""
    with containers.open_container(source) as container:
        tracks: dict[int, list[Cue]] = {
            stream.index: [] for stream in container.streams.subtitles if stream.codec_context
        }
        zero = containers.origin(container)
        packet: Any
        for packet in container.demux(tuple(tracks)) if tracks else ():
            pulse()
            if packet.pts is not None:
                start = max(0.0, float(packet.pts * packet.time_base) - zero)
                end = start + float((packet.duration or 0) * packet.time_base)
                texts = (line.dialogue.decode("utf-8", "replace") for line in packet.decode() if line.type == b"ass")
                tracks[packet.stream.index] += (Cue(start, end, _spoken(text)) for text in texts)
    for cues in tracks.values():
        yield from moments(cues)


def _spoken(text: str) -> str:
    return " " + " ".join(text.split())
