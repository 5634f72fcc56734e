"""Find a page's running header and footer, and its printed number, by comparing it with the pages around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crossfind.media.layout.headings import squeezed
from crossfind.media.layout.rows import Cell, Row, row_of

_MARGIN = 0.12  # of the page's height
_INNER_MARGIN = 0.085  # for a second line of header, which must not be mistaken for the first of the text
_LARGE = 1.3  # times the body's type: a slide's title may repeat, and is no running header

_NUMBER = re.compile(r"[-–(]?((?:[A-Za-z]{1,8}|\d{1,2})[-–])?(\d{1,4}|[ivxlc]{1,7})(\.\d{1,2})?(?:/.*|[-–)])?")
_PAGE_WORD = re.compile(r"page|seite|página|pagina|p\.|s\.", re.IGNORECASE)
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}


class PageNumber(NamedTuple):
    label: str
    series: str  # such as the chapter, in 2-187
    offset: int  # from the page's place in the file
    is_apart: bool  # with a series and nothing beside it, which little but a page's number is


@dataclass
class MarginLine:
    cells: list[Cell]
    row: Row
    numbers: dict[int, PageNumber]  # by the index of the word

    def wording(self, number: int | None) -> str:
        """Less that word, and less all that OCR or a stray space changes."""
        words = (word.text for index, word in enumerate(self.row.words) if index != number)
        return "".join(sorted(squeezed("".join(words))))  # facing pages mirror its parts


def margin_lines(lines: Sequence[list[Cell]], page: int, height: float, body_size: float) -> list[MarginLine]:
    """The outermost lines at the top and the bottom, if they could be running."""
    found = []
    for ordered, is_footer in ((lines, False), (lines[::-1], True)):
        for line, margin, inner in zip(ordered, (_MARGIN, _INNER_MARGIN), [*ordered[1:], None], strict=False):
            row = row_of(line)
            is_in_table = inner and len(row.cells) == len(inner) > 1 and abs(inner[0].top - row.top) < 2 * row.height
            if (
                (height - row.top if is_footer else row.bottom) > margin * height
                or is_in_table
                or row.size > _LARGE * body_size
            ):
                break
            found.append(MarginLine(line, row, _numbers(row, page, is_footer)))
    return found


def running(
    own: Sequence[MarginLine], others: Sequence[Sequence[MarginLine]]
) -> tuple[dict[str, list[MarginLine]], str | None]:
    """The lines that are running, by their wording, and the page's printed number."""
    series = {number[1:3] for lines in others for line in lines for number in line.numbers.values()}
    wordings = [{line.wording(index) for line in lines for index in (None, *line.numbers)} for lines in others]
    found: dict[str, list[MarginLine]] = {}
    label = None
    for line in own:
        index = next((index for index, number in line.numbers.items() if number[1:3] in series), None)
        if index is None:
            index = next((index for index, number in line.numbers.items() if number.is_apart), None)
        wording = line.wording(index)
        if index is not None:
            label = line.numbers[index].label
        if index is not None or not wording or sum(wording in each for each in wordings) >= min(2, max(1, len(others))):
            found.setdefault(wording, []).append(line)
    return found, label


def _numbers(row: Row, page: int, is_footer: bool) -> dict[int, PageNumber]:
    """A number in a header must stand alone or follow "Page", or "Step 3" would be one."""
    numbers, index = {}, 0
    for cell in row.cells:
        for place, word in enumerate(cell.words):
            is_named = place and _PAGE_WORD.fullmatch(cell.words[place - 1].text)
            found = _NUMBER.fullmatch(word.text)
            is_long = len(row.words) > 3 or bool(found and found[1])  # a caption such as "Figure 3" is neither
            is_at_edge = is_footer and is_long and place in (0, len(cell.words) - 1)
            if found and (len(cell.words) == 1 or is_named or is_at_edge or re.fullmatch(r"[-–] \d+ [-–]", cell.text)):
                series, value, inserted = (part or "" for part in found.groups())
                offset = (int(value) if value.isdigit() else _from_roman(value)) - page
                is_apart = bool(series) and len(cell.words) == 1 and is_footer
                numbers[index] = PageNumber(series + value + inserted, series + "i" * value.isalpha(), offset, is_apart)
            index += 1
    return numbers


def _from_roman(numeral: str) -> int:
    values = [_ROMAN[letter] for letter in numeral]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
