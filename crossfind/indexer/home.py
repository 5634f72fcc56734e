"""The library's own folder: kept private, and kept usable when its disk is full."""

import logging
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from crossfind.errors import UnavailableError

logger = logging.getLogger(__name__)

GLOSSARY_FILE = "glossary.txt"

_OWN = "glossary.txt keywords.db* collections uploads demo locks faults staging token ignore reserve".split()
_RESERVE_BYTES = 512 * 1_024  # SQLite needs some room even to read, and so does a note of the fault
_FULL_BYTES = 2 * _RESERVE_BYTES  # so that giving up the reserve does not make the disk look well


def prepare(home: Path) -> None:
    """Make the folder if need be, and close it to other users: it holds the text of private files."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"cannot make the library's folder {home}: {error.strerror}") from error
    if is_full(home):
        release_reserve(home)
    if not home.stat().st_mode & stat.S_ISVTX:  # a folder like /tmp is everybody's, and only our files are closed
        make_private(home)


def make_contents_private(home: Path, catalog_file: Path | None) -> None:
    own = [entry for pattern in _OWN for entry in home.glob(pattern)]
    for entry in own + [Path(f"{catalog_file}{suffix}") for suffix in ("", "-wal", "-shm") if catalog_file]:
        if _is_open_to_others(entry):
            for folder, folders, names in os.walk(entry):
                for path in (Path(folder, name) for name in (*folders, *names)):
                    if not path.is_symlink():
                        make_private(path)
            make_private(entry)  # last, so that a walk that was cut short is done again


def make_private(path: Path) -> None:
    if _is_open_to_others(path):
        try:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o077)
        except FileNotFoundError:
            pass
        except OSError as error:
            logger.warning("Other users can read %s, and that cannot be changed: %s", path, error.strerror)


def is_full(home: Path) -> bool:
    return shutil.disk_usage(home).free < _FULL_BYTES


def keep_reserve(home: Path) -> None:
    """Set a little room aside, while there is plenty."""
    if not (home / "reserve").exists() and shutil.disk_usage(home).free > 2 * _FULL_BYTES:
        try:
            (home / "reserve").write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would be compressed away
        except OSError:
            release_reserve(home)


def release_reserve(home: Path) -> None:
    with suppress(OSError):
        (home / "reserve").unlink()


def _is_open_to_others(path: Path) -> bool:
    try:
        return os.name == "posix" and bool(path.stat().st_mode & 0o077)
    except FileNotFoundError:
        return False
