"""Text to keyword tokens. Documents and queries go through the same steps."""

import re
import threading
import unicodedata

import Stemmer

VERSION = 1  # raise it with any change to the tokens, and the keyword index is rebuilt

# Scripts without spaces are indexed by the character, and their words are matched as phrases.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"  # CJK
)

# Digits part from letters, so that M8x1.25 and "M8 x 1.25" have the same tokens. Indic vowel signs are not \w.
_TOKEN = re.compile(
    rf"[a-z]++(?![^\W\d_{UNSPACED}])|\d+|[{UNSPACED}]|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+"
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u200b-\u200d\ud800-\udfff]")
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "×": "x", "’": "'"} | dict.fromkeys("‐‑‒–—−", "-")
)
SHORTEST_CODE = 5  # a shorter one is found by its tokens alone
_LONGEST_CODE = 60
_CODE_WORD = r"(?=[a-z_./:-]{0,20}\d)[a-z\d]++(?:[-_./:][a-z\d]++)*+"
_CODE_RUN = re.compile(rf"(?<![a-z\d])(?:[a-z]{{1,3}} (?=\d{{3}}))?{_CODE_WORD}(?: {_CODE_WORD}){{0,5}}")
_SEPARATORS = re.compile(r"[\W_]+")
_local = threading.local()  # a stemmer is not thread-safe


def fold(text: str) -> str:
    """The same for every case, accent and Unicode form."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())).translate(
        _PLAIN
    )


def words(text: str) -> list[str]:
    """Folded, and not stemmed."""
    return _TOKEN.findall(fold(text))


def stems(folded: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 50_000)
    stemmed: list[str] = _local.stemmer.stemWords(folded)
    return stemmed


def tokens(text: str) -> list[str]:
    return stems(words(text))


def term_of(written: str) -> str:
    return " ".join(tokens(written))


def squeezed(code: str) -> str:
    """A code as it is the same however its separators are typed."""
    return _SEPARATORS.sub("", code)


def codes(text: str) -> list[str]:
    """Whatever could be a part number, squeezed: each word with a digit, and each run of such words."""
    found: list[str] = []
    for run in _CODE_RUN.findall(fold(text)):
        own = [squeezed(word) for word in run.split(" ")]
        found += own if len(own) == 1 else [*own, "".join(own), *([own[0] + own[1]] if own[2:] else ())]
    return [code for code in dict.fromkeys(found) if SHORTEST_CODE <= len(code) <= _LONGEST_CODE and not code.isalpha()]
