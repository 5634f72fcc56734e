"""Guess what a word that the library lacks was meant to be."""

import time
from collections import defaultdict
from typing import NamedTuple

from crossfind.catalog.spaces import Cursor
from crossfind.indexer.keywords.interface import KeywordIndex

_VOCABULARY = 200_000  # the commonest words; past these, nearly all are misspelt themselves
_SHORTEST = 4  # a shorter word is one letter from too many others
_TWO_EDITS_FROM = 6
_SHORTEST_HALF = 3
_COMMONER = 10  # times; a word that the library has is doubted only for a neighbour that is this much commoner
_RARE = 3  # segments
_MOST = 3
_STALE_SHARE = 50  # during an ingest, a vocabulary is kept for this many times as long as it took to load


class Vocabulary:
    def __init__(self, counts: dict[str, int]) -> None:
        self.counts, self._by_length = counts, defaultdict[int, list[str]](list)
        for word in counts:
            self._by_length[len(word)].append(word)

    def splits(self, word: str) -> list[str]:
        """As two words that the library has."""
        cuts = range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1)
        return [f"{word[:cut]} {word[cut:]}" for cut in cuts if word[:cut] in self.counts and word[cut:] in self.counts]

    def nearest(self, word: str, frequency: int) -> list[str]:
        """The likeliest first. `frequency` is how many segments have the word, in any of its forms."""
        if len(word) < _SHORTEST or frequency > _RARE:
            return []
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        edits = 1 if len(word) < _TWO_EDITS_FROM or frequency else 2
        pool = [
            other
            for length in range(len(word) - edits, len(word) + edits + 1)
            for other in self._by_length.get(length, ())
        ]
        near = {
            other: cost
            for other, cost, _ in process.extract(word, pool, scorer=OSA.distance, score_cutoff=edits, limit=None)
        }
        if not frequency:  # it may have been cut short
            longer = (self._by_length.get(length, ()) for length in range(len(word) + 1, len(word) + 5))
            near |= {other: 1 for words in longer for other in words if other.startswith(word)}
        # People seldom miss a word's first letter, and the library has misspellings of its own.
        costs = {
            other: cost + (other[0] != word[0]) + (self.counts[other] <= _RARE)
            for other, cost in near.items()
            if cost and self.counts[other] >= _COMMONER * frequency and cost + (other[0] != word[0]) <= 2
        }
        best = min(costs.values(), default=0)
        return sorted(
            (other for other in costs if costs[other] == best), key=lambda other: (-self.counts[other], other)
        )[:_MOST]


class _Loaded(NamedTuple):
    cursor: Cursor | None
    good_until: float
    vocabulary: Vocabulary


class Vocabularies:
    """Keeps the index's vocabulary in memory. A stale one only offers words that are then found to be absent."""

    def __init__(self, keywords: KeywordIndex) -> None:
        self._keywords = keywords
        self._loaded: _Loaded | None = None

    def current(self) -> Vocabulary:
        loaded, began = self._loaded, time.monotonic()
        if loaded and (began < loaded.good_until or loaded.cursor == self._keywords.cursor()):
            return loaded.vocabulary
        cursor, vocabulary = self._keywords.cursor(), Vocabulary(self._keywords.vocabulary(_VOCABULARY))
        seconds = time.monotonic() - began
        self._loaded = _Loaded(cursor, began + _STALE_SHARE * seconds * (seconds > 0.01), vocabulary)
        return vocabulary
