"""The library's own row, its spaces and their collections."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from crossfind.catalog.database import Write
from crossfind.catalog.tables import collections, library, spaces
from crossfind.content import Floats


class Cursor(NamedTuple):
    """A point in the change log. The token tells this history from any other with the same numbers."""

    number: int
    token: str


@dataclass(frozen=True)
class Space:
    id: int
    model: str
    revision: str
    width: int


@dataclass(frozen=True)
class State:
    name: str
    counter: int  # moves with every write
    head: Cursor
    space: Space | None
    next_space: Space | None
    detail: int | None
    links_stale: bool
    paused: bool
    fault: str | None
    runner: int | None


_next = spaces.alias()
_STATE = sa.select(library, spaces, _next).select_from(
    library.outerjoin(spaces, spaces.c.id == library.c.space_id).outerjoin(_next, _next.c.id == library.c.next_space_id)
)
_WIDTHS = sa.select(collections.c.width, collections.c.id).where(collections.c.space_id == sa.bindparam("space"))


def state(connection: Connection) -> State:
    row = connection.execute(_STATE).one()
    space, next_space = (Space(*part) if part[0] else None for part in (row[-8:-4], row[-4:]))
    head = Cursor(row.change_number, row.change_token)
    return State(
        row.name, row.counter, head, space, next_space, row.detail, row.links_stale, row.paused, row.fault, row.runner
    )


def add_space(write: Write, model: str, revision: str, width: int) -> Space:
    """The space for this model, made with a full-width collection if the library has not had it before."""
    same = (spaces.c.model == model) & (spaces.c.revision == revision)
    space_id = write.connection.scalar(sa.select(spaces.c.id).where(same))
    if space_id is None:
        space_id = write.new_id()
        write.insert(spaces, [{"id": space_id, "model": model, "revision": revision, "width": width}])
        put_collection(write, space_id, width, None, 0)
    return Space(space_id, model, revision, width)


def switch(write: Write, space: Space) -> None:
    """Make `space` the library's, with the widths that the old one had. They start as prefixes."""
    old = state(write.connection).space
    for width in widths(write.connection, old.id).keys() - widths(write.connection, space.id).keys() if old else ():
        if old and width < min(space.width, old.width):
            put_collection(write, space.id, width, None, 0)
    write.set(space_id=space.id, next_space_id=None)


def widths(connection: Connection, space_id: int) -> dict[int, int]:
    """Each collection's id by its width, narrowest first."""
    return dict(sorted(connection.execute(_WIDTHS, {"space": space_id}).tuples()))


def projection(connection: Connection, collection_id: int) -> tuple[Floats | None, int]:
    """A collection's matrix, if it has one, and the size of the library that it was fitted on."""
    row = connection.execute(sa.select(collections).where(collections.c.id == collection_id)).one()
    return np.frombuffer(row.projection, "<f4").reshape(row.width, -1) if row.projection else None, row.fitted_on


def put_collection(write: Write, space_id: int, width: int, matrix: Floats | None, fitted_on: int) -> None:
    drop_collection(write, space_id, width)
    blob = None if matrix is None else matrix.astype("<f4").tobytes()
    row = {"id": write.new_id(), "space_id": space_id, "width": width, "projection": blob, "fitted_on": fitted_on}
    write.insert(collections, [row])


def drop_collection(write: Write, space_id: int, width: int) -> None:
    write.execute(collections.delete().where(collections.c.space_id == space_id, collections.c.width == width))
