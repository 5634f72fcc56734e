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


def entry_of(segment: Segment) -> Entry:
    written = dict.fromkeys(Field, "")
    if segment.is_cover:
        folders = dict.fromkeys(location.path.rpartition("/")[0] for location in segment.locations)
        for field, text in ((Field.NAME, segment.words), (Field.FOLDER, "\n".join(folders))):
            written[field] = _HASH.sub("", analyzer.fold(text))
    else:
        written[Field.TEXT] = segment.words
        if segment.text:
            written |= {Field.HEADING: segment.place.section or "", Field.TITLE: segment.title or ""}
    words = [analyzer.words(text) if text else [] for text in written.values()]
    plain = {word for word in set().union(*words) if 2 < len(word) <= _LONGEST_WORD and word.isalpha()}
    return Entry([analyzer.stems(own) for own in words], plain)
