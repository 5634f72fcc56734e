"""Why indexing has stopped, or is held up. Faults are small files, since the catalog may be what cannot be written."""

import json
import os
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossfind.indexer import home as home_folder


class Fault(NamedTuple):
    summary: str  # names nothing of the user's, so anybody may see it
    cause: str


def scan_source(root_id: int) -> str:
    return f"scan-{root_id}"


class Faults:
    """At most one fault for each source, such as a stage or a root's scan."""

    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "faults"

    def note(self, source: str, summary: str, cause: str) -> bool:
        """Returns whether this is news."""
        fault = Fault(summary, cause.encode("utf-8", "replace").decode())
        if self._read(self._folder / source) == fault:
            return False
        for _ in range(2):
            try:
                self._write(source, fault)
                break
            except OSError:
                home_folder.release_reserve(self._home)
        return True

    def has(self, cause: str) -> bool:
        return any(fault and fault.cause == cause for fault in map(self._read, self._folder.glob("[!.]*")))

    def clear(self, *patterns: str) -> None:
        for path in (path for pattern in patterns for path in self._folder.glob(pattern)):
            path.unlink(missing_ok=True)

    def current(self, root_ids: Collection[int]) -> list[Fault]:
        """A full disk is looked at now, since it may have kept its own note from being written."""
        found: list[Fault | None] = []
        if home_folder.is_full(self._home):
            found.append(
                Fault("the library's disk is full", f"the library's disk is full: no space left in {self._home}")
            )
        scans = set(map(scan_source, root_ids))
        paths = sorted(self._folder.glob("[!.]*"))
        found += [self._read(path) for path in paths if path.name in scans or not path.name.startswith("scan-")]
        return list(dict.fromkeys(filter(None, found)))

    def _read(self, path: Path) -> Fault | None:
        with suppress(OSError, ValueError, TypeError):
            return Fault(*json.loads(path.read_bytes()))
        return None

    def _write(self, source: str, fault: Fault) -> None:
        self._folder.mkdir(exist_ok=True)
        partial = self._folder / f".{os.getpid()}-{threading.get_ident()}"
        try:
            partial.write_text(json.dumps(fault), "utf-8")
            partial.replace(self._folder / source)
        finally:
            partial.unlink(missing_ok=True)
