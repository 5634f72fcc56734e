"""Bring an index up to the end of the catalog's change log."""

from collections.abc import Callable, Collection, Iterable

from sqlalchemy import Connection

from crossfind.catalog import reading, spaces
from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import Cursor, Space
from crossfind.model.content import Ids


def follow(
    connection: Connection,
    cursor: Cursor | None,
    in_spaces: Collection[Space],
    apply: Callable[[Ids, list[Segment], Cursor], None],
    rebuild: Callable[[Iterable[list[Segment]], Cursor], None],
) -> None:
    """`connection` must be opened after `cursor` was read, or a cursor from its future would look unknown.

    The log says only which segments to look at. What is applied is their present state, so replaying is harmless.
    """
    newest = spaces.state(connection).cursor
    if cursor is None or not reading.is_known(connection, cursor):
        rebuild((reading.visible(connection, ids, in_spaces) for ids in reading.all_ids(connection)), newest)
        return
    while cursor != newest:
        touched, cursor = reading.changes_after(connection, cursor)
        apply(touched, reading.visible(connection, touched.tolist(), in_spaces), cursor)
