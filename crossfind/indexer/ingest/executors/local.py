"""Who does an ingest's reading and encoding. Here it is this machine; `cluster` spreads the same work over Ray."""

from collections.abc import Collection, Generator, Sequence
from pathlib import Path

from crossfind.catalog.queue import Task
from crossfind.catalog.spaces import Space
from crossfind.embedder.encoder import Role
from crossfind.indexer.stores import Stores
from crossfind.media import jobs
from crossfind.media.jobs import Identity
from crossfind.media.pieces import Notice, Options, Piece
from crossfind.media.workers import Workers
from crossfind.model.content import Floats, Item, Modality
from crossfind.model.stage import RESUMED_STAGES, Stage
from crossfind.settings import cores


class Crew:
    def __init__(self, stores: Stores) -> None:
        self._stores, self._workers = stores, Workers(stores.settings)

    def readers(self, stage: Stage | None) -> int:
        """How many files to read at once. OCR and speech models use every core themselves."""
        return max(1, cores() // 8) if stage in RESUMED_STAGES else max(2, min(cores(), 12))

    def abilities(self, space: Space) -> tuple[frozenset[Modality], int]:
        """What the space's encoder takes, and how many items are worth a call."""
        encoder = self._stores.encoders.of(space)
        return encoder.modalities, encoder.batch_size

    def inspect(self, path: Path) -> Identity:
        return self._workers.call(jobs.inspect, path)

    def read(
        self, path: Path, task: Task, options: Options, space: Space | None, embedded: Collection[bytes]
    ) -> Generator[Piece | Notice, None, None]:
        """A crew may also encode the pieces in `space` at once, but for those with an `embedded` digest."""
        return self._workers.stream(jobs.read, path, task.format, task.stage, options)

    def encode(self, space: Space, items: Sequence[Item], detail: int) -> Floats:
        encoder = self._stores.encoders.of(space)
        encoder.expect_bulk()
        return encoder.encode(items, Role.CANDIDATE, detail=detail)

    def rest(self) -> None:
        """Give back the memory of the readers, their models and the encoder's towers."""
        self._workers.close()
        self._stores.encoders.rest()

    def close(self) -> None:
        self.rest()
