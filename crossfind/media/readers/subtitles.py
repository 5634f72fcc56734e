"""Subtitle files, and the text tracks of a video."""

from collections.abc import Iterator
from typing import Any

import pysubs2

from crossfind.media.cues import Cue, moments
from crossfind.media.decoding import containers
from crossfind.media.passages import passages
from crossfind.media.pieces import Piece, Pieces, Reader
from crossfind.media.source import Source
from crossfind.media.workers import pulse
from crossfind.model.place import Place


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
