"""The names of a record's fields."""

from collections.abc import Iterable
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
