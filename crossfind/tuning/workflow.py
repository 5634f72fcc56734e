"""`crossfind tune`: gather pairs, compare the heads on pairs that are held out, and move the library to one."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crossfind.catalog import files, links, reading
from crossfind.catalog.spaces import Space
from crossfind.embedder import tuned
from crossfind.embedder.encoder import Role
from crossfind.errors import BadRequestError, UnreadableError
from crossfind.indexer.stores import Stores
from crossfind.indexer.upkeep import reindex
from crossfind.media import jobs
from crossfind.media.pieces import Options, Piece, Source
from crossfind.media.workers import Workers
from crossfind.model.content import Modality, Text
from crossfind.model.stage import Stage
from crossfind.search.calibration import Calibration
from crossfind.search.leads import gist
from crossfind.tuning import training
from crossfind.tuning.training import Sample, TrainingSet

logger = logging.getLogger(__name__)

FEWEST_FILES = 8
MOST_PAIRS = 5_000  # their states are held in memory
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


def pairs_from_table(workers: Workers, table: Path) -> list[tuple[str, Path]]:
    format_name, _ = workers.call(jobs.measure, table.absolute())
    pairs = []
    for piece in workers.stream(jobs.read, table.absolute(), format_name, Stage.WORDS, Options()):
        if isinstance(piece, Piece) and piece.fields:
            cells = {name.casefold(): value for name, value in piece.fields.items()}
            if not {"text", "file"} <= cells.keys():
                raise BadRequestError(
                    f"{table.name}, row {piece.place.row}: it needs both a `text` and a `file` column"
                )
            if not (path := table.absolute().parent / Path(cells["file"].replace("\\", "/")).expanduser()).is_file():
                raise BadRequestError(f"{table.name}, row {piece.place.row}: there is no file {cells['file']}")
            pairs.append((cells["text"], path))
    return pairs


def pairs_from_links(stores: Stores) -> list[tuple[str, Path]]:
    """The newest records' words, with the pictures and recordings that are attached to them."""
    with stores.catalog.read() as connection:
        roots = files.all_roots(connection, stores.settings.home)
        attached = links.attachments(connection, links.records_with_attachments(connection, MOST_PAIRS))
        records = {segment.id: segment for segment in reading.visible(connection, {row[0] for row in attached}, None)}
        found = [
            (records[id_], files.get(connection, file_id))
            for id_, file_id, _, _, kind in attached
            if kind in ("image", "audio", "video") and id_ in records
        ]
    paths = [(gist(record), roots[file.root_id].file(file.relative)) for record, file in found if file]
    return [(text, path) for text, path in paths if path.is_file()][:MOST_PAIRS]


def tune(stores: Stores, workers: Workers, pairs: Sequence[tuple[str, Path]], wanted: str | None) -> Report:
    """Queues the move to the adopted head, if any. The next ingest finishes it."""
    texts = list(dict.fromkeys(text for text, _ in pairs))
    if len({path for _, path in pairs}) < FEWEST_FILES or len(texts) < 2 or len(pairs) > MOST_PAIRS:
        raise BadRequestError(
            f"tuning takes {FEWEST_FILES} to {MOST_PAIRS:,} pairs, with two texts or more; there are {len(pairs):,}"
        )
    space, detail = stores.encoders.settle()
    frozen = stores.encoders.untuned(space)
    generic, began = Calibration(stores, frozen).generic, time.perf_counter()
    samples = _samples(stores, workers, frozen, detail, [(texts.index(text), path) for text, path in pairs])
    seconds_each = (time.perf_counter() - began) / len(samples)
    queries = stores.encoders.of(frozen).encode([(Text(text[:2_000]),) for text in texts], Role.QUERY) - generic.mean
    training_set = TrainingSet(samples, queries, generic.centred)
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
            Result(name, *training.quality(training.train(name, replace(training_set, samples=taught)), held, queries))
        )
    report = Report(len(taught), len(held), results, None, None, "the linear head is no better on the held-out pairs")
    if not wanted and (results[1].precision <= results[0].precision or results[1].named < results[0].named):
        return report
    name, modalities = wanted or "linear", {sample.modality for sample in samples}
    head = tuned.packed(name, training.train(name, training_set), modalities)  # now on every pair
    if name == "linear":
        report = replace(report, kept=_kept(stores, frozen, tuned.StoredHead(head), training_set))
        if not wanted and report.kept is not None and report.kept < INTACT:
            return replace(report, reason="the linear head would change too much of the rest of the ranking")
    else:
        with stores.catalog.read() as connection:
            count = reading.count_segments(connection, modalities)
        logger.info(
            "The %s head needs %d segments encoded again: about %.0f min.", name, count, count * seconds_each / 60 + 0.5
        )
    reindex.start_with_head(stores, frozen, head)
    return replace(report, adopted=name, reason="it was asked for" if wanted else "it wins on the held-out pairs")


def _samples(
    stores: Stores, workers: Workers, space: Space, detail: int, pairs: Sequence[tuple[int, Path]]
) -> list[Sample]:
    encoder, texts_of = stores.encoders.of(space), defaultdict(set)
    for text, path in pairs:
        texts_of[path].add(text)
    logger.info("Encoding %d files.", len(texts_of))
    samples: dict[bytes, Sample] = {}  # copies under two names are one candidate
    for path, texts in texts_of.items():
        try:
            pieces = workers.call(jobs.read_query, Source(path.name, path), Options(stores.settings, detail), 0, None)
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


def _kept(stores: Stores, space: Space, head: tuned.StoredHead, training_set: TrainingSet) -> float | None:
    """How much of generic queries' top ten stays there, in a sample of the library, or None if nothing could.

    Media like the pairs' own are meant to move, so only the rest count.
    """
    with stores.catalog.read() as connection:
        blobs = {modality: reading.sample(connection, space.id, modality, 1_000)[1] for modality in Modality}
    before = np.frombuffer(b"".join(blob for own in blobs.values() for blob in own), "<f4").reshape(-1, space.width)
    moved = np.array([modality in head.modalities for modality, own in blobs.items() for _ in own], bool)
    taught = training.applied(None, training_set.samples)
    loneliest = np.sort(taught @ taught.T)[:, -2].min()
    is_rest = ~moved | ((before @ taught.T).max(axis=1) < loneliest)
    after = np.where(moved[:, None], head.linear(before), before)
    products = (training_set.generic @ vectors.T for vectors in (before, after))
    old, new = (np.argsort(-each / np.sqrt(each.std(axis=0)))[:, :10] for each in products)  # as search ranks them
    stayed = (old[:, :, None] == new[:, None, :]).any(axis=2)[is_rest[old]]
    return float(stayed.mean()) if len(stayed) >= len(old) else None
