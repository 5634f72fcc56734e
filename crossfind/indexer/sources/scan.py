"""Walk a root, and record what is new, changed or gone. Nothing is read but names, sizes and times."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crossfind.catalog import files, queue
from crossfind.catalog.database import Catalog
from crossfind.catalog.files import UPLOADS, Root, Stamp
from crossfind.media.formats import MEDIA_SUFFIXES
from crossfind.media.pieces import decode
from crossfind.settings import Settings

IGNORE_FILE = ".crossfindignore"
SETTLE_SECONDS = 1.5

_LEFT_OUT = frozenset(
    name.encode()
    for name in (
        *("node_modules", "bower_components", "site-packages", "__pycache__", "__MACOSX", "CVS", "@eaDir", "#recycle"),
        *("$RECYCLE.BIN", "System Volume Information", "lost+found", "Thumbs.db", "desktop.ini", "Desktop.ini"),
    )
)
_LEFT_OUT_STARTS = (b".", b"~$")  # hidden files, version control, and office lock files
_LEFT_OUT_ENDS = (b".crdownload", b".part", b"~")
_MEDIA = tuple(suffix.encode() for suffix in MEDIA_SUFFIXES)


@dataclass
class Walk:
    found: dict[bytes, Stamp] = field(default_factory=dict)
    unsettled: set[bytes] = field(default_factory=set)  # still being written
    unlisted: list[bytes] = field(default_factory=list)  # folders that could not be read, so nothing in them is known
    is_empty: bool = True


def scan(catalog: Catalog, settings: Settings, root: Root, settle: bool = False) -> bool:
    """Returns whether the scan is complete: with `settle`, files written in the last moments wait for the next."""
    with catalog.lock(f"scan-{root.id}"):
        with catalog.read() as connection:
            roots, stored = files.all_roots(connection, settings.home), files.stamps(connection, root.id)
        if root.id not in roots:  # removed while this waited for the lock
            return True
        seen = walk(root := roots[root.id], settings, settle)
        offline = seen.is_empty and root.name != UPLOADS and (bool(stored) or not root.location.exists())
        unlisted = tuple(folder + b"/" for folder in seen.unlisted)
        changed, gone = {}, []
        if seen.found != stored and not offline:
            changed = dict(seen.found.items() - stored.items())
            gone = [
                name for name in stored.keys() - seen.found.keys() - seen.unsettled if not name.startswith(unlisted)
            ]
        if changed or gone or offline != root.offline:
            first = queue.UPLOADS_ROUND if root.name == UPLOADS else 0
            turns = {
                name: first + (queue.INSPECT_MEDIA_RANK if name.lower().endswith(_MEDIA) else queue.INSPECT_RANK)
                for name in changed
            }
            with catalog.write() as write:
                if root.id in files.all_roots(write.connection, settings.home):
                    files.update_root(write, root.id, offline=offline)
                    files.record_scan(write, root, changed, turns, gone)
    return not seen.unsettled


def walk(root: Root, settings: Settings, settle: bool = False, first_only: bool = False) -> Walk:
    seen, location, top = Walk(), root.location, os.fsencode(root.location)
    if location.is_file():
        return Walk({b"": stamp(location)}, is_empty=False)
    own_data = {os.fsencode(folder.resolve()) for folder in (settings.home, settings.cache)}
    is_ignored = _patterns(root.excluded, settings.home / "ignore", location / IGNORE_FILE)
    found, folders = seen.found, [(top, b"")]
    recent = time.time() - SETTLE_SECONDS if settle else float("inf")
    while folders and not (first_only and found):
        folder, prefix = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            if prefix:  # listed as a file, whose reading then fails with the reason
                seen.unlisted.append(prefix[:-1])
                found[prefix[:-1]] = (0, 0)
            continue
        if prefix and any(entry.name == b"pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            if is_left_out(name := entry.name):
                continue
            relative = prefix + name
            try:
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_ignored and is_ignored(relative + b"/" * is_folder):
                    seen.is_empty = False  # the drive is there, so what is now ignored must go
                    continue
                if is_folder:
                    if entry.path not in own_data:
                        folders.append((entry.path, relative + b"/"))
                    continue
                status = os.stat(entry.path) if entry.is_file() else entry.stat(follow_symlinks=False)
            except OSError:
                continue  # gone since it was listed
            if recent < status.st_ctime < time.time() + SETTLE_SECONDS:
                seen.unsettled.add(relative)
            else:
                found[relative] = status.st_size, status.st_mtime_ns
    seen.is_empty &= not (found or seen.unsettled)
    return seen


def is_left_out(name: bytes) -> bool:
    return name.startswith(_LEFT_OUT_STARTS) or name in _LEFT_OUT or name.endswith(_LEFT_OUT_ENDS)


def stamp(path: Path) -> Stamp:
    """As `walk` records it."""
    status = path.stat() if path.is_file() else path.lstat()
    return status.st_size, status.st_mtime_ns


def _patterns(excluded: frozenset[bytes], *sources: Path) -> Callable[[bytes], bool] | None:
    lines = []
    for source in sources:
        with suppress(OSError):
            lines += decode(source.read_bytes()).splitlines()
    if not lines:
        return (lambda relative: relative.rstrip(b"/") in excluded) if excluded else None
    import pathspec

    spec = pathspec.GitIgnoreSpec.from_lines(lines)
    return lambda relative: relative.rstrip(b"/") in excluded or spec.match_file(os.fsdecode(relative))
