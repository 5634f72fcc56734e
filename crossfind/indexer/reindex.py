"""Embed a library again, with another model or in more detail, while it stays searchable."""

from crossfind.catalog import queue, spaces
from crossfind.catalog.spaces import Space
from crossfind.errors import BadRequestError
from crossfind.indexer.stores import Stores
from crossfind.settings import DEFAULT_MODEL, DETAILS


def start(stores: Stores) -> Space:
    """Queue the work for the model that the settings name. The ingest switches to its space when that is done."""
    state = stores.state()
    known = state.next_space or state.space
    space = stores.encoders.newest(stores.encoders.asked_for or (known.model if known else DEFAULT_MODEL))
    with stores.catalog.write() as write:
        state = spaces.state(write.connection)
        if state.space is None:
            write.set(space_id=space.id)
        elif space != (state.next_space or state.space):
            write.set(next_space_id=None if space == state.space else space.id)
            queue.embed_again(write)
    return space


def raise_detail(stores: Stores, detail: int) -> None:
    if detail not in DETAILS:
        raise BadRequestError(f"detail must be one of {', '.join(map(str, DETAILS))}")
    with stores.catalog.write() as write:
        current = spaces.state(write.connection).detail
        if current and detail < current:
            raise BadRequestError(f"the library's detail is {current}, and it can only be raised")
        if detail != current:
            write.set(detail=detail)
            queue.embed_again(write, below_detail=detail)
