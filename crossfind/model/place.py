"""Where something is in a file."""

from typing import NamedTuple


class Place(NamedTuple):
    """Where a piece is in its file."""

    page: int | None = None
    start: float | None = None
    end: float | None = None
    row: int | None = None
    label: str | None = None  # the printed page number, sheet name or attachment name
    section: str | None = None
    part: str | None = None  # which embedded file, as indices joined by "/"
    anchor: int | None = None  # pieces of one file with the same anchor belong together

    @property
    def position(self) -> float:
        """How far into the file this is, for resuming."""
        return self.page or self.end or 0


def span(start: float, end: float) -> Place:
    return Place(start=round(start, 3), end=max(round(end, 3), round(start + 0.001, 3)))
