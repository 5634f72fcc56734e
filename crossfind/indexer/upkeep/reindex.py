"""Embed a library again, with another model or head or in more detail, while it stays searchable.

These only queue the work. The ingest switches to the new space when it is done.
"""

from crossfind.catalog import queue, reading, segments, spaces
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import Space
from crossfind.errors import BadRequestError
from crossfind.indexer.encoders import Encoders
from crossfind.model.detail import DETAILS
from crossfind.settings import DEFAULT_MODEL


def start(catalog: Catalog, encoders: Encoders) -> None:
    """Move to the model that the settings name, or to the newest revision of the library's own."""
    state = spaces.read_state(catalog)
    known = state.next_space or state.space
    space = encoders.newest(encoders.asked_for or (known.model if known else DEFAULT_MODEL))
    is_same_model = known and known.frozen(space.id) == space  # then its tuned head must not be lost
    _move(catalog, known if known and is_same_model else space)


def start_with_head(catalog: Catalog, frozen: Space, data: bytes) -> None:
    """Stored vectors carry over, through the head where it is linear. Only the rest is encoded."""
    from crossfind.embedder.tuned import StoredHead

    head = StoredHead(data)
    with catalog.write() as write:
        space = spaces.add_space(write, frozen.model, frozen.revision, frozen.width, frozen.has_prefixes, data)
    with catalog.read() as connection:
        for ids in reading.all_ids(connection):
            vectors = {
                segment.digest: head.linear(segment.vector(frozen))
                if segment.modality in head.modalities
                else segment.vector(frozen)
                for segment in reading.visible(connection, ids, [frozen])
                if segment.digest
                and segment.vectors
                and (head.name == "linear" or segment.modality not in head.modalities)
            }
            with catalog.write() as write:
                segments.add_vectors(write, space, vectors)
    _move(catalog, space)


def start_without_head(catalog: Catalog, encoders: Encoders) -> None:
    state = spaces.read_state(catalog)
    if not (space := state.next_space or state.space) or not space.head_hash:
        raise BadRequestError("the library is not tuned")
    _move(catalog, encoders.untuned(space))


def _move(catalog: Catalog, space: Space) -> None:
    with catalog.write() as write:
        current = spaces.state(write.connection).space
        write.set(space_id=(current or space).id, next_space_id=None if current in (None, space) else space.id)
        queue.embed_again(write, without_vector_in=space.id)


def raise_detail(catalog: Catalog, detail: int) -> None:
    if detail not in DETAILS:
        raise BadRequestError(f"detail must be one of {', '.join(map(str, DETAILS))}")
    with catalog.write() as write:
        current = spaces.state(write.connection).detail
        if current and detail < current:
            raise BadRequestError(f"the library's detail is {current}, and it can only be raised")
        if detail != current:
            write.set(detail=detail)
            queue.embed_again(write, below_detail=detail)
