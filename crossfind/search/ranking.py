"""Put the parts' scores together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crossfind.catalog.reading import Segment
from crossfind.model.content import Floats, Modality
from crossfind.model.filter import Filter
from crossfind.search import signals
from crossfind.search.finder import Finder
from crossfind.search.parts import Part, WordsPart

LITERAL = 20.0  # for each literal that matches; above any other score, so that these come first
ENOUGH = 5.0  # in a composed query a part counts in full up to here, so that one great match cannot carry a hit
WEAKEST_WEIGHT = 0.5
_BESIDE_COST = 0.5


@dataclass
class Match:
    segment: Segment
    score: float
    reasons: list[str]


@dataclass
class Ranking:
    parts: list[Part]
    against: list[Part]  # "not like this"

    def candidates(self, finder: Finder, scope: Filter, spread: bool) -> list[int]:
        ids = [id_ for part in self.parts for id_ in part.candidates(finder, scope, spread)]
        for modality in Modality if len(self.parts) > 1 or self.against else ():
            # What matches every part may be in no single part's best.
            signed = [(1.0, part) for part in self.parts] + [(-0.5, part) for part in self.against]
            directions = [
                sign * direction for sign, part in signed if (direction := part.direction(modality)) is not None
            ]
            ids += finder.near(np.sum(directions, axis=0) if directions else None, modality, scope, spread)
        return ids

    def matches(self, finder: Finder, segments: Sequence[Segment]) -> list[Match]:
        scored = [part.score(finder, segments) for part in self.parts]
        each = np.stack([entry.scores for entry in scored])
        scores = each[0] if len(each) == 1 else together(_shared(each, segments))
        for part in self.against:
            scores = scores - np.maximum(part.direct(finder, segments).scores - 1, 0)
        matches = []
        for row, (segment, score) in enumerate(zip(segments, scores.tolist(), strict=True)):
            literals = [
                found for part in self.parts if isinstance(part, WordsPart) for found in part.literal_matches(segment)
            ]
            reasons = [
                reason
                for entry in scored
                if entry.scores[row] >= min(1.5, each[:, row].max())
                for reason in entry.reasons[row]
            ]
            if literals:
                reasons = [
                    *(f"contains “{found}”" for found in literals),
                    *(reason for reason in reasons if reason != "keyword"),
                ]
            matches.append(Match(segment, score + LITERAL * len(literals), list(dict.fromkeys(reasons))))
        return matches


def together(each: Floats) -> Floats:
    """The parts' sum with extra weight on the weakest, scaled so that chance still has a spread of about 1."""
    capped = signals.capped(each, ENOUGH)
    weights = np.ones(len(each))
    weights[0] += WEAKEST_WEIGHT
    return np.asarray((capped.sum(0) + WEAKEST_WEIGHT * capped.min(0)) / np.linalg.norm(weights), np.float32)


def _shared(each: Floats, segments: Sequence[Segment]) -> Floats:
    """One part may match a moment's sound and another its picture, or a page's drawing and its text."""
    files, shared = defaultdict(list), each.copy()
    for row, segment in enumerate(segments):
        files[segment.locations[0].asset_id].append(row)
    for rows in files.values():
        if len({segments[row].modality for row in rows}) > 1:
            places = [(segments[row].modality, segments[row].place) for row in rows]
            modality, anchor, start, end = np.array([(own, at.anchor, at.start, at.end) for own, at in places], float).T
            meets = (anchor[:, None] == anchor) | ((start[:, None] < end) & (end[:, None] > start))
            beside = np.where(meets & (modality[:, None] != modality), each[:, None, rows] - _BESIDE_COST, -np.inf)
            shared[:, rows] = np.maximum(each[:, rows], beside.max(axis=2))
    return shared
