"""What can be asked."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date

from crossfind.errors import BadRequestError, TooLargeError
from crossfind.media.pieces import Source
from crossfind.model.content import Kind

MOST_CHARACTERS = 4_000
MOST_FILES = 8
MOST_FILE_BYTES = 100 * 2**20
MOST_HITS = 1_000  # offset and limit together


@dataclass(frozen=True)
class Query:
    text: str = ""
    files: tuple[Source, ...] = ()
    start: float = 0  # of the part of each recording that matters
    end: float | None = None
    instruction: str | None = None
    like: tuple[int, ...] = ()  # ids of hits
    unlike: tuple[int, ...] = ()
    without: str = ""  # words for what the hits should not be like
    kinds: tuple[Kind, ...] = ()
    under: str = ""
    since: date | None = None  # by the file's modification time, both days included
    until: date | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    width: int | None = None
    group: bool = True
    limit: int = 10
    offset: int = 0

    def __post_init__(self) -> None:
        if not (self.text.strip() or self.files or self.like):
            raise BadRequestError("the query is empty: give some words, a file, or both")
        for name, text in (
            ("text", self.text),
            ("without", self.without),
            ("instruction", self.instruction or ""),
            ("under", self.under),
        ):
            if len(text) > MOST_CHARACTERS:
                raise TooLargeError(f"{name} has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
        if max(len(self.files) + len(self.like), len(self.unlike), len(self.fields)) > MOST_FILES:
            raise TooLargeError(f"a query takes at most {MOST_FILES} each of examples, unliked hits and fields")
        for file in self.files:
            if file.size > MOST_FILE_BYTES:
                raise TooLargeError(f"{file.name} is too large: a query file may be {MOST_FILE_BYTES >> 20} MB at most")
        if not (0 <= self.start < (math.inf if self.end is None else self.end)) or max(self.start, self.end or 0) > 1e6:
            raise BadRequestError("start must be 0 or more, and end must be after it, both in seconds")
        if self.limit < 1 or self.offset < 0 or self.limit + self.offset > MOST_HITS:
            raise BadRequestError(f"limit must be 1 or more, offset 0 or more, and their sum at most {MOST_HITS}")
        if not all(0 < id_ < 2**63 for id_ in (*self.like, *self.unlike)):
            raise BadRequestError("like and unlike take the ids of hits")


def parse_fields(pairs: Iterable[str]) -> dict[str, str]:
    found = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not (name.strip() and value.strip()):
            raise BadRequestError(f"a field filter is written name=value, not {pair[:80]!r}")
        found[name] = value
    return found
