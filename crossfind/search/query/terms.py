"""A query's words as keywords: its terms, what in it must match literally, and where they are in a text."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from crossfind.indexer.keywords.analyzer import UNSPACED, fold, tokens

_LONGEST_PHRASE = 48  # tokens

_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
_CODE = re.compile(r"[a-z0-9]+(?:[-_./:][a-z0-9]+)*")
# Amounts, ordinals, times and the like have digits, but name no one thing.
_QUANTITY = re.compile(r"\d{1,4}|\d+[.:/]\d+|\d{1,3}(\.\d+)?[a-z]{1,3}|\d{1,3}-[a-z]{3,}|\d{1,4}-\d{1,4}")
_RUN = re.compile(rf"[{UNSPACED}]+")
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+")
_FUNCTION_WORDS = frozenset(
    tokens(
        "a an the this that these those of in on at to for from by with as into about and or but if than is are "
        "was were be been do does did has have had it its i we you he she they my our your their there what which "
        "who when where why how can could should would will s t"
    )
)


_word_tokens = lru_cache(50_000)(tokens)


@dataclass(frozen=True)
class Literal:
    written: str
    term: str
    pattern: re.Pattern[str]  # on folded text


class Terms:
    def __init__(self, text: str) -> None:
        folded = fold(text)
        unquoted = _QUOTED.sub(" ", folded)
        codes = [word for word in _CODE.findall(unquoted) if _is_code(word)]
        self.literals = [
            _literal(written)
            for written in dict.fromkeys([*_QUOTED.findall(folded), *codes])
            if len("".join(tokens(written)).encode()) > 1
        ]
        self.only_codes = bool(codes) and not tokens(
            _CODE.sub(lambda word: " " if word[0] in codes else word[0], folded)
        )
        words = tokens(_CODE.sub(lambda word: " " if word[0] in codes else word[0], _RUN.sub(" ", folded)))
        pairs = [
            " ".join(pair) for run in _RUN.findall(folded) for pair in (itertools.pairwise(run) if run[1:] else [run])
        ]
        telling = [
            *(" ".join(tokens(code)) for code in codes),
            *pairs,
            *(word for word in words if word not in _FUNCTION_WORDS),
        ]
        self.terms = list(dict.fromkeys(telling or words))
        whole = tokens(folded)
        self.phrase = " ".join(whole) if len(self.terms) > 1 and 2 < len(whole) <= _LONGEST_PHRASE else None

    def keep_telling(self, frequencies: Mapping[str, int], most_terms: int, most_literals: int) -> None:
        """Of a long text, keep the rarest terms and literals that the library has, wherever in the text they are."""

        def rarity(term: str) -> float:
            return frequencies[term] or math.inf

        if len(self.terms) > most_terms:
            # As many again that it lacks, so that a stray word or two in a log make no strong hit.
            self.terms = sorted(self.terms, key=rarity)[
                : min(2 * sum(map(bool, map(frequencies.get, self.terms))), most_terms)
            ]
        if len(self.literals) > most_literals:
            self.literals = sorted(self.literals, key=lambda literal: rarity(literal.term))[:most_literals]

    @cached_property
    def _marked(self) -> list[list[str]]:
        return [term.split() for term in (*self.terms, *(literal.term for literal in self.literals))]

    @cached_property
    def _likely(self) -> re.Pattern[str] | None:
        starts = "|".join(term[0][: max(1, len(term[0]) - 2)] for term in self._marked)  # stemming changes only the end
        return re.compile(rf"(?i)\b(?:{starts})\w*") if all(len(term) == 1 for term in self._marked) else None

    def highlights(self, text: str) -> list[tuple[int, int]]:
        """The spans of `text` that hold a term, in order."""
        spans: list[tuple[int, int]] = []
        # In plain text a single word is found by its opening letters, which spares tokenising all the others.
        words = (self._likely if self._likely and text.isascii() else _WORD).finditer(text)
        placed = [(token, word) for word in words for token in _word_tokens(word[0])]
        sequence, openings = [token for token, _ in placed], {term[0] for term in self._marked}
        for index in [index for index, token in enumerate(sequence) if token in openings]:
            ends = (index + len(term) for term in self._marked if sequence[index : index + len(term)] == term)
            spans += [(placed[index][1].start(), placed[end - 1][1].end()) for end in ends]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            merged.append(
                (merged[-1][0], max(end, merged.pop()[1])) if merged and start <= merged[-1][1] else (start, end)
            )
        return merged


def _is_code(word: str) -> bool:
    return len(word) > 2 and any(map(str.isdigit, word)) and not _QUANTITY.fullmatch(word)


def _literal(written: str) -> Literal:
    """Any separators may stand between its letters and digits, but it may not be part of a longer word or number."""
    runs = re.findall(rf"\d+|[{UNSPACED}]|[^\W\d_{UNSPACED}]+", written) or [written]
    pattern = re.escape(runs[0])
    for before, run in itertools.pairwise(runs):
        pattern += (r"[\W_]+" if before.isdigit() and run.isdigit() else r"[\W_]*") + re.escape(run)
    joined = rf"[^\W_{UNSPACED}]"
    opening = "" if _RUN.match(runs[0]) else rf"(?<!{joined})"
    closing = "" if _RUN.match(runs[-1]) else rf"(?!{joined}|[.]\d)"
    return Literal(written.strip(), " ".join(tokens(written)), re.compile(opening + pattern + closing))
