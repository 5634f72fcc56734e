"""Make the parts of a query that search by meaning."""

from functools import partial

from crossfind.catalog import reading
from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import State
from crossfind.errors import BadRequestError, NotFoundError
from crossfind.media.source import Source
from crossfind.model.content import Modality
from crossfind.model.detail import DETAILS
from crossfind.search import leads
from crossfind.search.calibration import Calibration
from crossfind.search.finder import Finder
from crossfind.search.parts import Part, WordsPart
from crossfind.search.queries import Queries
from crossfind.search.request import Query
from crossfind.search.signals import Example, Signal, Words


class Meaning:
    """Makes the signals of one search."""

    def __init__(self, queries: Queries, calibration: Calibration, state: State) -> None:
        self._queries, self._calibration, self._space = queries, calibration, calibration.space
        self._detail = state.detail or DETAILS[0]
        self._norm = partial(calibration.norm, newest=state.cursor)

    def words(self, text: str, instruction: str | None) -> list[Signal]:
        return (
            [Words(self._queries.text(self._space, text, instruction), self._calibration.generic)]
            if text.strip()
            else []
        )

    def file(self, source: Source, query: Query) -> Part:
        encoded = self._queries.file(self._space, self._detail, source, query)
        return Part([Example(vector, modality, self._norm) for vector, modality in encoded], "like the query's file")

    def segments(self, segments: list[Segment]) -> Part:
        return Part(
            [Example(segment.vector, Modality(segment.modality or 0), self._norm) for segment in segments],
            "like the chosen hit",
        )

    def follow_links(self, parts: list[Part], finder: Finder) -> None:
        for part in parts:
            if isinstance(part, WordsPart):
                part.leads = leads.to_media(part, finder, self._norm)
            else:
                part.leads = leads.to_words(
                    part, finder, self._calibration.generic, partial(self._queries.text, self._space, instruction=None)
                )


def examples(finder: Finder, hit_id: int) -> list[Segment]:
    """The stored segments that stand for a hit. Nothing is encoded again."""
    if not (found := finder.load([hit_id])):
        raise NotFoundError(f"the library has no hit with id {hit_id}")
    if found[0].modality is None:
        found = finder.load(reading.first_of(finder.connection, [hit_id], 3))
    if not (embedded := [segment for segment in found if segment.blob]):
        raise BadRequestError(f"hit {hit_id} is not searchable by meaning yet")
    return embedded
