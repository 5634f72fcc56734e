"""Roots, and the files found under them."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa
from sqlalchemy import Connection

from crossfind.catalog.database import Write, chunks
from crossfind.catalog.tables import files, roots

UPLOADS = "uploads"

Stamp: TypeAlias = tuple[int, int]  # size and mtime in nanoseconds


class FileState(StrEnum):
    NEW = "new"  # not hashed since it appeared or changed
    READ = "read"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Root:
    id: int
    name: str
    location: Path
    offline: bool
    excluded: frozenset[bytes]

    def file(self, relative: bytes) -> Path:
        return self.location / os.fsdecode(relative)


class File(NamedTuple):
    id: int
    root_id: int
    relative: bytes
    path: str
    size: int
    mtime_ns: int
    asset_id: int | None


FILE_COLUMNS = [files.c[name] for name in File._fields]
PRESENT = ~files.c.missing


def shown(name: bytes) -> str:
    return unicodedata.normalize("NFC", name.decode("utf-8", "backslashreplace"))


def under(path: str) -> sa.ColumnElement[bool]:
    """Whole components, and case counts (SQLite's LIKE ignores it)."""
    return (files.c.path == path) | (sa.func.substr(files.c.path, 1, len(path) + 1) == path + "/")


def all_roots(connection: Connection, home: Path) -> dict[int, Root]:
    return {
        row.id: Root(
            row.id,
            row.name,
            Path(os.fsdecode(row.location)) if row.location else home / UPLOADS,
            row.offline,
            frozenset(filter(None, row.excluded.split(b"\0"))),
        )
        for row in connection.execute(sa.select(roots).order_by(roots.c.id))
    }


def add_root(write: Write, location: Path | None) -> int:
    """Add a folder under its own name, made unique. None adds the uploads folder."""
    name = UPLOADS
    if location:
        taken = {UPLOADS, *write.connection.scalars(sa.select(roots.c.name))}
        name = base = shown(os.fsencode(location.name)) or "root"
        for number in range(2, len(taken) + 2):
            name = f"{base}-{number}" if name in taken else name
    row = {
        "id": (root_id := write.new_id()),
        "name": name,
        "location": os.fsencode(location or ""),
        "offline": False,
        "excluded": b"",
    }
    write.insert(roots, [row])
    return root_id


def update_root(write: Write, root_id: int, **values: object) -> None:
    write.execute(roots.update().where(roots.c.id == root_id).values(**values))


def exclude(write: Write, root_id: int, relatives: Iterable[bytes]) -> None:
    update_root(write, root_id, excluded=b"\0".join(sorted(relatives)))


def stamps(connection: Connection, root_id: int) -> dict[bytes, Stamp]:
    """The root's present files, as they were last seen."""
    query = sa.select(files.c.relative, files.c.size, files.c.mtime_ns).where(files.c.root_id == root_id, PRESENT)
    return {relative: (size, mtime) for relative, size, mtime in connection.execute(query).all()}


def record_scan(
    write: Write, root: Root, changed: Mapping[bytes, Stamp], turns: Mapping[bytes, int], gone: Collection[bytes]
) -> None:
    """Queue new and changed files, show those that are back, and hide those that are gone."""
    known = {}
    for chunk in chunks([*changed, *gone]):
        rows = write.execute(sa.select(*FILE_COLUMNS).where(files.c.root_id == root.id, files.c.relative.in_(chunk)))
        known.update({row.relative: File(*row) for row in rows})
    new, edited, back = [], [], []
    for relative, (size, mtime) in sorted(changed.items()):
        values = {
            "size": size,
            "mtime_ns": mtime,
            "state": FileState.NEW,
            "reason": None,
            "missing": False,
            "turn": turns[relative],
        }
        if not (file := known.get(relative)):
            path = f"{root.name}/{shown(relative)}" if relative else root.name
            new.append(values | {"id": write.new_id(), "root_id": root.id, "relative": relative, "path": path})
        elif (file.size, file.mtime_ns) != (size, mtime):
            edited.append(values | {"file": file.id})
        else:
            back.append({"file": file.id, "missing": False})
    write.insert(files, new)
    for rows_to_update in (
        edited,
        back,
        [{"file": known[relative].id, "missing": True} for relative in gone if relative in known],
    ):
        update_files(write, rows_to_update)
    write.touch_assets(file.asset_id for file in known.values())
    write.set(links_stale=True)


def update_files(write: Write, rows: list[dict[str, Any]]) -> None:
    """Each row holds a file's id as "file", and the same columns to set."""
    if rows:
        write.execute(files.update().where(files.c.id == sa.bindparam("file")), rows)


def refuse(write: Write, file: File, state: FileState, reason: str) -> None:
    """The file's present content is not searchable, so what it held before must not be shown either."""
    update_files(write, [{"file": file.id, "state": state, "reason": reason, "asset_id": None}])
    write.touch_assets([file.asset_id])


def unchanged(connection: Connection, candidates: Iterable[File]) -> set[int]:
    """The ids of those whose rows no other process has altered or removed."""
    wanted = set(candidates)
    rows = connection.execute(sa.select(*FILE_COLUMNS).where(files.c.id.in_([file.id for file in wanted])))
    return {row.id for row in rows if File(*row) in wanted}


def get(connection: Connection, file_id: int) -> File | None:
    row = connection.execute(sa.select(*FILE_COLUMNS).where(files.c.id == file_id, PRESENT)).first()
    return File(*row) if row else None


def folders(connection: Connection) -> list[str]:
    found: set[str] = set()
    for path in connection.scalars(sa.select(files.c.path).where(PRESENT, files.c.asset_id.is_not(None))):
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return sorted(found)
