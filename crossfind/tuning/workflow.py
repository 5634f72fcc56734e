"""Compare the heads on pairs that are held out, and move the library to one."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crossfind.catalog import reading
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import Space
from crossfind.embedder import tuned
from crossfind.embedder.encoder import Role
from crossfind.errors import BadRequestError, UnreadableError
from crossfind.indexer.encoders import Encoders
from crossfind.indexer.upkeep import reindex
from crossfind.media import query_files
from crossfind.media.pieces import Options
from crossfind.media.source import Source
from crossfind.media.workers import Workers
from crossfind.model.content import Modality, Text
from crossfind.search.scoring.calibration import Calibrations, QueryBaseline
from crossfind.settings import Settings
from crossfind.tuning import training
from crossfind.tuning.pairs import MOST_PAIRS, Pair
from crossfind.tuning.training import Sample, TrainingSet

logger = logging.getLogger(__name__)

FEWEST_FILES = 8
INTACT = 0.8  # of the top ten for queries that the pairs say nothing about must stay


@dataclass(frozen=True)
class Result:
    head: str
    named: float  # held-out media whose nearest text is right
    precision: float  # the held-out texts' mean average precision


@dataclass(frozen=True)
class Report:
    trained_on: int
    held_out: int
    results: list[Result]  # the frozen encoder first
    kept: float | None
    adopted: str | None
    reason: str


class Tuner:
    def __init__(
        self, catalog: Catalog, settings: Settings, encoders: Encoders, calibrations: Calibrations, workers: Workers
    ) -> None:
        self._catalog, self._settings, self._encoders = catalog, settings, encoders
        self._calibrations, self._workers = calibrations, workers

    def tune(self, pairs: Sequence[Pair], wanted: str | None) -> Report:
        """Queues the move to the adopted head, if any. The next ingest finishes it."""
        texts = list(dict.fromkeys(text for text, _ in pairs))
        if len({path for _, path in pairs}) < FEWEST_FILES or len(texts) < 2 or len(pairs) > MOST_PAIRS:
            raise BadRequestError(
                f"tuning takes {FEWEST_FILES} to {MOST_PAIRS:,} pairs, with two texts or more; there are {len(pairs):,}"
            )
        space, detail = self._encoders.settle()
        frozen = self._encoders.untuned(space)
        baseline, began = self._calibrations.of(frozen).baseline, time.perf_counter()
        samples = self._samples(frozen, detail, [(texts.index(text), path) for text, path in pairs])
        seconds_each = (time.perf_counter() - began) / len(samples)
        queries = (
            self._encoders.of(frozen).encode([(Text(text[:2_000]),) for text in texts], Role.QUERY) - baseline.mean
        )
        training_set = TrainingSet(samples, queries, baseline.centred)
        taught, held = training.split(samples)
        names = tuned.NAMES if samples[0].states.layers is not None else tuned.NAMES[:1]
        if not held or (wanted and wanted not in names):
            raise BadRequestError(
                "this model shows only its vectors, so only the linear head fits it"
                if held
                else "the files are nearly all copies of each other"
            )
        results = [Result("frozen", *training.quality(None, held, queries))]
        for name in names:
            logger.info("Training the %s head.", name)
            results.append(
                Result(
                    name, *training.quality(training.train(name, replace(training_set, samples=taught)), held, queries)
                )
            )
        report = Report(
            len(taught), len(held), results, None, None, "the linear head is no better on the held-out pairs"
        )
        if not wanted and (results[1].precision <= results[0].precision or results[1].named < results[0].named):
            return report
        name, modalities = wanted or "linear", {sample.modality for sample in samples}
        head = tuned.packed(name, training.train(name, training_set), modalities)  # now on every pair
        if name == "linear":
            report = replace(report, kept=self._kept(frozen, tuned.StoredHead(head), training_set, baseline))
            if not wanted and report.kept is not None and report.kept < INTACT:
                return replace(report, reason="the linear head would change too much of the rest of the ranking")
        else:
            with self._catalog.read() as connection:
                count = reading.count_segments(connection, modalities)
            logger.info(
                "The %s head needs %d segments encoded again: about %.0f min.",
                name,
                count,
                count * seconds_each / 60 + 0.5,
            )
        reindex.start_with_head(self._catalog, frozen, head)
        return replace(report, adopted=name, reason="it was asked for" if wanted else "it wins on the held-out pairs")

    def _samples(self, space: Space, detail: int, pairs: Sequence[tuple[int, Path]]) -> list[Sample]:
        encoder, texts_of = self._encoders.of(space), defaultdict(set)
        for text, path in pairs:
            texts_of[path].add(text)
        logger.info("Encoding %d files.", len(texts_of))
        samples: dict[bytes, Sample] = {}  # copies under two names are one candidate
        for path, texts in texts_of.items():
            try:
                pieces = self._workers.call(
                    query_files.pieces_of, Source(path.name, path), Options(self._settings, detail), 0, None
                )
            except (UnreadableError, BadRequestError) as error:
                raise BadRequestError(f"{path}: {error}") from error
            for piece in pieces:
                if known := samples.get(piece.digest):
                    samples[piece.digest] = replace(known, texts=known.texts | texts)
                elif piece.modality is not Modality.TEXT:
                    samples[piece.digest] = Sample(
                        path.name, piece.modality, encoder.states([piece.item], detail)[0], frozenset(texts)
                    )
        if len(samples) < FEWEST_FILES:
            raise BadRequestError(
                f"tuning needs {FEWEST_FILES} different pictures or sounds, and the pairs' files hold {len(samples)}"
            )
        return list(samples.values())

    def _kept(
        self, space: Space, head: tuned.StoredHead, training_set: TrainingSet, baseline: QueryBaseline
    ) -> float | None:
        """How much of generic queries' top ten stays there, in a sample of the library, or None if nothing could.

        Media like the pairs' own are meant to move, so only the rest count.
        """
        with self._catalog.read() as connection:
            by_modality = {modality: reading.sample(connection, space, modality, 1_000)[1] for modality in Modality}
        before = np.concatenate(list(by_modality.values()))
        moved = np.array([modality in head.modalities for modality, own in by_modality.items() for _ in own], bool)
        taught = training.applied(None, training_set.samples)
        loneliest = np.sort(taught @ taught.T)[:, -2].min()
        is_rest = ~moved | ((before @ taught.T).max(axis=1) < loneliest)
        after = np.where(moved[:, None], head.linear(before), before)
        old, new = (np.argsort(-baseline.scores(baseline.centred, vectors))[:, :10] for vectors in (before, after))
        stayed = (old[:, :, None] == new[:, None, :]).any(axis=2)[is_rest[old]]
        return float(stayed.mean()) if len(stayed) >= len(old) else None
