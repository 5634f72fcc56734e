"""Say how long a folder would take on this machine, by timing the real readers and encoder on a sample of it."""

import os
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from crossfind.catalog.roots import Root
from crossfind.embedder.encoder import Encoder, Role
from crossfind.errors import NotFoundError, UnreadableError
from crossfind.indexer.sources.rules import Rules
from crossfind.indexer.sources.walk import walk
from crossfind.media import formats, jobs
from crossfind.media.pieces import Options, Piece
from crossfind.media.workers import Workers
from crossfind.model.content import Modality, Text
from crossfind.model.kind import Kind
from crossfind.model.stage import Stage, enabled_stages
from crossfind.settings import cores

_FILES = 4  # read for each suffix
_STAGE_SECONDS = 2.0  # after this, the rest of a file is taken to be like its start


@dataclass(frozen=True)
class Estimate:
    kind: str
    files: int
    seconds_to_meaning: float
    seconds: float


def estimate(paths: Sequence[Path], options: Options, encoder: Encoder) -> list[Estimate]:
    encoder.expect_bulk()
    by_suffix = defaultdict(list)
    for path in paths:
        if not path.exists():
            raise NotFoundError(f"there is no file or folder {path}")
        root = Root(0, "", path.resolve())
        for relative, (size, _, _) in sorted(walk(Rules(root, options.settings, {})).found.items()):
            by_suffix[os.path.splitext(relative or bytes(path))[1].lower()].append((root.file(relative), size))
    totals: defaultdict[str, list[float]] = defaultdict(lambda: [0, 0, 0])
    with closing(Workers(options.settings)) as workers:
        timer = _Timer(workers, options, encoder)
        for files in by_suffix.values():
            sample = random.Random(0).sample(files, min(_FILES, len(files)))
            for path, _ in sample:
                with suppress(UnreadableError):
                    kind, first, later = timer.file(path)
                    # A photo costs the same at any size; everything else grows with its bytes.
                    by_bytes = sum(size for _, size in files) / max(1, sum(size for _, size in sample))
                    scale = len(files) / len(sample) if kind is Kind.IMAGE else by_bytes
                    added = len(files) / len(sample), first * scale, (first + later) * scale
                    totals[kind] = [total + more for total, more in zip(totals[kind], added, strict=True)]
    return [
        Estimate(kind, round(count), round(first, 1), round(whole, 1))
        for kind, (count, first, whole) in sorted(totals.items())
    ]


class _Timer:
    def __init__(self, workers: Workers, options: Options, encoder: Encoder) -> None:
        self._workers, self._options, self._encoder = workers, options, encoder
        self._warm: set[object] = set()  # loading a model is paid once, so it must not be multiplied

    def file(self, path: Path) -> tuple[Kind, float, float]:
        """Its kind, the seconds until it is searchable by meaning, and those for the later stages."""
        name, extent = self._workers.call(jobs.measure, path)
        stages = [stage for stage in formats.FORMATS[name].stages if stage in enabled_stages(self._options.settings)]
        seconds = {stage: self._stage(path, name, stage, extent) for stage in stages}
        later = sum(seconds.pop(stage, 0) for stage in (Stage.OCR, Stage.SPEECH))
        return formats.FORMATS[name].kind, sum(seconds.values()), later

    def _stage(self, path: Path, name: str, stage: Stage, extent: float | None) -> float:
        pieces: defaultdict[Modality, list[Piece]] = defaultdict(list)
        for _ in range(1 if (name, stage) in self._warm else 2):
            began, share, pieces = time.perf_counter(), 1.0, defaultdict(list)
            with closing(self._workers.stream(jobs.read, path, name, stage, self._options)) as stream:
                for piece in stream:
                    if isinstance(piece, Piece) and piece.modality in self._encoder.modalities:
                        pieces[piece.modality].append(piece)
                        is_enough = time.perf_counter() - began > _STAGE_SECONDS or len(pieces[piece.modality]) > 200
                        if is_enough and extent and piece.place.position and not piece.place.part:
                            share = min(1.0, piece.place.position / extent)
                            break
            reading = time.perf_counter() - began
        self._warm.add((name, stage))
        return (reading + sum(map(self._encoding, pieces.values()))) / share

    def _encoding(self, pieces: list[Piece]) -> float:
        sample = pieces[:: -(-len(pieces) // (cores() * (4 if pieces[0].modality is Modality.TEXT else 1)))]
        sample *= -(-cores() // len(sample))  # as in an ingest, every core has one
        items = [piece.item for piece in sample]
        for _ in range(1 if pieces[0].modality in self._warm else 2):
            began = time.perf_counter()
            self._encoder.encode(items, Role.CANDIDATE, detail=self._options.detail)
        self._warm.add(pieces[0].modality)
        return (time.perf_counter() - began) * _bulk(pieces) / _bulk(sample)


def _bulk(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.content.text) + 40 if isinstance(piece.content, Text) else 1 for piece in pieces)
