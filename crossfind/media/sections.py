"""Cut a section of a document into passages: between its steps and rows, and each under its headings."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from crossfind.media.passages import PASSAGE_TOKENS, count_tokens, one_line, split
from crossfind.media.pieces import Piece
from crossfind.media.secrets import without_keys
from crossfind.model.box import Box, packed
from crossfind.model.content import Text
from crossfind.model.place import Place

SEPARATOR = " › "
_AIM_WORDS = 110  # a few steps: enough to say what they are about, and quick for a cross-encoder
_SPARE_WORDS = 30  # a rest that is shorter stays with the passage before it
_PATH_HEADINGS = 4  # the innermost; outer ones say little of any one passage
_LABEL_CHARACTERS = 50

_STEP = re.compile(r"(?:\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-z])[.)]|[-*•●▪]) ")
_SENTENCE_END = tuple(".!?。！？")
_CONTENTS_TITLE = re.compile(
    r"(?:^|› )(?:[\w.-]+ ){0,2}(?:(?:table of |list of )?contents|index|inhalt(?:sverzeichnis)?"
    r"|list of (?:figures|tables|illustrations)|sommaire|[ií]ndice|目[录次])$",
    re.IGNORECASE,
)
_PAGE = r"(?:(?:[A-Za-z]{1,6}|\d{1,2}) ?[-–])?\d{1,4}(?:\.\d{1,2})?|[ivxl]{1,6}"
_ENTRY = re.compile(rf"(.*[^\W\d].*?)( \||,|\.{{3}})? ({_PAGE})(?:, (?:{_PAGE}))*")
_LINK_ENTRY = re.compile(r"(?:[-*+]|\d+\.) \[[^\]]+\]\([^)]*#[^)]*\)")


class _Line(NamedTuple):
    text: str
    first_word: int
    tokens: int

    @property
    def words(self) -> int:
        return max(self.text.count(" ") + 1, self.tokens // 3)  # some scripts have no spaces

    @property
    def is_row(self) -> bool:
        return " | " in self.text

    @property
    def is_label(self) -> bool:
        """A heading, a caption or "WARNING", which belongs with what follows it."""
        return not self.is_row and (
            self.text.endswith(":") or (len(self.text) < _LABEL_CHARACTERS and not self.text.endswith(_SENTENCE_END))
        )


def pieces(
    text: str,
    place: Place,
    title: str | None,
    headings: Sequence[str],
    boxes: Sequence[Box] = (),
    is_pointer: bool = False,
) -> Iterator[Piece]:
    """`text` must be clean, and `boxes` has one for each of its words, or none."""
    if (safe := without_keys(text)) != text:
        text, boxes = safe, ()
    path = [line for heading in headings if (line := _calm(heading))]
    title = _calm(title)
    heading = SEPARATOR.join([own for own in path if own != title][-_PATH_HEADINGS:]) or None
    context = SEPARATOR.join(filter(None, (title, heading))) or None
    is_pointer = is_pointer or is_contents(text.split("\n"), SEPARATOR.join(path))
    for lines in _passages(list(_lines(text))):
        passage = "\n".join(line.text for line in lines).strip()
        if any(map(str.isalnum, passage)):
            own = [box for line in lines for box in boxes[line.first_word : line.first_word + len(line.text.split())]]
            is_placed = len(own) == len(passage.split())
            yield Piece(
                Text(passage, context),
                place,
                heading=heading,
                boxes=packed(own) if is_placed else None,
                is_pointer=is_pointer or is_contents(passage.split("\n"), ""),
            )


def under(path: Mapping[int, str], level: int, heading: str) -> dict[int, str]:
    """The path of declared headings, by level, once this one is entered."""
    return {outer: text for outer, text in path.items() if outer < level} | {level: heading}


def is_contents_title(heading: str) -> bool:
    return bool(_CONTENTS_TITLE.search(heading))


def is_contents(lines: Sequence[str], heading: str) -> bool:
    """Whether the lines only point to other pages, as a table of contents, an index or a list of figures does."""
    lines = [line for line in lines if len(line) > 3]
    entries = [
        found
        for line in lines
        if len(line) < 200 and line[-1] in "0123456789ivxl" and (found := _ENTRY.fullmatch(line))
    ]
    share = (len(entries) + sum(bool(_LINK_ENTRY.fullmatch(line)) for line in lines)) / max(len(lines), 1)
    if is_contents_title(heading) or any(map(is_contents_title, lines[:3])):
        return share > 0.4
    if share < 0.6 or len(lines) < 6 or 2 * sum(not entry[2] for entry in entries) > len(entries):
        return False
    # With no title to go by, the pages must rise as in a table of contents, or be a chapter's as in an index.
    pages = [[int(number) for number in re.findall(r"\d+", entry[3])] for entry in entries]
    steps = list(itertools.pairwise(pages))
    is_plain = all(entry[1].count("|") < 2 for entry in entries)
    rises = (
        sum(after >= before for before, after in steps) >= 0.9 * len(steps)
        and len({*map(tuple, pages)}) > len(pages) / 2
    )
    is_sorted = sum(a[1].casefold() <= b[1].casefold() for a, b in itertools.pairwise(entries)) >= 0.75 * len(steps)
    by_chapter = sum(len(page) > 1 for page in pages) > 0.8 * len(pages)
    return not entries or (by_chapter and (rises or is_sorted)) or (is_plain and rises and not is_sorted)


def _calm(heading: str | None) -> str | None:
    """Capitals throughout take an encoder several times as many tokens, and mean less to it."""
    line = one_line(heading)
    return (
        re.sub(r"(?<![\w-])[^\W\d]{2,}(?!\w|-\d)", lambda word: word[0].capitalize(), line)
        if line and line.isupper()
        else line
    )


def _lines(text: str) -> Iterator[_Line]:
    """A paragraph that is too long for a passage comes as several."""
    words = 0
    for line in text.split("\n"):
        if (tokens := count_tokens(line)) <= PASSAGE_TOKENS:
            yield _Line(line, words, tokens + 1)
        else:
            start, before = 0, words
            for part in split(line):
                found = line.find(part, start)
                start, before = found, before + len(line[start:found].split())
                yield _Line(part, before, count_tokens(part))
        words += len(line.split())


def _passages(lines: list[_Line]) -> Iterator[list[_Line]]:
    held, table = list[_Line](), _Table()
    words, tokens, left = 0, 0, sum(line.words for line in lines)
    for before, line in zip([None, *lines], lines, strict=False):
        starts_group = bool(before and before.is_row and line.is_label and line.text and not line.text.endswith(":"))
        is_full = min(words, left) > _SPARE_WORDS and words + line.words > _AIM_WORDS * (0.6 if starts_group else 1)
        if before and (tokens + line.tokens > PASSAGE_TOKENS or (is_full and _may_part(before, line))):
            yield held
            held = table.context(line)
            words, tokens = sum(each.words for each in held), sum(each.tokens for each in held)
        held.append(line)
        words, tokens, left = words + line.words, tokens + line.tokens, left - line.words
        table.follow(before, line)
    yield held


class _Table:
    """The header row of the table that a line is in, and the labels in it that the line is under."""

    def __init__(self) -> None:
        self._header = self._group = self._subgroup = cast(_Line | None, None)

    def follow(self, before: _Line | None, line: _Line) -> None:
        is_first = not (self._header or (before and before.is_row))
        if line.is_row and (is_first or line.text.isupper()) and _is_header(line.text):
            self._header, self._group, self._subgroup = line, None, None
        elif line.is_label and line.text.endswith(":"):
            self._subgroup = line
        elif line.is_label and line.text:
            self._group, self._subgroup = line, None
        elif not line.is_row:
            self._header = self._group = self._subgroup = None

    def context(self, line: _Line) -> list[_Line]:
        """What a passage must repeat if it starts with this line."""
        depth = 3 if line.is_row else 0 if not (line.is_label and line.text) else 2 if line.text.endswith(":") else 1
        above = [self._header, self._group, self._subgroup][:depth]
        return [each for each in above if each and each.tokens < PASSAGE_TOKENS / 3]


def _may_part(before: _Line, line: _Line) -> bool:
    if before.is_label and before.text:
        return False
    return not before.text or before.is_row or before.text.endswith(_SENTENCE_END) or bool(_STEP.match(line.text))


def _is_header(row: str) -> bool:
    cells = [cell for cell in map(str.strip, row.split("|")) if cell]
    return bool(cells) and not any(re.match(r"[-+±]?[\d.,/]+(?:\s|$)|.*\d{4}", cell) for cell in cells)
