"""Hits in blocks, as many as are asked for."""

from collections.abc import Iterator
from dataclasses import replace

from crossfind.catalog import reading
from crossfind.catalog.reading import Segment
from crossfind.indexer.scope import Scope
from crossfind.search.finder import Finder
from crossfind.search.grouping import Spot, group
from crossfind.search.ranking import Ranking
from crossfind.search.signals import Example

_BLOCK = 20  # hits ranked at a time. A later block never reorders an earlier one, so paging is stable.


def blocks(finder: Finder, ranking: Ranking, scope: Scope, by_file: bool, bar: float) -> Iterator[list[Spot]]:
    """Rank what has been found so far, give out the best that are new, and then look deeper."""
    pool: list[Segment] = []
    shown_segments: set[int] = set()
    shown_files: set[int] = set()
    ceiling = float("inf")
    while True:
        deeper = replace(
            scope,
            without_segments=scope.without_segments | {segment.id for segment in pool},
            without_assets=scope.without_assets | shown_files,
        )
        found = finder.load(ranking.candidates(finder, deeper, by_file))
        named = {segment.id for segment in found if segment.modality is None and segment.locations[0].kind != "record"}
        found += finder.load(
            reading.first_of(
                finder.connection, named - {segment.asset_id for segment in found if segment.id not in named}, 1
            )
        )
        pool = list({segment.id: segment for segment in (*pool, *found)}.values())
        spots = [
            spot
            for spot in group(ranking.matches(finder, pool), by_file)
            if spot.file not in shown_files and not spot.segment_ids() & shown_segments
        ]
        block = _mixed(spots, ranking, bar)[:_BLOCK]
        if not (block or found):
            return
        for spot in block:
            spot.score = ceiling = min(spot.score, ceiling)
            shown_segments |= spot.segment_ids()
            shown_files |= {spot.file} if by_file and not spot.is_row else set()
        yield block


def _mixed(spots: list[Spot], ranking: Ranking, bar: float) -> list[Spot]:
    """A file is most like its own kind, so each further hit of that kind gives way a little. None becomes weak."""
    own = {signal.modality for part in ranking.parts for signal in part.signals if isinstance(signal, Example)}
    alike = [spot for spot in spots if spot.matches[0].segment.modality in own and spot.score > bar]
    for place, spot in enumerate(alike if len(ranking.parts) == 1 else ()):
        spot.score = bar + (spot.score - bar) / (1 + 0.3 * place)
    return sorted(spots, key=lambda spot: -spot.score)
