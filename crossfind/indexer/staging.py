"""Private folders for work in progress, which do not outlive it even when the process is killed."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PATTERN = ".crossfind-*.partial"
_LOCK = "lock"
_STARTING_SECONDS = 60


@contextmanager
def staging(home: Path, parent: Path) -> Iterator[Path]:
    """A new, empty folder under `parent`, which scans do not enter."""
    folder = parent.absolute() / _PATTERN.replace("*", secrets.token_hex(8))
    note = home / "staging" / folder.name
    with suppress(OSError):  # a backup must not need room in the home; the next one to that folder clears up too
        note.parent.mkdir(exist_ok=True)
        note.write_bytes(os.fsencode(folder))
    try:
        folder.mkdir(mode=0o700)
        with FileLock(folder / _LOCK):
            (folder / "work").mkdir()
            yield folder / "work"
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        note.unlink(missing_ok=True)


def clear_leftovers(home: Path) -> None:
    """Delete what killed processes of this library have left, wherever that is."""
    for note in (home / "staging").glob(_PATTERN):
        with suppress(OSError):
            folder = Path(os.fsdecode(note.read_bytes()))
            _clear(folder)
            if not folder.exists() and folder.parent.exists() and _is_old(note):  # its drive may only be away
                note.unlink()
    for folder in home.glob(_PATTERN):
        _clear(folder)
    for folder in home.glob("tmp*"):  # format 0001 staged its backups in these
        with suppress(OSError):
            names = {path.name.partition("-")[0] for path in folder.iterdir()}
            if "catalog.db" in names and names <= {"catalog.db", "locks", "uploads"}:
                shutil.rmtree(folder)


def clear_beside(target: Path) -> None:
    """Delete what killed backups have left in the folder that `target` is to be written to."""
    for path in target.absolute().parent.glob(".*"):
        _clear(path)
        with suppress(OSError):
            if re.fullmatch(r"\..+\.[0-9a-f]{8}", path.name) and path.is_file():  # as format 0001 named them
                with path.open("rb") as stream:
                    head = stream.read(40)
                if head.startswith(b"PK") and head.endswith(b"catalog.db"):
                    path.unlink()


def _clear(folder: Path) -> None:
    with suppress(OSError):  # filelock's Timeout is one: the folder is in use
        if folder.match(_PATTERN) and folder.is_dir() and ((folder / "work").exists() or _is_old(folder)):
            with FileLock(folder / _LOCK, blocking=False):
                pass
            shutil.rmtree(folder)


def _is_old(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _STARTING_SECONDS
