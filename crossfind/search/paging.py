"""Hits in blocks, as many as are asked for."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from crossfind.catalog import reading
from crossfind.catalog.reading import Segment
from crossfind.model.filter import Filter
from crossfind.search.finder import Finder
from crossfind.search.grouping import Spot, group
from crossfind.search.ranking import Ranking
from crossfind.search.signals import Example

_FIRST_BLOCK = 20  # hits. A later block never reorders an earlier one, so paging is stable.


def blocks(finder: Finder, ranking: Ranking, scope: Filter, by_file: bool, bar: float) -> Iterator[list[Spot]]:
    """Rank what has been found so far, give out the best that are new, and then look twice as deep."""
    pool: dict[int, Segment] = {}
    shown_segments: set[int] = set()
    shown_files: set[int] = set()
    ceiling = float("inf")
    for looks in (2**power for power in itertools.count()):
        known = len(pool)
        for _ in range(looks):
            seen = scope.without_segments | pool.keys(), scope.without_assets | shown_files
            deeper = replace(scope, without_segments=frozenset(seen[0]), without_assets=seen[1])
            if not (found := _with_content(finder, finder.load(ranking.candidates(finder, deeper, by_file)))):
                break
            pool |= {segment.id: segment for segment in found}
        spots = [
            spot
            for spot in group(ranking.matches(finder, list(pool.values())), by_file)
            if spot.file not in shown_files and not spot.segment_ids() & shown_segments
        ]
        block = _mixed(spots, ranking, bar)[: _FIRST_BLOCK * looks]
        if not block and len(pool) == known:
            return
        for spot in block:
            spot.score = ceiling = min(spot.score, ceiling)
            shown_segments |= spot.segment_ids()
            shown_files |= {spot.file} if by_file and not spot.is_row else set()
        yield block


def _with_content(finder: Finder, found: list[Segment]) -> list[Segment]:
    """A file that is found by its name alone is shown at its first page or moment."""
    named = {segment.id for segment in found if segment.modality is None and segment.locations[0].kind != "record"}
    bare = named - {segment.asset_id for segment in found if segment.id not in named}
    return found + finder.load(reading.first_of(finder.connection, bare, 1))


def _mixed(spots: list[Spot], ranking: Ranking, bar: float) -> list[Spot]:
    """A file is most like its own kind, so each further hit of that kind gives way a little. None becomes weak."""
    own = {signal.modality for part in ranking.parts for signal in part.signals if isinstance(signal, Example)}
    alike = [spot for spot in spots if spot.matches[0].segment.modality in own and spot.score > bar]
    for place, spot in enumerate(alike if len(ranking.parts) == 1 else ()):
        spot.score = bar + (spot.score - bar) / (1 + 0.3 * place)
    return sorted(spots, key=lambda spot: -spot.score)
