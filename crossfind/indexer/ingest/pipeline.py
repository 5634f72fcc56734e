"""Drain the queue: hash new files, then run each stage's tasks, cheap things first."""

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from crossfind.catalog import files, queue, segments, spaces
from crossfind.catalog.database import Write
from crossfind.catalog.files import File, FileState, Root
from crossfind.catalog.queue import Task
from crossfind.catalog.spaces import Space
from crossfind.errors import CrossfindError, IndexDownError, UnavailableError, UnsupportedError
from crossfind.indexer.ingest.executors.local import Crew
from crossfind.indexer.ingest.linking import relink
from crossfind.indexer.ingest.read_ahead import DONE, WAITING, read_ahead
from crossfind.indexer.ingest.task_batch import TaskBatch
from crossfind.indexer.sources.changes import Disturbances, checked_path
from crossfind.indexer.stores import Stores
from crossfind.indexer.vectors import widths
from crossfind.media.formats import FORMATS
from crossfind.media.jobs import Identity
from crossfind.media.pieces import Encoded, Notice, Options, Piece
from crossfind.model.content import Floats, Kind, Modality
from crossfind.model.stage import ENCODED_STAGES, RESUMED_STAGES, Stage, enabled_stages

logger = logging.getLogger(__name__)

_NEEDS = {Kind.IMAGE: {Modality.PICTURE}, Kind.AUDIO: {Modality.SOUND}, Kind.VIDEO: {Modality.PICTURE, Modality.SOUND}}
_FILES = 1_024  # taken from the queue at once
_COMMIT_SECONDS = 2.0
_TEXTS_PER_COMMIT = 4_000
_SNAPSHOT_VECTORS = 20_000


class InterruptedIngestError(Exception):
    """The caller asked for a pause. Everything committed is kept."""


class Ingest:
    """One run. The caller holds the ingest lock."""

    def __init__(self, stores: Stores, crew: Crew, should_stop: Callable[[], bool] = lambda: False) -> None:
        self._stores, self._crew, self._should_stop = stores, crew, should_stop
        self._catalog, self._stages = stores.catalog, enabled_stages(stores.settings)
        self._disturbances = Disturbances(stores.settings)
        self._runner: int | None = None
        self.embedded = self._snapshot_at = 0

    def run(self) -> None:
        try:
            self._note_fault(None)
            self._drain()
            relink(self._catalog)
            self._switch_space()
            self._stores.keywords.sync()
            self._save_collections(refit=True)
        except (CrossfindError, OSError) as error:
            with suppress(CrossfindError):
                self._note_fault(str(error))
            raise
        finally:
            self._crew.close()

    def _drain(self, before: float = float("inf")) -> None:
        while True:
            if self._should_stop():
                raise InterruptedIngestError
            with self._catalog.read() as connection:
                turn = queue.next_turn(connection, self._stages)
                if turn is None or turn >= before:
                    return
                roots = files.all_roots(connection, self._stores.settings.home)
                new_files = queue.files_at(connection, turn, _FILES)
                tasks = queue.tasks_at(connection, turn, self._stages, _FILES)
            self._claim()
            if new_files:
                self._inspect(new_files, roots, turn)
                continue
            if tasks[0].stage is not Stage.WORDS:
                relink(self._catalog)  # once the words are in, and not after each batch of them
                self._stores.keywords.sync()
            if tasks[0].stage is Stage.PASSAGES:
                self._embed_passages(tasks)
            else:
                self._read(tasks, roots)

    def _after_commit(self, turn: int) -> None:
        self._stores.keywords.sync()
        if self.embedded - self._snapshot_at >= _SNAPSHOT_VECTORS:
            self._snapshot_at = self.embedded
            self._save_collections()
        self._drain(before=queue.interrupting(turn))

    def _inspect(self, batch: Sequence[File], roots: dict[int, Root], turn: int) -> None:
        def job(file: File) -> Generator[Identity, None, None]:
            yield self._crew.inspect(checked_path(roots[file.root_id], file))

        outcomes, due = {}, time.monotonic() + _COMMIT_SECONDS
        with closing(read_ahead(batch, job, self._crew.readers(None), 2)) as events:
            for file, value in events:
                if value is not DONE and value is not WAITING:
                    outcomes[file] = value
                if time.monotonic() > due:
                    self._attach(outcomes, roots, turn)
                    outcomes, due = {}, time.monotonic() + _COMMIT_SECONDS
        self._attach(outcomes, roots, turn)

    def _attach(self, outcomes: dict[File, Any], roots: dict[int, Root], turn: int) -> None:
        with self._write() as write:
            queued, found = files.unchanged(write.connection, outcomes), []
            for file, outcome in outcomes.items():
                if file.id not in queued or self._disturbances.noticed(write, roots[file.root_id], file):
                    continue
                if isinstance(outcome, Identity):
                    found.append((file, outcome.hash, outcome.format))
                else:
                    state = FileState.SKIPPED if isinstance(outcome, UnsupportedError) else FileState.FAILED
                    files.refuse(write, file, state, str(outcome))
            queue.attach(write, found, turn)
        self._after_commit(turn)

    def _read(self, tasks: Sequence[Task], roots: dict[int, Root]) -> None:
        stage = tasks[0].stage
        space, detail = self._target() if stage in ENCODED_STAGES else (None, Options.detail)
        modalities, batch_size = self._crew.abilities(space) if space else (frozenset(Modality), _TEXTS_PER_COMMIT)
        if stage in RESUMED_STAGES:
            self._stores.encoders.rest()  # makes room for their own models
        with self._catalog.read() as connection:
            run = TaskBatch(connection, tasks, detail, space)

        def job(task: Task) -> Generator[Piece | Notice, None, None]:
            kind = FORMATS[task.format].kind
            if not modalities & _NEEDS.get(kind, modalities):
                raise UnsupportedError(f"the library's model does not take {kind} files")
            options = Options(self._stores.settings, detail, run.resume_after(task))
            path = checked_path(roots[task.file.root_id], task.file)
            yield from self._crew.read(path, task, options, space, run.embedded(task))

        def commit() -> None:
            vectors = (
                self._vectors(space, [p for p in run.pieces() if p.modality in modalities], detail) if space else {}
            )
            with self._write() as write:
                run.commit(write, lambda task: self._disturbances.noticed(write, roots[task.file.root_id], task.file))
                if space:
                    segments.add_vectors(write, space.id, vectors)
            self._after_commit(tasks[0].turn)

        lead = batch_size if space and tasks[0].format == "image" else 0  # a batch of photos is a batch of files
        due = time.monotonic() + _COMMIT_SECONDS
        with closing(read_ahead(tasks, job, self._crew.readers(stage), batch_size // 4 + 2, lead)) as events:
            for task, value in events:
                run.take(task, value)
                if run.held >= batch_size or time.monotonic() > due:
                    commit()
                    due = time.monotonic() + _COMMIT_SECONDS
        commit()
        if stage in RESUMED_STAGES:
            self._crew.rest()

    def _embed_passages(self, tasks: Sequence[Task]) -> None:
        space, detail = self._target()
        size = 4 * self._crew.abilities(space)[1]  # passages are cheaper than pictures
        waiting, after = list(reversed(tasks)), 0
        while waiting:
            pieces, finished = list[Piece](), []
            with self._catalog.read() as connection:
                while waiting and len(pieces) < size:
                    texts = segments.unembedded_texts(connection, space.id, waiting[-1].asset_id, after, size)
                    pieces += (Piece(text) for _, text in texts)
                    after = texts[-1][0] if len(texts) == size else 0
                    if not after:
                        finished.append(waiting.pop().id)
            vectors = self._vectors(space, pieces, detail)
            with self._write() as write:
                segments.add_vectors(write, space.id, vectors)
                queue.finish(write, finished)
            self._after_commit(tasks[0].turn)

    def _vectors(self, space: Space, pieces: Sequence[Piece], detail: int) -> dict[bytes, Floats]:
        """Vectors for those pieces that the space lacks."""
        with self._catalog.read() as connection:
            known = segments.embedded(connection, space.id, {piece.digest for piece in pieces})
        contents = {piece.digest: piece.content for piece in pieces if piece.digest not in known}
        vectors = {
            digest: c.vector for digest, c in contents.items() if isinstance(c, Encoded) and c.vector is not None
        }
        items = {digest: (content,) for digest, content in contents.items() if not isinstance(content, Encoded)}
        vectors.update(zip(items, self._crew.encode(space, list(items.values()), detail), strict=True))
        self.embedded += len(vectors)
        return vectors

    def _target(self) -> tuple[Space, int]:
        space, detail = self._stores.encoders.settle()
        return self._stores.state().next_space or space, detail

    def _switch_space(self) -> None:
        if self._stores.state().next_space:
            with self._catalog.write() as write:
                space = spaces.state(write.connection).next_space
                if space and queue.next_turn(write.connection, self._stages) is None:
                    spaces.switch(write, space)

    def _save_collections(self, refit: bool = False) -> None:
        try:
            self._stores.collections.save()
            if refit:
                widths.refit(self._stores)
        except IndexDownError as error:
            logger.warning("%s. Nothing is lost: it catches up when it is back.", error)

    def _claim(self) -> None:
        if self._runner is None:
            with self._catalog.write() as write:
                self._runner = write.new_id()
                write.set(runner=self._runner)

    @contextmanager
    def _write(self) -> Iterator[Write]:
        """A database restart frees the ingest lock. If another ingest has begun since, this one must stop."""
        with self._catalog.write() as write:
            if spaces.state(write.connection).runner != self._runner:
                raise UnavailableError("another ingest has taken over this library")
            yield write

    def _note_fault(self, fault: str | None) -> None:
        if self._stores.state().fault != fault:
            with self._catalog.write() as write:
                write.set(fault=fault)
