"""Hits as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from crossfind.search.hits import Hit

_COLUMNS = ("path", "kind", "score", "weak", "page", "start", "end", "row", "snippet")


def as_csv(hits: Iterable[Hit]) -> bytes:
    table = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)
    table.writerow([*_COLUMNS, "why"])
    table.writerows([*(_inert(getattr(hit, name)) for name in _COLUMNS), "; ".join(hit.why)] for hit in hits)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes the local code page


def _inert(value: object) -> object:
    """A cell that starts like a formula would be run as one."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠")) else value
