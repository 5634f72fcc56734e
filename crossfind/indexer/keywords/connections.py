"""A pool of connections to a SQLite file that holds only derived data, and so is started afresh when it is no good."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossfind.catalog.database import Catalog


class Connections:
    def __init__(self, catalog: Catalog, path: Path, tables: dict[str, str], version: int) -> None:
        """`tables` has the statement that makes each table."""
        self._catalog, self.path, self._tables, self._version = catalog, path, tables, version
        self._idle: list[tuple[int, sqlite3.Connection]] = []

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        inode, db = 0, None
        with suppress(IndexError, FileNotFoundError):
            inode, db = self._idle.pop()
            inode *= inode == self.path.stat().st_ino
        try:
            if db is None or not inode or not self.path.exists():  # deleted, or replaced by another process
                if db:
                    db.close()
                db = sqlite3.connect(self.path, timeout=600, isolation_level=None, check_same_thread=False)
                self._prepare(db)
                inode = self.path.stat().st_ino
            yield db
        except BaseException:
            if db:
                db.close()
            raise
        self._idle.append((inode, db))

    def delete(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _prepare(self, db: sqlite3.Connection) -> None:
        def is_current() -> bool:
            return bool(db.execute("PRAGMA user_version").fetchone()[0] == self._version)

        db.executescript("PRAGMA secure_delete=ON; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=67108864")
        if not is_current():
            with self._catalog.lock("keywords"):
                if not is_current():
                    remade = "".join(f"DROP TABLE IF EXISTS {name}; {create};" for name, create in self._tables.items())
                    db.execute("PRAGMA journal_mode=WAL")
                    db.executescript(f"BEGIN IMMEDIATE; {remade} PRAGMA user_version={self._version}; COMMIT")
