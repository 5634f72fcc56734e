"""Filters, in the form that every index applies inside its own search."""

from collections.abc import Iterable
from dataclasses import dataclass

from crossfind.catalog.reading import Location


@dataclass(frozen=True)
class Scope:
    tags: tuple[frozenset[str], ...] = ()  # a segment needs a tag from each set
    assets: frozenset[int] | None = None
    segments: frozenset[int] | None = None
    modified: tuple[int, int] | None = None  # from, and before; seconds since 1970
    without_assets: frozenset[int] = frozenset()
    without_segments: frozenset[int] = frozenset()


EVERYTHING = Scope()
ATTACHED = "attached"  # to a record


def kind_tag(kind: str) -> str:
    return f"kind:{kind}"


def folder_tag(path: str) -> str:
    return f"in:{path}"


def tags_of(locations: Iterable[Location]) -> tuple[str, ...]:
    """A segment is in every folder that holds a copy of its file."""
    tags = set()
    for location in locations:
        tags.add(kind_tag(location.kind))
        if location.attached:
            tags.add(ATTACHED)
        path = location.path
        while path := path.rpartition("/")[0]:
            tags.add(folder_tag(path))
    return tuple(sorted(tags))
