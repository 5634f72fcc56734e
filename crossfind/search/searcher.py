"""The one search function behind the command line, the API and the UI."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime, time

from sqlalchemy import Connection

from crossfind.catalog import reading, spaces
from crossfind.catalog.database import Catalog
from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import State
from crossfind.errors import StorageError
from crossfind.indexer.encoders import Encoders
from crossfind.indexer.indexes import Indexes
from crossfind.indexer.sources import paths
from crossfind.indexer.vectors import widths
from crossfind.indexer.vectors.collections import Collection
from crossfind.model.filter import Filter, folder_tag, kind_tag
from crossfind.search.calibration import Calibrations, chance
from crossfind.search.finder import Finder
from crossfind.search.grouping import Spot
from crossfind.search.hits import Results
from crossfind.search.meaning import Meaning, examples
from crossfind.search.paging import blocks
from crossfind.search.parts import WordsPart
from crossfind.search.presenting import Presenter
from crossfind.search.queries import Queries
from crossfind.search.ranking import Ranking
from crossfind.search.request import MOST_HITS, Query

_NOTHING_YET = "Nothing is searchable by meaning yet. Add some files, or wait for the ingest."
_WORDS_ONLY = "Nothing is searchable by meaning yet, so only keywords were matched."


class Searcher:
    def __init__(
        self, catalog: Catalog, indexes: Indexes, encoders: Encoders, calibrations: Calibrations, queries: Queries
    ) -> None:
        self._catalog, self._keywords, self._collections = catalog, indexes.keywords, indexes.collections
        self._encoders, self._calibrations, self.queries = encoders, calibrations, queries
        self._encoding = ThreadPoolExecutor(64)  # they only wait for the encoder, and together they make a batch
        self._ranking = threading.Semaphore(2)  # more threads would only take turns at the interpreter lock

    def search(self, query: Query) -> Results:
        state, collection = self._caught_up(query.width)
        meaning = (
            Meaning(self.queries, self._calibrations.of(state.space), state) if state.space and collection else None
        )
        if meaning is None:
            for source in query.file:
                self.queries.pieces(source, query)  # a file that cannot be read is an error all the same
            if not query.text.strip():
                return Results([], None, _NOTHING_YET)
        files = [meaning.file(source, query) for source in query.file] if meaning else []
        encoding = meaning and self._encoding.submit(meaning.words, query.text, query.instruction)
        with self._ranking, self._catalog.read() as connection:
            finder = Finder(connection, self._keywords, state.space, collection)
            liked, unliked = ([examples(finder, id_) for id_ in ids if meaning] for ids in (query.like, query.unlike))
            scope = self._scope(connection, query, [segment for hit in (*liked, *unliked) for segment in hit])
            text, without = (
                WordsPart(words, finder) if words.strip() else None for words in (query.text, query.without)
            )
            ranking = Ranking([*filter(None, [text]), *files], [*filter(None, [without])])
            if text and encoding:
                text.direct(finder, finder.load(text.holders(finder, scope, query.group)))  # while the encoder runs
                text.signals = encoding.result()
            if meaning:
                if without:
                    without.signals = meaning.words(query.without, None)
                ranking.parts += map(meaning.segments, liked)
                ranking.against += map(meaning.segments, unliked)
                meaning.follow_links(ranking.parts, finder)
            bar = chance(collection.index.count(scope) if collection else 0)
            wanted, spots = query.offset + query.limit, list[Spot]()
            for block in blocks(finder, ranking, scope, query.group, bar):
                spots += block
                if len(spots) > wanted:
                    break
            presenter = Presenter(text.terms if text else None, bar, paths.normal_path(query.under))
            hits = presenter.hits(connection, spots[query.offset : wanted])
        has_more = len(spots) > wanted and wanted < MOST_HITS
        return Results(hits, wanted if has_more else None, _WORDS_ONLY if hits and not meaning else None)

    def _caught_up(self, width: int | None) -> tuple[State, Collection | None]:
        """No collection until it has vectors: the model may still be downloading, and keywords must not wait."""
        with self._catalog.read() as connection:
            state = spaces.state(connection)
            present = spaces.widths(connection, state.space.id) if state.space else {}
        self._encoders.check(state)
        if width is not None and width not in present:
            raise widths.unknown(width, list(present))
        self._catch_up_keywords(state)
        if state.space is None:
            return state, None
        width = width or max(present)
        collection = self._collections.get(state.space, width, present[width])
        collection.sync(state.cursor)
        return state, collection if collection.index.count() else None

    def _catch_up_keywords(self, state: State) -> None:
        if (cursor := self._keywords.cursor()) != state.cursor:
            with self._catalog.lock("ingest", wait=False) as is_idle:
                pass
            if is_idle or cursor is None or not self._catalog.is_sqlite:  # or else the ingest is about to
                with suppress(StorageError):  # on a full disk, what it holds is still good
                    self._keywords.sync()

    def _scope(self, connection: Connection, query: Query, given: list[Segment]) -> Filter:
        """The query's filters. What it gave as an example is not an answer."""
        under = paths.normal_path(query.under)
        file = reading.assets_shown_as(connection, under) if under else []
        tags = [frozenset(map(kind_tag, query.kind))] if query.kind else []
        tags += [frozenset({folder_tag(under)})] if under and not file else []
        return Filter(
            tags=tuple(tags),
            assets=frozenset(file) if file else None,
            segments=self._keywords.records_with(query.field_values) if query.field else None,
            modified=(_midnight(query.since, -(2**62)), _midnight(query.until, 2**62) + 86_400)
            if query.since or query.until
            else None,
            without_assets=frozenset(segment.asset_id for segment in given if query.group and not segment.fields_json),
            without_segments=frozenset(segment.id for segment in given),
        )


def _midnight(day: date | None, default: int) -> int:
    return (
        int(datetime.combine(min(max(day, date(1971, 1, 1)), date(2999, 1, 1)), time()).timestamp()) if day else default
    )
