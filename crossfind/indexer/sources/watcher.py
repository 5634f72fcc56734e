"""Scan each root when it changes, and every so often, since network shares send no events."""

import logging
import os
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress

import watchfiles

from crossfind.catalog.database import Catalog
from crossfind.catalog.roots import Root
from crossfind.errors import cause_of
from crossfind.indexer.faults import Faults, scan_source
from crossfind.indexer.sources import roots, volumes
from crossfind.indexer.sources.ignore_files import HOME_IGNORE_FILE
from crossfind.indexer.sources.scan import Scanner
from crossfind.indexer.sources.settling import SETTLE_SECONDS, Settling
from crossfind.model.stamp import stamp
from crossfind.settings import Settings

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_POLL_SECONDS = 3  # between scans of a root that cannot be watched or scanned
_IDLE_SHARE = 10  # a large root is polled less often: this many times as long as its scan took


def watch_roots(catalog: Catalog, settings: Settings, scanner: Scanner, faults: Faults) -> None:
    """Never returns. Each root has a thread of its own, so that one share that hangs holds up no other."""
    running: dict[Hashable, threading.Event] = {}
    while True:
        try:
            wanted = _wanted(catalog, settings)
            faults.clear("watcher")
        except Exception as error:
            faults.note("watcher", "folders are not being watched", f"folders are not being watched: {cause_of(error)}")
        else:
            for key in running.keys() - wanted.keys():
                running.pop(key).set()
            for key in wanted.keys() - running.keys():
                watcher = _RootWatcher(wanted[key], settings, scanner, faults)
                running[key] = watcher.stop
                threading.Thread(target=watcher.run, daemon=True).start()
        time.sleep(_TICK_SECONDS)


def _wanted(catalog: Catalog, settings: Settings) -> dict[Hashable, Root]:
    """Each root, by all that calls for a new watch and scan when it changes, and that sends no event."""
    mounts, ignored = volumes.mount_points(), None
    with suppress(OSError):
        ignored = stamp(settings.home / HOME_IGNORE_FILE)
    return {
        (root, ignored, frozenset(mount for mount in mounts if mount.is_relative_to(root.location))): root
        for root in roots.all_roots(catalog)
    }


class _RootWatcher:
    def __init__(self, root: Root, settings: Settings, scanner: Scanner, faults: Faults) -> None:
        self._root, self._settings, self._scanner, self._faults = root, settings, scanner, faults
        self.stop = threading.Event()
        self._settling = None if root.is_uploads else Settling()  # an upload is whole before it can be seen
        self._poll_seconds: float = _POLL_SECONDS

    def run(self) -> None:
        due = 0.0
        for has_changed in self._ticks():
            if has_changed:
                due = min(due, time.monotonic() + SETTLE_SECONDS / 2)
            if time.monotonic() >= due:
                due = self._scan() + time.monotonic()

    def _scan(self) -> float:
        """Returns the seconds until the next."""
        began = time.monotonic()
        try:
            is_complete = self._scanner.scan(self._root, self._settling)
        except Exception as error:
            cause = f"could not scan {self._root.name}: {cause_of(error)}"
            if self._faults.note(scan_source(self._root.id), "a folder cannot be scanned", cause):
                logger.warning("%s", cause)
            return self._poll_seconds
        finally:
            self._poll_seconds = max(_POLL_SECONDS, _IDLE_SHARE * (time.monotonic() - began))
        if not is_complete:
            return SETTLE_SECONDS / 2
        return self._poll_seconds if self._root.offline else self._settings.rescan_seconds

    def _ticks(self) -> Iterator[bool]:
        """Twice a second or so, whether anything may have changed. A watch that fails is polled, and tried again."""
        while not self.stop.is_set():
            if not (self._root.is_uploads or self._root.offline):
                try:
                    yield from self._events()
                except Exception as error:  # such as an event whose name is not UTF-8, or too many folders
                    logger.debug("Cannot watch %s for now: %s", self._root.name, error)
                yield True
            until = time.monotonic() + self._poll_seconds
            while time.monotonic() < until and not self.stop.wait(_TICK_SECONDS):
                yield False

    def _events(self) -> Iterator[bool]:
        """Ends when another folder takes the root's place, since a watch stays with the old one."""
        location = self._root.location
        own = [folder.resolve() for folder in (self._settings.home, self._settings.cache)]
        noisy = tuple(os.path.join(folder, "") for folder in own if not location.is_relative_to(folder))
        watched = volumes.volume_at(location)
        changes = watchfiles.watch(
            location,
            watch_filter=lambda _, path: not path.startswith(noisy),
            stop_event=self.stop,
            rust_timeout=int(1_000 * _TICK_SECONDS),
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for number, changed in enumerate(changes):
            yield bool(changed) or not number  # the first covers what changed while the watch was being set up
            if volumes.volume_at(location) != watched:
                return
