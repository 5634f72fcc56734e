"""The parts of a query: its words, and each file or liked hit. A part finds candidates and scores them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from crossfind.catalog.reading import Segment
from crossfind.indexer.keywords import fts5 as keywords
from crossfind.indexer.keywords.analyzer import fold
from crossfind.model.content import Floats, Modality
from crossfind.model.filter import Filter
from crossfind.search import signals, terms
from crossfind.search.finder import Finder
from crossfind.search.signals import Signal
from crossfind.search.terms import Terms

KEYWORD_WEIGHT = 2.0  # added for holding every term; the square of the share, so a stray word adds almost nothing
_PHRASE_WEIGHT = 1.0
_KEYWORDS_ALONE = 4.2  # what holding every term is worth without meaning: enough never to be weak
_MEANING_OF_CODES = 2.0  # the encoder finds all part numbers alike, so its score for one stays under chance
_DIRECT_WEIGHT = 0.3
_NOTABLE = 2.0  # the score from which something is given as a second reason
_TOLD = 0.3  # the share of the query's words from which a hit is said to match by keyword


@dataclass
class Scored:
    scores: Floats
    reasons: list[list[str]]


@dataclass
class Lead:
    """A link that was followed: segments like `signal` score too, but never above the match that led there."""

    signal: Signal
    modality: Modality
    gain: float
    source_gain: float  # for the rest of the files that it came from, such as the other tickets
    sources: frozenset[int]
    ceiling: float
    reason: str
    linked: dict[int, tuple[float, str]]  # the linked segments themselves


@dataclass
class Part:
    signals: list[Signal]
    reason: str
    leads: list[Lead] = field(default_factory=list)

    def candidates(self, finder: Finder, scope: Filter, spread: bool) -> list[int]:
        looks = [(signal, modality) for signal in self.signals for modality in Modality] + [
            (lead.signal, lead.modality) for lead in self.leads
        ]
        return [
            id_
            for signal, modality in looks
            for id_ in finder.near(signal.direction(modality), modality, scope, spread, signal.floor)
        ]

    def direction(self, modality: Modality) -> Floats | None:
        leading = [lead.signal for lead in self.leads if lead.modality == modality]
        found = [
            direction for signal in (*self.signals, *leading) if (direction := signal.direction(modality)) is not None
        ]
        return np.mean(found, axis=0) if found else None

    def score(self, finder: Finder, segments: Sequence[Segment]) -> Scored:
        scored = self.direct(finder, segments)
        direct = scored.scores.copy()
        for lead in self.leads:
            assert finder.space
            rows = [row for row, segment in enumerate(segments) if segment.modality == lead.modality]
            likeness = signals.scores(lead.signal, [segments[row] for row in rows], finder.space.width)
            # The link and the direct match are separate evidence, so they add up.
            gains = [lead.source_gain if segments[row].asset_id in lead.sources else lead.gain for row in rows]
            through = np.array(gains, np.float32) * likeness + _DIRECT_WEIGHT * direct[rows]
            for row, score in zip(rows, signals.capped(through, lead.ceiling).tolist(), strict=True):
                score, reason = max((score, lead.reason), lead.linked.get(segments[row].id, (score, "")))
                if score > scored.scores[row]:
                    scored.reasons[row] = [reason, *(scored.reasons[row] if direct[row] > _NOTABLE else ())]
                    scored.scores[row] = score
                elif score > _NOTABLE:
                    scored.reasons[row].append(reason)
        return scored

    def direct(self, finder: Finder, segments: Sequence[Segment]) -> Scored:
        each = [signals.scores(signal, segments, finder.space.width) for signal in self.signals if finder.space]
        scores = np.max(each, axis=0) if each else np.zeros(len(segments), np.float32)
        return Scored(scores, [[self.reason] if each and segment.blob else [] for segment in segments])


class WordsPart(Part):
    def __init__(self, text: str, finder: Finder) -> None:
        super().__init__([], "meaning")
        self.terms = Terms(text)
        known, size = finder.keywords.frequencies(
            {*self.terms.terms, *(literal.term for literal in self.terms.literals)}
        )
        self.terms.keep_telling(known)
        frequencies = {term: known[term] for term in self.terms.terms}
        self._weights = {
            f" {term} ": weight for term, weight in terms.weights(frequencies, size).items() if frequencies[term]
        }
        phrases = [literal.term for literal in self.terms.literals]
        if self.terms.phrase and len(self._weights) == len(frequencies):
            phrases.append(self.terms.phrase)
        self._lookups = keywords.lookups(frequencies, phrases)
        self._bodies: dict[int, str] = {}
        self._shares: dict[int, tuple[float, float]] = {}

    def candidates(self, finder: Finder, scope: Filter, spread: bool) -> list[int]:
        return super().candidates(finder, scope, spread) + self.holders(finder, scope, spread)

    def holders(self, finder: Finder, scope: Filter, spread: bool = False) -> list[int]:
        return [id_ for lookup in self._lookups for id_ in finder.holding(lookup, scope, spread)]

    def direct(self, finder: Finder, segments: Sequence[Segment]) -> Scored:
        scored = super().direct(finder, segments)
        if self.terms.only_codes:
            scored.scores = np.minimum(scored.scores, _MEANING_OF_CODES)
        if not self._weights:
            return scored
        self._weigh(finder, [segment for segment in segments if segment.id not in self._shares])
        scores = scored.scores.tolist()
        for row, (segment, meaning) in enumerate(zip(segments, scores, strict=True)):
            share, bonus = self._shares[segment.id]
            if share >= _TOLD:
                kept = scored.reasons[row] if meaning > _NOTABLE else []
                scored.reasons[row] = [*kept, "keyword" if segment.text else "file name"]
            if share:
                alone = _KEYWORDS_ALONE * (share if segment.modality is not None and not segment.blob else share**3)
                scores[row] = max(meaning + bonus, alone + 0.05 * meaning)  # meaning still orders equal words
        return Scored(np.array(scores, np.float32), scored.reasons)

    def _weigh(self, finder: Finder, segments: list[Segment]) -> None:
        """The share of the query that each segment holds, and what that adds to its score."""
        if unseen := {id_ for segment in segments for id_ in (segment.id, segment.asset_id)} - self._bodies.keys():
            self._bodies |= dict.fromkeys(unseen, "") | finder.keywords.bodies(unseen)
        for segment in segments:
            body, name = self._bodies[segment.id], self._bodies[segment.asset_id]
            # A word in the file's name counts for all of the file, at half weight.
            share = sum(weight * (term in body or 0.5 * (term in name)) for term, weight in self._weights.items())
            has_phrase = self.terms.phrase is not None and f" {self.terms.phrase} " in body
            self._shares[segment.id] = share, KEYWORD_WEIGHT * share**2 + _PHRASE_WEIGHT * has_phrase

    def literal_matches(self, segment: Segment) -> list[str]:
        body = self._bodies.get(segment.id, "")
        possible = [literal for literal in self.terms.literals if f" {literal.term} " in body]
        folded = fold(segment.words) if possible else ""
        return [literal.written for literal in possible if literal.pattern.search(folded)]
