"""Shop shorthand, opposites and units. It is applied to queries only, so an edit needs no new ingest."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path

from crossfind.errors import BadRequestError, NotFoundError, TooLargeError
from crossfind.indexer.home import GLOSSARY_FILE
from crossfind.indexer.keywords.analyzer import term_of, tokens
from crossfind.indexer.staging import staging
from crossfind.media.source import decode
from crossfind.model.stamp import Stamp, stamp

MOST_CHARACTERS = 200_000

_SAME, _OPPOSITE, _UNITS = "=", "<>", ":"


class Glossary:
    """The built-in lines, and then the user's. Shorthand that the user explains loses its built-in meaning."""

    def __init__(self, own: str = "") -> None:
        built_in, (added, self.complaints) = _parsed(built_in_text())[0], _parsed(own)
        groups = [members for sign, members in added if sign == _SAME]
        explained = {term_of(member): {*map(term_of, members)} for members in groups for member in members}
        for members in (members for sign, members in built_in if sign == _SAME):
            plain = {term_of(member) for member in members if not _is_short_for(member, _spelt_out(members))}
            groups.insert(0, [each for each in members if explained.get(term_of(each), plain) & plain])
        self._same, self._opposites, self._units = (defaultdict[str, set[str]](set) for _ in range(3))
        self._spelling: dict[str, str] = {}
        for members in groups:
            terms, full = {*map(term_of, members)}, _spelt_out(members)
            self._spelling |= {_key(member): full for member in members if _is_short_for(member, full)}
            for term in terms:
                self._same[term] |= terms
        for sign, (first, *rest) in (*built_in, *added):
            if sign == _UNITS:
                self._units[term_of(first)] |= {*map(term_of, rest)}
            for one, other in [(first, rest[0]), (rest[0], first)] if sign == _OPPOSITE else ():
                self._opposites[term_of(one)] |= self.same_as(term_of(other))
        self.longest = max(term.count(" ") + 1 for term in self._same)
        self._longest_shorthand = max(key.count(" ") + 1 for key in self._spelling)

    def knows(self, term: str) -> bool:
        return term in self._same

    def same_as(self, term: str) -> set[str]:
        return self._same.get(term) or {term}

    def opposites_of(self, term: str) -> set[str]:
        return {other for own in self.same_as(term) for other in self._opposites.get(own, ())}

    def units_of(self, term: str) -> set[str]:
        return {unit for own in self.same_as(term) for unit in self._units.get(own, ())}

    def spelt_out(self, text: str) -> str:
        """The text with its shorthand in full."""
        words, parts, done, index = list(_WORD.finditer(text)), [], 0, 0
        while index < len(words):
            last = index
            for end in range(min(index + self._longest_shorthand, len(words)) - 1, index - 1, -1):
                key = words[index][0].lower() if end == index else _key(text[words[index].start() : words[end].end()])
                if full := self._spelling.get(key) or (
                    len(key) > 3 and key[-1] == "s" and self._spelling.get(key[:-1])
                ):
                    parts += [text[done : words[index].start()], full]
                    done, last = words[end].end(), end
                    break
            index = last + 1
        return "".join([*parts, text[done:]])


class GlossaryFile:
    """The user's lines, in the home. It may be edited by hand at any time."""

    def __init__(self, home: Path) -> None:
        self.path = home / GLOSSARY_FILE
        self._known: tuple[Stamp | None, Glossary] | None = None

    def current(self) -> Glossary:
        now = None
        with suppress(OSError):
            now = stamp(self.path)
        if self._known is None or self._known[0] != now:
            self._known = now, Glossary(self.read()[:MOST_CHARACTERS])
        return self._known[1]

    def read(self) -> str:
        return decode(self.path.read_bytes()) if self.path.exists() else ""

    def write(self, text: str) -> None:
        _check(text)
        self._store(text)

    def add(self, line: str) -> None:
        _check(line)
        self._store("".join(f"{own}\n" for own in [*self.read().splitlines(), line.strip()]))

    def remove(self, member: str) -> int:
        """Take out each line that has this word or phrase, and return how many there were."""
        lines = self.read().splitlines()
        kept = [
            line
            for line in lines
            if not any(term_of(member) in map(term_of, members) for _, members in _parsed(line)[0])
        ]
        if len(kept) == len(lines):
            raise NotFoundError(f"your glossary has no line with {member}")
        self._store("".join(f"{line}\n" for line in kept))
        return len(lines) - len(kept)

    def _store(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise TooLargeError(f"the glossary has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}")
        with staging(self.path.parent, self.path.parent) as folder:
            (folder / GLOSSARY_FILE).write_text(text, "utf-8", "replace")
            (folder / GLOSSARY_FILE).chmod(0o600)
            (folder / GLOSSARY_FILE).replace(self.path)


def _check(text: str) -> None:
    if complaints := _parsed(text[:MOST_CHARACTERS])[1]:
        raise BadRequestError(f"the glossary is unchanged: {complaints[0]}")


_WORD = re.compile(r"\w+(?:[-/.'’·]\w+)*")


@cache
def built_in_text() -> str:
    return resources.files(__package__).joinpath(GLOSSARY_FILE).read_text("utf-8")


def _parsed(text: str) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """Each line's sign and members, and a complaint about each that has none."""
    entries, complaints = [], []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            sign = next((sign for sign in (_OPPOSITE, _SAME, _UNITS) if sign in line), _SAME)
            members = [member.strip() for member in re.split(f"{sign}|[,\t]", line) if tokens(member)]
            if len(members) > 1:
                entries.append((sign, members))
            else:
                complaints.append(f"line {number} is not like `L/H = left hand`: {line[:60]}")
    return entries, complaints


def _spelt_out(members: Iterable[str]) -> str:
    return max(members, key=lambda member: sum(map(str.isalnum, member)), default="")


def _is_short_for(member: str, full: str) -> bool:
    """ "left" is no shorthand for "left hand": it is plain as it stands."""
    return not f"{full.lower()} ".startswith(f"{member.lower()} ")


def _key(member: str) -> str:
    return " ".join(member.lower().split()).rstrip(".")
