"""A record's fields: their names, and which of them are prose."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def distinct(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Every value, where `dict` would keep only the last of a name. A repeated name gains its position: "note (3)"."""
    fields: dict[str, T] = {}
    for position, (name, value) in enumerate(pairs, 1):
        while name in fields:
            name = f"{name} ({position})"
        fields[name] = value
    return fields


def is_prose(cell: str) -> bool:
    """Words that somebody wrote, and not a number, date or id."""
    return " " in cell and sum(map(str.isalpha, cell)) > len(cell) / 2


def record_summary(fields: Mapping[str, str] | None, text: str | None) -> str:
    """What a segment says: for a record, its prose, without its numbers, dates and file names."""
    cells = [cell for cell in (fields or {}).values() if cell in (text or "") and not re.search(r"^\S*\d\S*$", cell)]
    return " ".join([cell for cell in cells if is_prose(cell)] or cells) or text or ""
