"""A query's words as they were typed: its codes, its quoted phrases, and the terms that say something."""

import itertools
import re
from enum import Enum, auto
from importlib import resources
from typing import NamedTuple

from crossfind.indexer.keywords.analyzer import UNSPACED, fold, stems, tokens, words
from crossfind.search.query import codes
from crossfind.search.query.glossary import Glossary

_LONGEST_PHRASE = 48  # tokens

_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
_PAGE = re.compile(r"\b(?:page|pg?\.|seite|pagina) ?((?:[a-z]{1,3}-|\d{1,2}-)?\d{1,4}(?:\.\d)?)(?![-.,/]?\w)")
_RUN = re.compile(rf"[{UNSPACED}]+")
_DECIMAL = re.compile(r"\d+[.,]\d+")
_SAYS_NOTHING = frozenset(
    tokens(
        "a an the this that these those of in on at to for from by with as into about and or but if than is are "
        "was were be been do does did doing has have had it its i me we us you he she they them my our your their "
        "there what which who when where why how can could should would will shall may might must s t any some "
        "much many so just please fix get got need want know tell show find give gives make help way thing go goes"
    )
)


# What people say of a file that they show. It points at the file, and says nothing of its own.
REMARKS = resources.files(__package__).joinpath("remarks.txt").read_text("utf-8").splitlines()
_OF_REMARKS = frozenset(tokens(" ".join(REMARKS)))


class Wording(Enum):
    TYPED = auto()
    REMARK = auto()  # said with a file, and so perhaps only pointing at it
    PRINTED = auto()  # read from a picture, where quotation marks and page numbers ask for nothing


class Term(NamedTuple):
    written: str  # folded
    stemmed: str
    is_word: bool = False  # and so may be misspelt, as a number, a code or a quoted word may not


class Terms:
    def __init__(self, text: str, glossary: Glossary, wording: Wording = Wording.TYPED) -> None:
        folded = fold(text)
        if wording is Wording.PRINTED:
            folded = _PAGE.sub(r"\1", _QUOTED.sub(r" \1 ", folded))
        quoted = [
            written for written in dict.fromkeys(_QUOTED.findall(folded)) if len("".join(tokens(written)).encode()) > 1
        ]
        unquoted = _QUOTED.sub(" ", folded)
        self.page = named[1] if (named := _PAGE.search(unquoted)) else None
        self.is_only_a_page = bool(_PAGE.fullmatch(unquoted.strip()))
        self.phrases = [codes.phrase(written) for written in quoted]
        self.codes = [codes.code(word) for word in dict.fromkeys(codes.CODE.findall(unquoted)) if codes.is_code(word)]
        rest = codes.CODE.sub(lambda word: " " if codes.is_code(word[0]) else word[0], unquoted)
        every = [
            *_terms_of(fold(glossary.spelt_out(rest)), glossary),
            *(term._replace(is_word=False) for written in quoted for term in _terms_of(written, None)),
        ]
        telling = [term for term in every if term.stemmed not in _SAYS_NOTHING]
        self.own_share = 1.0  # "my pump makes this noise" is not all about pumps, as "pump" is
        if wording is Wording.REMARK:
            every = [term for term in telling if term.stemmed not in _OF_REMARKS or not term.is_word]
            self.own_share, telling = (len(every) + len(self.codes)) / max(len(telling) + len(self.codes), 1), every
        self.terms = list({term.stemmed: term for term in (telling if telling or self.codes else every)}.values())
        self.says_nothing = not (telling or self.codes or quoted)
        whole = tokens(folded)
        self.whole = " ".join(whole) if len(self.terms) > 1 and len(whole) <= _LONGEST_PHRASE else None


def _terms_of(folded: str, glossary: Glossary | None) -> list[Term]:
    """Unspaced scripts come in pairs of characters, and what the glossary has as one thing is one term."""
    found = [
        Term("".join(pair), " ".join(pair))
        for run in _RUN.findall(folded)
        for pair in (itertools.pairwise(run) if run[1:] else [run])
    ]
    numbers = [Term(number, " ".join(words(number))) for number in _DECIMAL.findall(folded)]
    written = words(_DECIMAL.sub(" ", _RUN.sub(" ", folded)))
    stemmed, index = stems(written), 0
    while index < len(written):
        sizes = range(min(glossary.longest, len(written) - index), 1, -1) if glossary else ()
        size = next((size for size in sizes if glossary and glossary.knows(" ".join(stemmed[index : index + size]))), 1)
        own = slice(index, index := index + size)
        found.append(Term(" ".join(written[own]), " ".join(stemmed[own]), size == 1 and written[own][0].isalpha()))
    return found + numbers
