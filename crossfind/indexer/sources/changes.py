"""Files on disk as ingest meets them: they change, vanish and point elsewhere while it works."""

import os
from collections import Counter
from pathlib import Path

from crossfind.catalog import files, queue
from crossfind.catalog.database import Write
from crossfind.catalog.files import File, FileState, Root
from crossfind.errors import UnreadableError, UnsupportedError
from crossfind.indexer.sources import scan
from crossfind.settings import Settings

_ATTEMPTS = 3


def checked_path(root: Root, file: File) -> Path:
    """The file's path, if it is an ordinary file inside its root."""
    path = root.file(file.relative)
    try:
        inside = os.path.join(os.path.realpath(root.location), "")
        if not os.path.join(os.path.realpath(path), "").startswith(inside):
            raise UnsupportedError("a symbolic link that leaves the folder is not followed")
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

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._edits: Counter[int] = Counter()

    def noticed(self, write: Write, root: Root, file: File) -> bool:
        """If True, what was just read from the file, or went wrong with it, says nothing about its asset."""
        path = root.file(file.relative)
        try:
            now = scan.stamp(path)
        except PermissionError:
            return False
        except OSError:
            now = None
        if now == (file.size, file.mtime_ns) or (now and not file.mtime_ns and path.is_dir()):
            return False
        if now is None and root.name != files.UPLOADS and scan.walk(root, self._settings, first_only=True).is_empty:
            files.update_root(write, root.id, offline=True)
        elif now is None:
            files.record_scan(write, root, {}, {}, [file.relative])
        else:
            self._edits[file.id] += 1
            files.record_scan(write, root, {file.relative: now}, {file.relative: queue.INSPECT_MEDIA_RANK}, [])
            if self._edits[file.id] >= _ATTEMPTS:
                files.refuse(write, file, FileState.FAILED, "it kept changing while it was read")
        return True
