"""What ingest and search ask of a worker."""

import hashlib
import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from crossfind.errors import TooLargeError, UnreadableError
from crossfind.media import formats, limits, secrets
from crossfind.media.pieces import Options, Piece, Pieces
from crossfind.media.source import Source
from crossfind.media.workers import pulse
from crossfind.model.content import SAMPLE_RATE, TOKEN_SIDE, Clip, Floats, Part, Picture, Sound, fit
from crossfind.model.place import Place
from crossfind.model.stage import Stage
from crossfind.model.stamp import Stamp, stamp_of

T = TypeVar("T")

QUERY_SECONDS = 600
QUERY_PIECES = 3  # of each modality, from one query file
_CLIP_FRAMES = 32
_HELD = 64  # pieces to choose from; past that, every second one is dropped


@dataclass(frozen=True)
class Identity:
    """What a file holds."""

    hash: bytes
    format: str
    holds_key: bool = False
    stamp: Stamp | None = None  # of the part that was hashed, for a format that may go on growing


def inspect(path: Path) -> Identity:
    format_name, digest = formats.identify(Source(path.name, path)), hashlib.sha256()

    def blocks(left: int) -> Iterator[bytes]:
        while block := stream.read(min(left, 2**20)):
            digest.update(block)
            pulse()
            left -= len(block)
            yield block

    with path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        content = blocks(status.st_size)
        holds_key = format_name in formats.PLAIN_FORMATS and secrets.holds_key(content)
        deque(content, 0)
    stamp = stamp_of(status) if format_name in formats.LINE_FORMATS else None
    return Identity(digest.digest(), format_name, holds_key, stamp)


def holds_key(path: Path) -> bool:
    return formats.identify(Source(path.name, path)) in formats.PLAIN_FORMATS and inspect(path).holds_key


def measure(path: Path) -> tuple[str, float | None]:
    """A file's format, and its length in the unit of `Place.position` where that is known beforehand."""
    source = Source(path.name, path)
    format_name = formats.identify(source)
    return format_name, formats.open_reader(source, Options(), format_name).extent()


def read(path: Path, format_name: str, stage: Stage, options: Options) -> Pieces:
    content = _as_hashed(path, *options.hashed) if options.hashed and format_name in formats.LINE_FORMATS else path
    for piece in formats.open_reader(Source(path.name, content), options, format_name).read(stage):
        if isinstance(piece, Piece):
            _ = piece.digest  # cached, so the hashing is done here and not in the process that feeds the encoder
        yield piece


def _as_hashed(path: Path, size: int, digest: bytes) -> bytes:
    """The content that was queued, whatever has been appended since."""
    limits.check(size, limits.TEXT_BYTES, "bytes")
    with path.open("rb") as stream:
        content = stream.read(size)
    if hashlib.sha256(content).digest() != digest:
        raise UnreadableError("it changed while it was read")
    return content


def read_query(source: Source, options: Options, start: float, end: float | None) -> list[Piece]:
    """A few pieces that stand for a query file: the first of a document, and evenly spread ones of a recording."""
    format_name = formats.identify(source)
    reader = formats.open_reader(source, options, format_name)
    if format_name not in ("audio", "video"):
        stages = (reader.read(stage) for stage in (Stage.WORDS, Stage.MEDIA))
        return [
            piece
            for pieces in stages
            for piece in itertools.islice((p for p in pieces if isinstance(p, Piece)), QUERY_PIECES)
        ]
    from crossfind.media.readers import recordings

    pieces = _spread(recordings.sound_pieces(_excerpt(source, start, end), start))
    if isinstance(reader, recordings.Video):
        pieces += _spread(_within(reader.pictures(start), start, end))
    return pieces


def _within(shots: Iterable[Piece], start: float, end: float | None) -> Iterator[Piece]:
    for shot in shots:
        if end is not None and (shot.place.start or 0) >= end:
            break
        _check_length((shot.place.end or 0) - start)
        yield shot


def read_whole(source: Source, options: Options) -> Part:
    """A whole picture, sound or video as one part, with a frame a second as in the model's own recipe."""
    from crossfind.media.decoding import containers, shots

    format_name = formats.identify(source)
    pixels = options.detail * TOKEN_SIDE**2
    if format_name == "audio":
        return Sound(_whole_sound(source))
    if format_name in ("image", "svg"):
        return Picture(fit(formats.open_reader(source, options, format_name).picture(Place(), pixels), options.detail))
    if format_name != "video":
        raise UnreadableError("not a picture, sound or video")
    frames = []
    with containers.open_container(source) as container:
        every = max(1, (containers.duration(container) or 0) / _CLIP_FRAMES)
        for shot in shots.samples(container, every):
            _check_length(shot.start)
            frames.append(fit(shot.image(4 * pixels), options.detail))
    kept, samples = _spread(frames, _CLIP_FRAMES), _whole_sound(source)
    if not kept:
        raise UnreadableError("the video has no frames")
    return Clip(tuple(kept), len(kept) / len(frames) / every, Sound(samples) if len(samples) else None)


def _whole_sound(source: Source) -> Floats:
    return np.concatenate([np.empty(0, np.float32), *_excerpt(source, 0, None)])


def _excerpt(source: Source, start: float, end: float | None) -> Iterator[Floats]:
    from crossfind.media.decoding import containers

    first, last = int(start * SAMPLE_RATE), None if end is None else int(end * SAMPLE_RATE)
    position = 0
    for block in containers.samples(source):
        if last is not None and position >= last:
            break
        if position + len(block) > first:
            yield block[max(0, first - position) : None if last is None else last - position]
        position += len(block)
        _check_length(position / SAMPLE_RATE - start)


def _check_length(seconds: float) -> None:
    if seconds > QUERY_SECONDS + 1:
        raise TooLargeError(
            f"a query may last at most {QUERY_SECONDS // 60} minutes; give the start and end of the part that matters"
        )


def _spread(pieces: Iterable[T], most: int = QUERY_PIECES) -> list[T]:
    """A few, at even steps through a stream whose length is not known."""
    held: list[T] = []
    step = 1
    for index, piece in enumerate(pieces):
        if index % step == 0:
            held.append(piece)
        if len(held) > _HELD:
            held, step = held[::2], 2 * step
    count = min(len(held), most)
    return [held[int((index + 0.5) * len(held) / count)] for index in range(count)]
