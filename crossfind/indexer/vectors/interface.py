"""The `VectorIndex` seam."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crossfind.catalog.spaces import Cursor
from crossfind.model.content import Floats, Ids, Modality
from crossfind.model.filter import EVERYTHING, Filter


@dataclass(frozen=True)
class Points:
    """Segments as columns."""

    ids: Ids
    assets: Ids
    modalities: Ids
    modified: Ids
    tags: Sequence[tuple[str, ...]]
    vectors: Floats


class Found(NamedTuple):
    ids: Ids
    assets: Ids
    scores: Floats


class VectorIndex(ABC):
    """Derived data. Searches may run at any time; one thread at a time may call the rest."""

    is_shared = False  # whether other processes write to this same index, and not to one of their own

    @abstractmethod
    def cursor(self) -> Cursor | None:
        """The last change that the index holds, or None if it must be rebuilt."""

    @abstractmethod
    def apply(self, touched: Ids, points: Points, cursor: Cursor) -> None:
        """Of the touched ids, hold exactly `points` from now on."""

    @abstractmethod
    def rebuild(self, batches: Iterable[Points], cursor: Cursor) -> None:
        """Replace everything. Searches see the old content until the new is whole."""

    @abstractmethod
    def search(self, query: Floats, modality: Modality, scope: Filter, count: int) -> Found:
        """The best `count`, best first, with exact inner products."""

    @abstractmethod
    def save(self, scrub: bool = False) -> None:
        """Make the content outlast the process. With `scrub`, leave no removed vector on disk."""

    @abstractmethod
    def count(self, scope: Filter = EVERYTHING) -> int: ...
