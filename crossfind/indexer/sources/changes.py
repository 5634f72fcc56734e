"""Files on disk as ingest meets them: they change, vanish and point elsewhere while it works."""

import os
from collections import Counter
from pathlib import Path

from crossfind.catalog import files
from crossfind.catalog.database import Write
from crossfind.catalog.files import File, FileState
from crossfind.catalog.roots import Root
from crossfind.errors import UnreadableError, UnsupportedError
from crossfind.indexer.sources.rules import Rules
from crossfind.indexer.sources.scan import Scanner, first_turn
from crossfind.indexer.sources.settling import Settling
from crossfind.model.stamp import UNREADABLE, stamp

_ATTEMPTS = 3


def checked_path(rules: Rules, file: File) -> Path:
    """The file's path, if it is an ordinary file inside its root, and no link to one that is left out."""
    path = rules.root.file(file.relative)
    try:
        inside, target = os.path.realpath(rules.root.location), os.path.realpath(path)
        if not os.path.join(target, "").startswith(os.path.join(inside, "")):
            raise UnsupportedError("a symbolic link that leaves the folder is not followed")
        if target != str(path) and not rules.keeps_target(file.relative):
            raise UnsupportedError("a symbolic link to something that is left out")
        if path.is_dir():
            if path.is_symlink():
                raise UnsupportedError("a symbolic link to a folder that is indexed under its own name")
            next(path.iterdir(), None)
        if not path.is_file():
            raise UnsupportedError("not an ordinary file")
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}") from error
    return path


class Disturbances:
    """Notices that a file is no longer what was queued, and records what has become of it."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._attempts: Counter[int] = Counter()
        self._to_scan: set[Root] = set()

    def noticed(self, write: Write, root: Root, file: File) -> bool:
        """If True, what was just read from the file, or went wrong with it, says nothing about its asset."""
        try:
            now = stamp(root.file(file.relative))
        except OSError:
            now = None
        if file.stamp in (now, UNREADABLE):
            return False
        if not files.unchanged(write.connection, [file]):
            return True  # a scan has seen to it
        self._attempts[file.id] += 1
        if now:
            files.record_changes(write, root.id, root.name, {file.relative: (now, first_turn(root, file.relative))})
        else:
            self._to_scan.add(root)  # only that can tell whether the file has gone, or its drive
        if self._attempts[file.id] >= _ATTEMPTS:
            files.refuse(write, file, FileState.FAILED, "it kept changing while it was read")
        return True

    def settled(self, file: File) -> None:
        """The file has been read to its end, so its earlier attempts no longer count."""
        self._attempts.pop(file.id, None)

    def follow_up(self) -> None:
        """Call after each commit."""
        while self._to_scan:
            self._scanner.scan(self._to_scan.pop(), Settling())
