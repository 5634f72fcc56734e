"""Score segments by the query's keywords."""

import itertools
import math
from collections.abc import Sequence

from crossfind.catalog.reading import Segment
from crossfind.indexer.keywords.analyzer import fold
from crossfind.indexer.keywords.interface import Document, Field, Lookup
from crossfind.search.config import RankingConfig
from crossfind.search.query.terms import Terms
from crossfind.search.retriever import Retriever
from crossfind.search.scoring.evidence import KeywordMatch


class Keywords:
    """A query's terms, weighed against one library."""

    def __init__(self, text: str, retriever: Retriever, config: RankingConfig) -> None:
        self._retriever, self._config, self.terms = retriever, config, Terms(text)
        known, size, _ = retriever.keywords.statistics(
            {*self.terms.terms, *(literal.term for literal in self.terms.literals)}
        )
        self.terms.keep_telling(known, config.most_terms, config.most_literals)
        rarity = {term: math.log(1 + (size + 1) / (known[term] + 1)) for term in self.terms.terms}
        self._weights = {term: value / sum(rarity.values()) for term, value in rarity.items() if known[term]}
        present = sorted(self._weights, key=known.__getitem__)
        totals = itertools.accumulate(known[term] for term in present)
        rare = [term for term, total in zip(present, totals, strict=True) if total <= config.postings]
        phrases = [literal.term for literal in self.terms.literals]
        phrases += [self.terms.phrase] if self.terms.phrase and len(present) == len(rarity) else []
        # The best holders of the rarer terms, and holders of every term and of each phrase.
        lookups = [Lookup(tuple(rare), False), Lookup(tuple(present) if rare != present else (), True)]
        self.lookups = [
            lookup for lookup in (*lookups, *(Lookup((phrase,), True) for phrase in phrases)) if lookup.terms
        ]
        self._matches: dict[int, KeywordMatch] = {}

    def matches(self, segments: Sequence[Segment]) -> list[KeywordMatch]:
        new = [segment for segment in segments if segment.id not in self._matches]
        documents = self._retriever.documents(id_ for segment in new for id_ in (segment.id, segment.asset_id))
        self._matches |= {
            segment.id: self._match(segment, documents[segment.id], documents[segment.asset_id]) for segment in new
        }
        return [self._matches[segment.id] for segment in segments]

    def with_meaning(self, meaning: float, match: KeywordMatch, segment: Segment) -> float:
        """The score for both. Nothing is ever taken off for having no words."""
        config = self._config
        if self.terms.only_codes:
            meaning = min(meaning, config.meaning_of_codes)
        if not match.share:
            return meaning
        bonus = config.keyword_weight * match.share**2 + config.phrase_weight * match.has_phrase
        alone = config.keywords_alone * match.share ** (3 if segment.is_cover or segment.vectors else 1)
        return max(meaning + bonus, alone + config.tie_break * meaning)

    def _match(self, segment: Segment, own: Document, cover: Document) -> KeywordMatch:
        field, terms = Field.NAME if segment.is_cover else Field.TEXT, self.terms
        share = sum(
            weight
            * (own.occurrences(term, field) > 0 or self._config.name_weight * (cover.occurrences(term, Field.NAME) > 0))
            for term, weight in self._weights.items()
        )
        possible = [literal for literal in terms.literals if own.occurrences(literal.term, field)]
        folded = fold(segment.words) if possible else ""
        literals = tuple(literal.written for literal in possible if literal.pattern.search(folded))
        return KeywordMatch(share, bool(terms.phrase and own.occurrences(terms.phrase, field)), literals)
