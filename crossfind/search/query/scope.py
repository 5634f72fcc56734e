"""A query's filters, in the form that every index applies inside its own search."""

from collections.abc import Sequence
from datetime import date, datetime, time

from crossfind.catalog import reading
from crossfind.catalog.reading import Segment
from crossfind.indexer.sources.paths import normal_path
from crossfind.model.filter import Filter, folder_tag, kind_tag
from crossfind.model.kind import Kind
from crossfind.search.request import Query
from crossfind.search.retriever import Retriever


def scope_of(query: Query, retriever: Retriever, given: Sequence[Sequence[Segment]]) -> Filter:
    """What the query gave as an example is not an answer."""
    file, segments = [], None
    if under := normal_path(query.under):
        with retriever.catalog.read() as connection:
            file = reading.assets_shown_as(connection, under)
    if query.field:
        if retriever.keywords.cursor() is None:  # only that index can apply it, so this waits for the rebuild
            retriever.keywords.sync()
        segments = retriever.keywords.records_with(query.field_values)
    tags = [frozenset(map(kind_tag, query.kind))] if query.kind else []
    tags += [frozenset({folder_tag(under)})] if under and not file else []
    days = _midnight(query.since, -(2**62)), _midnight(query.until, 2**62) + 86_400
    # The rest of a manual is as good an answer as any, and the rest of a photo or a recording is more of the same.
    pages = [hit[0] for hit in given if _is_a_page(hit[0])]
    whole = [hit[0] for hit in given if query.group and not (hit[0].is_row or _is_a_page(hit[0]))]
    on_pages = [id_ for page in pages if query.group for id_ in retriever.on_anchor(page)]
    return Filter(
        tags=tuple(tags),
        assets=frozenset(file) if file else None,
        segments=segments,
        modified=days if query.since or query.until else None,
        without_assets=frozenset(segment.asset_id for segment in whole),
        without_segments=frozenset([*on_pages, *(segment.id for hit in given for segment in hit)]),
    )


def _is_a_page(segment: Segment) -> bool:
    """Or a slide, section or message."""
    place = segment.place
    return place.anchor is not None and (place.page is not None or segment.locations[0].kind == Kind.DOCUMENT)


def _midnight(day: date | None, default: int) -> int:
    if day is None:
        return default
    return int(datetime.combine(min(max(day, date(1971, 1, 1)), date(2999, 1, 1)), time()).timestamp())
