"""Mend the codes that OCR or a transcript got wrong, where the library has the code that was meant."""

import itertools
import re
from collections.abc import Iterator

from crossfind.indexer.keywords.analyzer import SHORTEST_CODE, fold, squeezed, term_of
from crossfind.indexer.keywords.interface import KeywordIndex
from crossfind.model.filter import EVERYTHING
from crossfind.search.hits import Variant
from crossfind.search.query import codes

_LOOKALIKES = {"0": "oq", "o": "0", "q": "0", "1": "il", "i": "1l", "l": "1i", "5": "s", "s": "5", "8": "b", "b": "8"}
_LOOKALIKES |= {"2": "z", "z": "2"}
_MOST_CODES = 12
_MOST_TRIES = 40  # for each code
_WORD = re.compile(r"[a-z\d]+(?:[-_./:][a-z\d]+)*", re.IGNORECASE)


def mended(text: str, index: KeywordIndex) -> tuple[str, list[Variant]]:
    """A code that the library has is never changed."""
    words = [word for word in dict.fromkeys(_WORD.findall(text)) if _could_be_a_code(word)][:_MOST_CODES]
    meant = {word: own.upper() for word in words if (own := _held(fold(word), index)) != fold(word)}
    return _WORD.sub(lambda word: meant.get(word[0], word[0]), text), [Variant(*pair) for pair in meant.items()]


def _could_be_a_code(word: str) -> bool:
    return len(squeezed(word)) >= SHORTEST_CODE and sum(map(str.isdigit, word)) > 1 and codes.is_code(fold(word))


def _held(code: str, index: KeywordIndex) -> str:
    """The nearest reading that the library has, or else the code as it is.

    Labels also join codes, such as a maker's and the part's, so a long part of one is tried last.
    """
    parts = [part for part in re.split("[-/:]", code) if len(part) > codes.SHORTEST_PART and part != code]
    readings = [code, *itertools.islice(_readings(code), _MOST_TRIES), *sorted(parts, key=len, reverse=True)]
    counts = index.statistics(map(term_of, readings)).frequencies
    for reading in readings:
        if counts[term_of(reading)] or index.search_code(f" {squeezed(reading)} ", EVERYTHING, 1):
            return reading
    return code


def _readings(code: str) -> Iterator[str]:
    """Fewest changes first, and letters to digits before the reverse, since codes are mostly digits."""
    changes = [(place, other) for place, own in enumerate(code) for other in _LOOKALIKES.get(own, "")]
    to_digits = [change for change in changes if change[1].isdigit()]
    several = (itertools.combinations(to_digits, count) for count in (len(to_digits), 2, 3) if count > 1)
    for chosen in itertools.chain(zip(to_digits), *several, zip(own for own in changes if own not in to_digits)):
        changed = dict(chosen)
        yield "".join(changed.get(place, own) for place, own in enumerate(code))
