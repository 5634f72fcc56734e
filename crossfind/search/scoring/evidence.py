"""Why a candidate scores as it does, by source."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from crossfind.catalog.reading import Segment
from crossfind.model.content import Modality


class Origin(Enum):
    """What a clause was made from."""

    WORDS = auto()
    FILE = auto()
    HIT = auto()


class KeywordMatch(NamedTuple):
    share: float = 0  # of the query's terms, by their rarity
    has_phrase: bool = False
    literals: tuple[str, ...] = ()  # as they were written


class Link(NamedTuple):
    """The way from a query to a candidate that it does not match by itself."""

    via: Segment  # a record, message, page or file name
    likeness: Modality | None  # None if the candidate is attached to `via`, and not only like something that is


class LinkMatch(NamedTuple):
    score: float
    link: Link


class Evidence(NamedTuple):
    """What one clause has for one segment."""

    origin: Origin
    dense: float | None  # None if either side has no vector
    keywords: KeywordMatch
    direct: float  # those two together
    links: tuple[LinkMatch, ...] = ()

    @property
    def score(self) -> float:
        return max(self.direct, *(link.score for link in self.links)) if self.links else self.direct


@dataclass(frozen=True)
class Candidate:
    segment: Segment
    evidence: tuple[Evidence, ...]  # for each clause
    score: float  # how good a match it is
    lead: float = 0  # what it gains in the order for literals, which says nothing of the rest of the query

    @property
    def rank(self) -> float:
        return self.score + self.lead
