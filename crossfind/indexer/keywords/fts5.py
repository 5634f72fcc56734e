"""The keyword index: SQLite FTS5 in a file of its own, so that it serves any catalog and can always be rebuilt.

A term is one or more tokens with spaces between, matched as a phrase. Tokens are letters and digits, so no term
can be FTS5 syntax.
"""

import hashlib
import itertools
import json
import math
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from crossfind.catalog.database import Catalog, is_damage
from crossfind.catalog.reading import Segment, tags_of
from crossfind.catalog.spaces import Cursor
from crossfind.errors import StorageError
from crossfind.indexer.follow import follow
from crossfind.indexer.keywords.analyzer import fold, tokens
from crossfind.model.content import Ids
from crossfind.model.filter import Filter

T = TypeVar("T")

_POSTINGS = 2_000  # ranked for one query at most, which keeps its time the same in any size of library
_SCHEMA = """
PRAGMA journal_mode=WAL;
BEGIN IMMEDIATE;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(body, tags, tokenize='ascii');
CREATE TABLE IF NOT EXISTS facts (id INTEGER PRIMARY KEY, asset INTEGER, modified INTEGER);
CREATE TABLE IF NOT EXISTS state AS SELECT NULL AS number, NULL AS token, 0 AS size;
COMMIT;
"""
_MACHINE_NAME = re.compile(
    r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}\b"
)  # hashes would split into many short, false tokens


class Lookup(NamedTuple):
    terms: tuple[str, ...]
    needs_all: bool  # then the newest come first, which needs no pass over every match


def lookups(frequencies: Mapping[str, int], phrases: Iterable[str]) -> list[Lookup]:
    """Where to find candidates: the best holders of the rarer terms, and holders of every term and of each phrase."""
    present = sorted((term for term, frequency in frequencies.items() if frequency), key=frequencies.__getitem__)
    totals = itertools.accumulate(frequencies[term] for term in present)
    rare = [term for term, total in zip(present, totals, strict=True) if total <= _POSTINGS]
    wanted = [Lookup(tuple(rare), False), Lookup(tuple(present) if rare != present else (), True)]
    return [lookup for lookup in (*wanted, *(Lookup((phrase,), True) for phrase in phrases)) if lookup.terms]


class KeywordIndex:
    def __init__(self, catalog: Catalog, path: Path) -> None:
        self._catalog, self._path = catalog, path
        self._idle: list[tuple[int, sqlite3.Connection]] = []
        self._common: dict[str, tuple[int, int]] = {}  # term: the index's size when it was counted, and the count

    def cursor(self) -> Cursor | None:
        return self._use(_cursor)

    def sync(self) -> None:
        self._use(self._sync)

    def scrub(self) -> None:
        """FTS5 only marks a deletion. Merging its segments, with secure_delete on, drops the words for good."""
        self.sync()
        self._use(
            lambda db: db.executescript("INSERT INTO words(words) VALUES ('optimize'); PRAGMA wal_checkpoint(TRUNCATE)")
        )

    def frequencies(self, terms: Iterable[str]) -> tuple[dict[str, int], int]:
        """How many segments hold each term, and how many there are."""

        def count(db: sqlite3.Connection) -> tuple[dict[str, int], int]:
            (size,) = db.execute("SELECT size FROM state").fetchone()
            return {term: self._frequency(db, term, size) for term in terms}, size

        return self._use(count)

    def search(self, lookup: Lookup, scope: Filter, count: int) -> list[tuple[int, int]]:
        """The segment and asset ids of the best."""
        return self._use(lambda db: _matching(db, lookup, scope, count))

    def bodies(self, segment_ids: Iterable[int]) -> dict[int, str]:
        """Each segment's tokens, with a space on both sides of each."""
        query = "SELECT id, ' ' || c0 || ' ' FROM words_content WHERE id IN (SELECT value FROM json_each(?))"
        ids = json.dumps(list(segment_ids))
        return self._use(lambda db: dict(db.execute(query, [ids])))

    def records_with(self, fields: Mapping[str, str]) -> frozenset[int]:
        match = " AND ".join(f"tags:{_tag(_field_tag(name, value))}" for name, value in fields.items())
        return self._use(
            lambda db: frozenset(id_ for (id_,) in db.execute("SELECT rowid FROM words WHERE words MATCH ?", [match]))
        )

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _frequency(self, db: sqlite3.Connection, term: str, size: int) -> int:
        counted_at, count = self._common.get(term, (0, 0))
        if not math.isclose(counted_at, size, rel_tol=0.05):
            (count,) = db.execute(
                "SELECT count(*) FROM words WHERE words MATCH ?", [f"body:{_quoted(term)}"]
            ).fetchone()
            if count > _POSTINGS:  # slow to count, and its weight barely moves
                self._common[term] = size, count
        return count

    def _sync(self, db: sqlite3.Connection) -> None:
        def apply(touched: Ids, segments: list[Segment], cursor: Cursor) -> None:
            ids = [json.dumps(touched.tolist())]
            gone = db.execute(
                "DELETE FROM facts WHERE id IN (SELECT value FROM json_each(?)) RETURNING id", ids
            ).fetchall()
            db.executemany("DELETE FROM words WHERE rowid = ?", gone)
            db.execute(
                "UPDATE state SET number = ?, token = ?, size = size + ?", [*cursor, _insert(db, segments) - len(gone)]
            )

        def rebuild(batches: Iterable[list[Segment]], cursor: Cursor) -> None:
            db.execute("DELETE FROM words")
            db.execute("DELETE FROM facts")
            db.execute(
                "UPDATE state SET number = ?, token = ?, size = ?",
                [*cursor, sum(_insert(db, batch) for batch in batches)],
            )

        db.execute("BEGIN IMMEDIATE")
        with db:
            cursor = _cursor(db)
            with self._catalog.read() as connection:
                follow(connection, cursor, None, apply, rebuild)

    def _use(self, work: Callable[[sqlite3.Connection], T], repaired: bool = False) -> T:
        try:
            with self._connection() as db:
                return work(db)
        except sqlite3.DatabaseError as error:
            if repaired or not is_damage(error):
                raise StorageError(f"the keyword index at {self._path} failed: {error}") from error
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        self._use(self._sync, repaired=True)
        return self._use(work, repaired=True)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        inode, db = 0, None
        with suppress(IndexError, FileNotFoundError):
            inode, db = self._idle.pop()
            inode *= inode == self._path.stat().st_ino
        try:
            if db is None or not inode or not self._path.exists():  # deleted, or replaced by another process
                if db:
                    db.close()
                db = sqlite3.connect(self._path, timeout=600, isolation_level=None, check_same_thread=False)
                db.executescript(
                    "PRAGMA secure_delete=ON; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=67108864"
                )
                if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone():
                    with self._catalog.lock("keywords"):
                        db.executescript(_SCHEMA)
                inode = self._path.stat().st_ino
            yield db
        except BaseException:
            if db:
                db.close()
            raise
        self._idle.append((inode, db))


def _cursor(db: sqlite3.Connection) -> Cursor | None:
    number, token = db.execute("SELECT number, token FROM state").fetchone()
    return Cursor(number, token) if token else None


def _insert(db: sqlite3.Connection, segments: list[Segment]) -> int:
    words, facts, tags = [], [], {}
    for segment in segments:
        text = _MACHINE_NAME.sub("", fold(segment.words)) if segment.modality is None else segment.words
        if body := " ".join(tokens(text)):
            if segment.asset_id not in tags:
                tags[segment.asset_id] = " ".join(map(_tag, (*tags_of(segment.locations), f"asset:{segment.asset_id}")))
            cells = (_tag(_field_tag(name, value)) for name, value in (segment.fields or {}).items())
            words.append((segment.id, body, " ".join([tags[segment.asset_id], *cells])))
            facts.append((segment.id, segment.asset_id, segment.locations[0].modified))
    db.executemany("INSERT INTO words (rowid, body, tags) VALUES (?, ?, ?)", sorted(words))
    db.executemany("INSERT INTO facts VALUES (?, ?, ?)", facts)
    return len(words)


def _matching(db: sqlite3.Connection, lookup: Lookup, scope: Filter, count: int) -> list[tuple[int, int]]:
    match = (" AND " if lookup.needs_all else " OR ").join(map(_quoted, lookup.terms))
    order = "words.rowid DESC" if lookup.needs_all else "bm25(words, 1, 0), words.rowid"
    choices = [*scope.tags, *([] if scope.assets is None else [{f"asset:{asset}" for asset in scope.assets}])]
    if not all(choices):
        return []
    clauses = ["words MATCH ?"]
    values: list[object] = [
        " AND ".join([f"body:({match})", *(f"tags:({' OR '.join(map(_tag, tags))})" for tags in choices)])
    ]
    lists = {
        "+id IN": scope.segments,
        "+id NOT IN": scope.without_segments or None,
        "asset NOT IN": scope.without_assets or None,
    }
    for test, ids in lists.items():
        if ids is not None:
            clauses.append(f"{test} (SELECT value FROM json_each(?))")
            values.append(json.dumps(list(ids)))
    if scope.modified:
        clauses.append("modified >= ? AND modified < ?")
        values += scope.modified
    tables = "words CROSS JOIN facts ON id = words.rowid"
    return db.execute(
        f"SELECT id, asset FROM {tables} WHERE {' AND '.join(clauses)} ORDER BY {order} LIMIT {count}", values
    ).fetchall()


def _quoted(term: str) -> str:
    return f'"{term}"'


def _field_tag(name: str, value: str) -> str:
    return f"field:{fold(name).strip()}\0{fold(value).strip()}"


@lru_cache(4_096)
def _tag(tag: str) -> str:
    """One token, which no word can be: words are all letters or all digits."""
    return "t0" + hashlib.blake2b(tag.encode("utf-8", "replace"), digest_size=8).hexdigest()
