"""A query as it has been understood."""

from dataclasses import dataclass, field

from crossfind.media.pieces import Piece
from crossfind.media.source import Source
from crossfind.model.content import Modality
from crossfind.model.filter import Filter
from crossfind.search.request import Query
from crossfind.search.scoring.dense import Signal
from crossfind.search.scoring.evidence import Link, LinkMatch, Origin
from crossfind.search.scoring.lexical import Keywords


@dataclass(frozen=True)
class LinkExpansion:
    """A link that was followed: segments like `signal` score too, but never above the match that led there."""

    signal: Signal
    modality: Modality
    link: Link
    ceiling: float
    gain: float
    source_gain: float  # for the rest of the files that it came from, such as the other tickets
    sources: frozenset[int]
    linked: dict[int, LinkMatch]  # the linked segments themselves


@dataclass(frozen=True)
class Clause:
    """One part of a query: its words, a file, or a liked hit."""

    origin: Origin
    signals: tuple[Signal, ...] = ()
    keywords: Keywords | None = None
    as_typed: Signal | None = None  # where one of `signals` rests on a guess at spelling
    source: Source | None = None  # a file's own content, for stages that look closer than a vector does
    pieces: tuple[Piece, ...] = ()  # the parts of it that `signals` stand for
    expansions: tuple[LinkExpansion, ...] = ()


@dataclass(frozen=True)
class Intent:
    query: Query
    clauses: tuple[Clause, ...]
    against: tuple[Clause, ...]  # "not like this"
    scope: Filter
    weak_threshold: float
    notices: list[str] = field(default_factory=list)  # any stage may add what the user should know

    @property
    def keywords(self) -> Keywords | None:
        return next((clause.keywords for clause in self.clauses if clause.keywords), None)
