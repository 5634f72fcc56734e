"""Add, refit and remove collections at narrower widths, from the stored vectors alone."""

from dataclasses import dataclass

from crossfind.catalog import reading, spaces
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import Space
from crossfind.embedder import elastic
from crossfind.errors import BadRequestError
from crossfind.indexer.vectors.collections import Collections
from crossfind.model.content import Modality

NARROWEST = 32
_SAMPLE = 4_096  # vectors of each modality
_GROWTH = 2  # a projection is fitted again when the library has grown this many times over


@dataclass(frozen=True)
class Width:
    width: int
    method: str  # full, prefix or fitted
    vectors: int


def listing(catalog: Catalog, collections: Collections) -> list[Width]:
    space = spaces.read_state(catalog).space
    found = []
    for collection in collections.of(space):
        collection.sync()
        method = (
            "fitted"
            if collection.projection is not None
            else "full"
            if space and collection.width == space.width
            else "prefix"
        )
        found.append(Width(collection.width, method, collection.index.count()))
    return found


def add(catalog: Catalog, collections: Collections, space: Space, width: int) -> None:
    if not NARROWEST <= width <= space.width:
        raise BadRequestError(f"a width must be from {NARROWEST} to {space.width}, the width of {space.model}")
    if width not in (collection.width for collection in collections.of(space)):
        _build(catalog, collections, space, width)
    _match_companion(catalog, collections)


def remove(catalog: Catalog, collections: Collections, width: int) -> None:
    with catalog.write() as write:
        space = spaces.state(write.connection).space
        present = list(spaces.widths(write.connection, space.id)) if space else []
        if not space or width not in present:
            raise unknown(width, present)
        if len(present) == 1:
            raise BadRequestError(f"{width} is the library's only width; add another first")
        spaces.drop_collection(write, space.id, width)
    _match_companion(catalog, collections)
    collections.save()


def unknown(width: int, present: list[int]) -> BadRequestError:
    have = ", ".join(map(str, present)) or "none yet"
    return BadRequestError(
        f"there is no collection of width {width}; the library has {have}. `crossfind widths add` makes one"
    )


def refit(catalog: Catalog, collections: Collections) -> None:
    """Fit again each projection that the library has outgrown."""
    _match_companion(catalog, collections)
    for space in spaces.read_state(catalog).searched:
        _refit(catalog, collections, space)


def _match_companion(catalog: Catalog, collections: Collections) -> None:
    """It has each of the main space's widths, as far as its own goes."""
    with catalog.read() as connection:
        state = spaces.state(connection)
        if not (state.space and (companion := state.companion)):
            return
        wanted = {beside(width, state.space, companion) for width in spaces.widths(connection, state.space.id)}
        present = spaces.widths(connection, companion.id).keys()
    for width in sorted(wanted - present):
        _build(catalog, collections, companion, width)
    for width in present - wanted:
        with catalog.write() as write:
            spaces.drop_collection(write, companion.id, width)


def beside(width: int, space: Space, companion: Space) -> int:
    """The companion's width that goes with this one of the main space."""
    return companion.width if width == space.width else min(width, companion.width)


def _refit(catalog: Catalog, collections: Collections, space: Space) -> None:
    with catalog.read() as connection:
        narrow = {width: id_ for width, id_ in spaces.widths(connection, space.id).items() if width < space.width}
        size = reading.count_vectors(connection, space.id) if narrow else 0
        outgrown = [
            width
            for width, id_ in narrow.items()
            if size >= max(_fewest(space, width), _GROWTH * spaces.projection(connection, id_)[1])
        ]
    for width in outgrown:
        _build(catalog, collections, space, width)


def _fewest(space: Space, width: int) -> int:
    """A projection fitted on few vectors serves later ones worse than a prefix does, if that was trained to."""
    return max(512, 2 * width) if space.has_prefixes else 8


def _build(catalog: Catalog, collections: Collections, space: Space, width: int) -> None:
    """The index is whole before the catalog names it, so searches go on meanwhile."""
    with catalog.read() as connection:
        size = reading.count_vectors(connection, space.id)
        fits = width < space.width and size >= _fewest(space, width)
        by_modality = [reading.sample(connection, space, modality, _SAMPLE)[1] for modality in Modality if fits]
    samples = [sample for sample in by_modality if len(sample)]
    matrix = elastic.projection(samples, width) if sum(map(len, samples)) >= _fewest(space, width) else None
    with catalog.lock("collections"):
        collections.make(space, width, matrix).save()
        with catalog.write() as write:
            spaces.put_collection(write, space.id, width, matrix, size if fits else 0)
    collections.save()
