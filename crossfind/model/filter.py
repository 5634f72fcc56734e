"""Filters, in the form that every index applies inside its own search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Filter:
    tags: tuple[frozenset[str], ...] = ()  # a segment needs a tag from each set
    assets: frozenset[int] | None = None
    segments: frozenset[int] | None = None
    modified: tuple[int, int] | None = None  # from, and before; seconds since 1970
    without_assets: frozenset[int] = frozenset()
    without_segments: frozenset[int] = frozenset()


EVERYTHING = Filter()
ATTACHED = "attached"  # to a record
ATTACHMENTS = Filter((frozenset({ATTACHED}),))


def kind_tag(kind: str) -> str:
    return f"kind:{kind}"


def folder_tag(path: str) -> str:
    return f"in:{path}"
