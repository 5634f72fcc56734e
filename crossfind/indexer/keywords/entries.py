"""What the keyword index holds of a segment."""

import re
from typing import NamedTuple

from crossfind.catalog.reading import Segment
from crossfind.indexer.keywords import analyzer
from crossfind.indexer.keywords.interface import Field

_HASH = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}\b")  # in a name, it would split into many false tokens
_LONGEST_WORD = 30


class Entry(NamedTuple):
    fields: list[list[str]]  # tokens, by `Field`
    words: set[str]  # for the vocabulary
    codes: list[str]


def entry_of(segment: Segment) -> Entry:
    written = dict.fromkeys(Field, "")
    if segment.is_cover:
        folders = dict.fromkeys(location.path.rpartition("/")[0] for location in segment.locations)
        for field, text in ((Field.NAME, segment.words), (Field.FOLDER, "\n".join(folders))):
            written[field] = _HASH.sub("", analyzer.fold(text))
    else:
        written[Field.TEXT] = segment.words
        if segment.text:
            title = (segment.title or "").removesuffix(segment.heading or "")
            # A table's own title is all the heading that its rows have, and says no more of one than of another.
            written[Field.TITLE] = title or (segment.place.section or "") * segment.is_row
            written[Field.HEADING] = segment.heading or (segment.place.section or "") * (not segment.is_row)
    words = [analyzer.words(text) if text else [] for text in written.values()]
    plain = {word for word in set().union(*words) if 2 < len(word) <= _LONGEST_WORD and word.isalpha()}
    return Entry(
        [analyzer.stems(own) for own in words], plain, analyzer.codes(written[Field.TEXT] or written[Field.NAME])
    )
