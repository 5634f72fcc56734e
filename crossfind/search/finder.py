"""Take candidates from the indexes, and load them from the catalog, which has the last word on what exists."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from sqlalchemy import Connection

from crossfind.catalog import reading
from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import Space
from crossfind.indexer.keywords.fts5 import KeywordIndex, Lookup
from crossfind.indexer.vectors.collections import Collection
from crossfind.model.content import Floats, Modality
from crossfind.model.filter import Filter

Fetch: TypeAlias = Callable[[Filter, int], list[tuple[int, int]]]

DEPTH = 24  # candidates from one look into one index
_PER_FILE = 6
_FILES = 10
_FETCHED = 96


@dataclass
class Finder:
    """Serves one search, from one view of the catalog."""

    connection: Connection
    keywords: KeywordIndex
    space: Space | None
    collection: Collection | None
    _loaded: dict[int, Segment | None] = field(default_factory=dict)
    _fetched: dict[tuple[object, Filter], list[tuple[int, int]]] = field(default_factory=dict)

    def load(self, ids: Iterable[int]) -> list[Segment]:
        ids = list(dict.fromkeys(ids))
        if new := [id_ for id_ in ids if id_ not in self._loaded]:
            self._loaded |= dict.fromkeys(new)
            self._loaded |= {
                segment.id: segment
                for segment in reading.visible(self.connection, new, self.space.id if self.space else None)
            }
        return [segment for id_ in ids if (segment := self._loaded[id_])]

    def near(
        self,
        direction: Floats | None,
        modality: Modality,
        scope: Filter,
        spread: bool = False,
        floor: float = -math.inf,
    ) -> list[int]:
        if direction is None or self.collection is None:
            return []
        depth = DEPTH * (
            1 if self.space and self.collection.width == self.space.width else 2
        )  # narrow vectors rank roughly
        return self._take(
            (direction.tobytes(), modality, floor),
            partial(self.collection.search, direction, modality, floor=floor),
            scope,
            spread,
            depth,
        )

    def holding(self, lookup: Lookup, scope: Filter, spread: bool = False) -> list[int]:
        return self._take(lookup, partial(self.keywords.search, lookup), scope, spread, DEPTH)

    def _take(self, key: object, fetch: Fetch, scope: Filter, spread: bool, depth: int) -> list[int]:
        """With `spread`, no file gives more than a few, and the search goes on past files that fill the list."""
        taken: list[int] = []
        counts: Counter[int] = Counter()
        while True:
            if (key, scope) not in self._fetched:
                self._fetched[key, scope] = fetch(scope, _FETCHED)
            found = self._fetched[key, scope]
            if not spread:
                return [id_ for id_, _ in found[:depth]]
            crowding = [asset for asset, count in Counter(asset for _, asset in found).items() if count > 1]
            tables = reading.tables_among(self.connection, crowding) if crowding else set()
            for id_, asset in found:
                counts[group := id_ if asset in tables else asset] += 1  # a row is a hit of its own
                if counts[group] <= _PER_FILE * depth // DEPTH and (len(taken) < depth or counts[group] == 1):
                    taken.append(id_)
                if len(taken) >= depth and len(counts) >= _FILES:
                    return taken
            if len(found) < _FETCHED or len(counts) >= _FILES:
                return taken
            scope = replace(scope, without_assets=scope.without_assets | {asset for _, asset in found})
