"""The server's indexer: a process of its own that watches the roots and drains the queue.

Being another process, at low priority, it takes neither the interpreter lock nor a core from a search.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import watchfiles

from crossfind.catalog import files
from crossfind.catalog.files import UPLOADS, Root
from crossfind.embedder.models import EncoderLoader
from crossfind.errors import CrossfindError
from crossfind.indexer.ingest.executors.local import Crew
from crossfind.indexer.ingest.pipeline import Ingest, InterruptedIngestError
from crossfind.indexer.ingest.priority import lower_priority
from crossfind.indexer.sources import scan
from crossfind.indexer.stores import Stores
from crossfind.media.workers import exit_with_parent, python_command
from crossfind.settings import Settings

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 30  # after a fault of the model, disk or mount


class Indexer:
    """Starts the process, and starts it again if it dies."""

    def __init__(self, settings: Settings, load: EncoderLoader, after_run: Callable[[Stores], None]) -> None:
        self._arguments = pickle.dumps((settings, load, after_run))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            with python_command(f"from {__name__} import main; main()", stdin=subprocess.PIPE) as process:
                assert process.stdin
                with suppress(OSError), process.stdin:
                    process.stdin.write(self._arguments)
                while process.poll() is None and not self._stopping.wait(_POLL_SECONDS):
                    pass
                process.kill()  # every commit is whole, so there is nothing to wind down
            self._stopping.wait(5)


class _Scanner:
    """Scans a root when it changes, and every so often, since network shares send no events."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._due: dict[int, float] = {}
        self._watches: dict[tuple[int, Path], threading.Event] = {}

    def run(self) -> None:
        while True:
            try:
                self._step()
            except (CrossfindError, OSError) as error:
                logger.warning("Could not scan: %s", error)
                time.sleep(_RETRY_SECONDS)
            time.sleep(_POLL_SECONDS)

    def _step(self) -> None:
        settings = self._stores.settings
        with self._stores.catalog.read() as connection:
            roots = files.all_roots(connection, settings.home).values()
        wanted = {(root.id, root.location): root for root in roots if not root.offline and root.name != UPLOADS}
        for key in self._watches.keys() - wanted.keys():
            self._watches.pop(key).set()
        for key in wanted.keys() - self._watches.keys():
            self._watches[key] = threading.Event()
            threading.Thread(target=self._watch, args=(wanted[key], self._watches[key]), daemon=True).start()
        for root in roots:
            if time.monotonic() >= self._due.get(root.id, 0):
                self._due[root.id] = time.monotonic() + (5 if root.offline else settings.rescan_seconds)
                if not scan.scan(self._stores.catalog, settings, root, settle=root.name != UPLOADS):
                    self._soon(root)

    def _watch(self, root: Root, stop: threading.Event) -> None:
        own = (str(self._stores.settings.home), str(self._stores.settings.cache))
        changes = watchfiles.watch(
            root.location,
            watch_filter=lambda _, path: not any(path.startswith(folder + os.sep) for folder in own),
            stop_event=stop,
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            for number, changed in enumerate(changes):
                if changed or not number:  # the first covers what changed while the watch was being set up
                    self._soon(root)
        except (OSError, RuntimeError) as error:
            logger.warning("Cannot watch %s, so it is only rescanned: %s", root.name, error)

    def _soon(self, root: Root) -> None:
        self._due[root.id] = min(self._due.get(root.id, 0), time.monotonic() + scan.SETTLE_SECONDS / 2)


def main() -> None:
    settings, load, after_run = pickle.load(sys.stdin.buffer)
    lower_priority()
    exit_with_parent()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crossfind").setLevel(logging.INFO)
    stores = Stores.open(settings, load)
    threading.Thread(target=_Scanner(stores).run, daemon=True).start()
    seen = None
    while True:
        try:
            if (state := stores.state()).counter != seen and not state.paused:
                with stores.catalog.lock("ingest", wait=False) as held:
                    if held:
                        Ingest(stores, Crew(stores), should_stop=lambda: stores.state().paused).run()
                        after_run(stores)
                        seen = state.counter
        except InterruptedIngestError:
            pass
        except (CrossfindError, OSError) as error:
            logger.warning("Ingest stopped, and will try again: %s", error)
            time.sleep(_RETRY_SECONDS)
        time.sleep(_POLL_SECONDS)
