"""Matching segments to hits: one for each page, moment or row, and then one for each file."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from crossfind.model.content import Modality
from crossfind.model.kind import Kind
from crossfind.search.ranking import Match

LONGEST_MOMENT = 45.0
_NEARLY = 0.88  # of a moment's best score; a neighbour this good is more of the same match
_ID = re.compile(r"[^\W\d]{1,8}[-_ #/]?\d[-/\w]*|#?\d{4,}")
_MORE = 4  # pages or moments beneath a file's hit


@dataclass
class Spot:
    """A page, moment, row or passage, with its matching segments, best first."""

    matches: list[Match]
    score: float
    start: float | None = None
    end: float | None = None
    more: "list[Spot]" = field(default_factory=list)
    twins: "list[Spot]" = field(default_factory=list)  # the same record in other exports

    @property
    def file(self) -> int:
        return self.matches[0].segment.locations[0].asset_id

    @property
    def is_row(self) -> bool:
        segment = self.matches[0].segment
        return segment.place.row is not None and segment.locations[0].kind == Kind.RECORD

    def segment_ids(self) -> set[int]:
        return {match.segment.id for spot in (self, *self.twins) for match in spot.matches}


def group(matches: Iterable[Match], by_file: bool) -> list[Spot]:
    files = defaultdict(list)
    for match in sorted(matches, key=lambda match: (-match.score, match.segment.id)):
        files[match.segment.locations[0].asset_id].append(match)
    spots, rows = list[Spot](), list[Spot]()
    for own in files.values():
        found = _spots(own)
        rows += (spot for spot in found if spot.is_row)
        rest = [spot for spot in found if not spot.is_row]
        if by_file and rest:
            rest[0].more = rest[1 : 1 + _MORE]
        spots += rest[:1] if by_file else rest
    return sorted([*spots, *_without_repeats(rows)], key=lambda spot: (-spot.score, spot.matches[0].segment.id))


def _spots(matches: list[Match]) -> list[Spot]:
    """One file's spots, best first. A match of its name lifts the best of them."""
    if len(matches) == 1:
        return [Spot(matches, matches[0].score, matches[0].segment.place.start, matches[0].segment.place.end)]
    content = [match for match in matches if match.segment.modality is not None]
    places: dict[Hashable, list[Match]] = defaultdict(list)
    timed = []
    for match in content:
        segment, place = match.segment, match.segment.place
        if place.start is not None and not place.part:
            timed.append(match)
        elif place.page or place.row or place.part or segment.locations[0].kind == Kind.IMAGE:
            places[place.page, place.row, place.label, None if place.page else place.part].append(match)
        else:
            places[segment.id].append(match)
    spots = [
        Spot(same, same[0].score, same[0].segment.place.start, same[0].segment.place.end) for same in places.values()
    ]
    spots = sorted([*spots, *_moments(timed)], key=lambda spot: -spot.score) or [Spot(matches, matches[0].score)]
    if matches[0].segment.modality is None and content:
        spots[0].score = matches[0].score
        spots[0].matches.append(matches[0])
    return spots


def _moments(matches: Sequence[Match]) -> list[Spot]:
    """Grow each moment from its best match, through neighbours of that modality which match nearly as well."""
    waiting = [(match.segment.place.start or 0, match.segment.place.end or 0, match) for match in matches]
    moments = []
    while waiting:
        first, end, best = waiting.pop(0)
        start, starts, members = first, [first], [best]
        peers = [
            entry
            for entry in waiting
            if entry[2].segment.modality == best.segment.modality and entry[2].score >= _NEARLY * best.score > 0
        ]
        for begin, finish, _ in sorted(peers, key=lambda entry: abs(entry[0] - first)):
            # Speech is cut at sentences already, and the one before is no part of the match.
            is_before = begin < first and best.segment.modality == Modality.TEXT
            if (
                begin <= end + 0.5
                and finish >= start - 0.5
                and max(end, finish) - min(start, begin) <= LONGEST_MOMENT
                and not is_before
            ):
                start, end = min(start, begin), max(end, finish)
                starts.append(begin)
        members += [
            match
            for begin, finish, match in waiting
            if min(end, finish) - max(start, begin) >= min(finish - begin, end - start) / 2
        ]
        waiting = [entry for entry in waiting if all(entry[2] is not member for member in members)]
        if best.segment.modality == Modality.SOUND and len(starts) > 1 and start > 0:
            start = sorted(starts)[1]  # windows overlap by half, so what two of them hear has begun by the second
        moments.append(Spot(members, best.score, start, end))
    return moments


def _without_repeats(rows: list[Spot]) -> list[Spot]:
    """A record that several exports hold is one hit, from the newest of them."""
    kept: dict[Hashable, list[Spot]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (-row.matches[0].segment.locations[0].modified, -row.file)):
        same = kept[_identity(row)]
        if newer := next(
            (other for other in same if all(row.file != twin.file for twin in (other, *other.twins))), None
        ):
            newer.twins.append(row)
            newer.score = max(newer.score, row.score)
        else:
            same.append(row)
    return [row for same in kept.values() for row in same]


def _identity(row: Spot) -> Hashable:
    """A ticket keeps its numbers and its description when its status changes."""
    segment = row.matches[0].segment
    cells = list((segment.fields or {}).values())
    description = next((cell for cell in cells[1:] if len(cell) >= 16 and " " in cell and not cell[0].isdigit()), None)
    if description and any(map(str.isdigit, cells[0])):
        return cells[0], description, *filter(_ID.fullmatch, cells)  # the first cell may only be the machine's
    return segment.fields_json or segment.digest
