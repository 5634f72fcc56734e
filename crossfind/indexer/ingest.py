"""Drain the queue: hash new files, then run each stage's tasks, cheap things first."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from crossfind.catalog import files, queue, segments, spaces
from crossfind.catalog.database import Write
from crossfind.catalog.files import File, FileState, Root
from crossfind.catalog.queue import Task
from crossfind.catalog.spaces import Space
from crossfind.content import Floats, Item
from crossfind.embedder.encoder import Role
from crossfind.errors import CrossfindError, UnavailableError, UnreadableError, UnsupportedError
from crossfind.indexer import widths
from crossfind.indexer.linking import relink
from crossfind.indexer.read_ahead import DONE, WAITING, read_ahead
from crossfind.indexer.sources import Disturbances, checked_path
from crossfind.indexer.stage_run import ENCODED_STAGES, RESUMED_STAGES, StageRun
from crossfind.indexer.stores import Stores
from crossfind.media import jobs
from crossfind.media.pieces import Options, Stage
from crossfind.media.workers import Workers
from crossfind.settings import Settings, cores

_FILES = 256  # taken from the queue at once
_COMMIT_SECONDS = 2.0
_TEXTS_PER_COMMIT = 4_000
_SNAPSHOT_VECTORS = 20_000


class InterruptedIngestError(Exception):
    """The caller asked for a pause. Everything committed is kept."""


def enabled_stages(settings: Settings) -> list[Stage]:
    off = {Stage.SCANS: not settings.ocr, Stage.OCR: not settings.ocr, Stage.SPEECH: not settings.transcripts}
    return [stage for stage in Stage if not off.get(stage)]


class Ingest:
    """One run. The caller holds the ingest lock."""

    def __init__(self, stores: Stores, should_stop: Callable[[], bool] = lambda: False) -> None:
        self._stores, self._catalog, self._settings, self._should_stop = (
            stores,
            stores.catalog,
            stores.settings,
            should_stop,
        )
        self._stages = enabled_stages(stores.settings)
        self._workers = Workers(stores.settings)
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
            self._stores.collections.save()
            widths.refit(self._stores)
        except (CrossfindError, OSError) as error:
            with suppress(CrossfindError):
                self._note_fault(str(error))
            raise
        finally:
            self._workers.close()

    def _drain(self, before: float = float("inf")) -> None:
        while True:
            if self._should_stop():
                raise InterruptedIngestError
            with self._catalog.read() as connection:
                turn = queue.next_turn(connection, self._stages)
                if turn is None or turn >= before:
                    return
                roots = files.all_roots(connection, self._settings.home)
                new_files, tasks = (
                    queue.files_at(connection, turn, _FILES),
                    queue.tasks_at(connection, turn, self._stages, _FILES),
                )
            self._claim()
            if new_files:
                self._inspect(new_files, roots, turn)
            elif tasks[0].stage is Stage.WORDS:
                self._read(tasks, roots)
            else:
                relink(self._catalog)  # once the words are in, and not after each batch of them
                self._stores.keywords.sync()
                if tasks[0].stage is Stage.PASSAGES:
                    self._embed_passages(tasks)
                else:
                    self._read(tasks, roots)

    @contextmanager
    def _write(self) -> Iterator[Write]:
        """A database restart frees the ingest lock. If another ingest has begun since, this one must stop."""
        with self._catalog.write() as write:
            if spaces.state(write.connection).runner != self._runner:
                raise UnavailableError("another ingest has taken over this library")
            yield write

    def _claim(self) -> None:
        if self._runner is None:
            with self._catalog.write() as write:
                self._runner = write.new_id()
                write.set(runner=self._runner)

    def _after_commit(self, turn: int) -> None:
        self._stores.keywords.sync()
        if self.embedded - self._snapshot_at >= _SNAPSHOT_VECTORS:
            self._snapshot_at = self.embedded
            self._stores.collections.save()
        # Uploads need not wait for a long video. Within a round, files are hashed and their words read first of all.
        self._drain(
            before=turn
            - turn % queue.ROUND
            + (queue.INSPECT_MEDIA_RANK + 1 if turn % queue.ROUND > queue.INSPECT_MEDIA_RANK else 0)
        )

    def _inspect(self, batch: Sequence[File], roots: dict[int, Root], turn: int) -> None:
        def job(file: File) -> Generator[Any, None, None]:
            yield self._workers.call(jobs.inspect, checked_path(roots[file.root_id], file))

        outcomes, due = {}, time.monotonic() + _COMMIT_SECONDS
        with closing(
            read_ahead(((file, partial(job, file)) for file in batch), self._readers(len(batch)), 2)
        ) as events:
            for file, value in events:
                if isinstance(value, Exception) and not isinstance(value, UnreadableError):
                    raise value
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
                if isinstance(outcome, UnreadableError):
                    files.refuse(
                        write,
                        file,
                        FileState.SKIPPED if isinstance(outcome, UnsupportedError) else FileState.FAILED,
                        str(outcome),
                    )
                else:
                    found.append((file, outcome.hash, outcome.format))
            queue.attach(write, found, turn)
        self._after_commit(turn)

    def _read(self, tasks: Sequence[Task], roots: dict[int, Root]) -> None:
        stage, space, detail, batch_size = tasks[0].stage, None, Options.detail, _TEXTS_PER_COMMIT
        if stage in ENCODED_STAGES:
            space, detail = self._target()
            batch_size = self._stores.encoders.of(space).batch_size
        with self._catalog.read() as connection:
            run = StageRun(connection, tasks, detail)

        def job(task: Task) -> Generator[Any, None, None]:
            options = Options(self._settings, detail, run.resume_after(task))
            yield from self._workers.stream(
                jobs.read, checked_path(roots[task.file.root_id], task.file), task.format, stage, options
            )

        def commit() -> None:
            vectors = (
                self._vectors(space, {piece.digest: (piece.content,) for piece in run.pieces()}, detail)
                if space
                else {}
            )
            with self._write() as write:
                run.commit(write, lambda task: self._disturbances.noticed(write, roots[task.file.root_id], task.file))
                if space:
                    segments.add_vectors(write, space.id, vectors)
            self._after_commit(tasks[0].turn)

        # OCR and speech models use every core themselves, and one copy of each is enough memory.
        width = max(1, cores() // 8) if stage in RESUMED_STAGES else self._readers(len(tasks))
        due = time.monotonic() + _COMMIT_SECONDS
        with closing(
            read_ahead(((task, partial(job, task)) for task in tasks), width, min(batch_size, 1_000))
        ) as events:
            for task, value in events:
                run.take(task, value)
                if run.held >= batch_size or time.monotonic() > due:
                    commit()
                    due = time.monotonic() + _COMMIT_SECONDS
        commit()
        if stage in RESUMED_STAGES:
            self._workers.close()  # gives back their models' memory

    def _embed_passages(self, tasks: Sequence[Task]) -> None:
        space, detail = self._target()
        size = 4 * self._stores.encoders.of(space).batch_size  # passages are cheaper than pictures
        waiting, after = list(reversed(tasks)), 0
        while waiting:
            items: dict[bytes, Item] = {}
            finished = []
            with self._catalog.read() as connection:
                while waiting and len(items) < size:
                    texts = segments.unembedded_texts(connection, space.id, waiting[-1].asset_id, after, size)
                    items |= {digest: (text,) for _, digest, text in texts}
                    after = texts[-1][0] if len(texts) == size else 0
                    if not after:
                        finished.append(waiting.pop().id)
            vectors = self._vectors(space, items, detail)
            with self._write() as write:
                segments.add_vectors(write, space.id, vectors)
                queue.finish(write, finished)
            self._after_commit(tasks[0].turn)

    def _vectors(self, space: Space, items: dict[bytes, Item], detail: int) -> dict[bytes, Floats]:
        """Vectors for those items that the space lacks."""
        with self._catalog.read() as connection:
            known = segments.embedded(connection, space.id, items)
        new = {digest: item for digest, item in items.items() if digest not in known}
        vectors = self._stores.encoders.of(space).encode(list(new.values()), Role.CANDIDATE, detail=detail)
        self.embedded += len(new)
        return dict(zip(new, vectors, strict=True))

    def _target(self) -> tuple[Space, int]:
        space, detail = self._stores.encoders.settle()
        return self._stores.state().next_space or space, detail

    def _switch_space(self) -> None:
        if not (space := self._stores.state().next_space):
            return
        with self._catalog.write() as write:
            if (
                spaces.state(write.connection).next_space == space
                and queue.next_turn(write.connection, self._stages) is None
            ):
                spaces.switch(write, space)

    def _note_fault(self, fault: str | None) -> None:
        if self._stores.state().fault != fault:
            with self._catalog.write() as write:
                write.set(fault=fault)

    @staticmethod
    def _readers(jobs_waiting: int) -> int:
        return min(jobs_waiting, max(2, min(cores(), 12)))
