"""The server's indexer: a process of its own that watches the roots and drains the queue.

Being another process, at low priority, it takes neither the interpreter lock nor a core from a search.
"""

import logging
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from crossfind.catalog import spaces
from crossfind.catalog.database import Catalog
from crossfind.errors import CrossfindError, cause_of
from crossfind.indexer.faults import Faults
from crossfind.indexer.ingest.pipeline import InterruptedIngestError
from crossfind.indexer.ingest.priority import lower_priority
from crossfind.indexer.ingest.stage_health import RUN_FAULT, STOPPED
from crossfind.media.workers import exit_with_parent, python_command

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_HEAD_START_SECONDS = 3
_LONGEST_RETRY_SECONDS = 20
_HOUSEKEEPING_SECONDS = 3_600


class Daemon:
    """Runs `work` in the process, and starts that again if it dies."""

    def __init__(self, work: Callable[[], None], faults: Faults) -> None:
        self._work, self._faults = pickle.dumps(work), faults
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        pause = 0.5
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                cause = self._run_once()
            except OSError as error:
                cause = f"could not start: {cause_of(error)}"
            if cause:
                self._faults.note(RUN_FAULT, "the indexer process keeps stopping", f"the indexer process {cause}")
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS) if time.monotonic() - began < 60 else 1
            self._stopping.wait(pause)

    def _run_once(self) -> str | None:
        """Returns what became of the process, unless it was told to stop."""
        with python_command(f"from {__name__} import main; main()", stdin=subprocess.PIPE) as process:
            assert process.stdin
            with suppress(OSError), process.stdin:
                process.stdin.write(self._work)
            while process.poll() is None and not self._stopping.wait(_POLL_SECONDS):
                pass
            status = process.poll()
            process.kill()  # every commit is whole, so there is nothing to wind down
        if status is None:
            return None
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return f"{how}, and is started again; the server's log may say why"


def main() -> None:
    work = pickle.load(sys.stdin.buffer)
    lower_priority()
    exit_with_parent()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crossfind").setLevel(logging.INFO)
    work()


def keep_ingesting(catalog: Catalog, faults: Faults, ingest: Callable[[], object]) -> None:
    """Never returns. Calls `ingest`, under its lock, whenever the catalog changes, and again after a fault."""
    seen, ran_at, retry_seconds, last_cause = None, 0.0, 1.0, None
    if faults.current(()):  # the ingest may kill this process again, so scans go first, and then new files' words
        time.sleep(_HEAD_START_SECONDS)
    while True:
        try:
            state = spaces.read_state(catalog)
            if not state.paused and (state.counter != seen or time.monotonic() - ran_at > _HOUSEKEEPING_SECONDS):
                with catalog.lock("ingest", wait=False) as held:
                    if held:
                        ingest()
                        seen, ran_at, retry_seconds, last_cause = state.counter, time.monotonic(), 1, None
        except InterruptedIngestError:
            pass
        except Exception as error:
            if not faults.has(cause := cause_of(error)):
                faults.note(RUN_FAULT, STOPPED, cause)
            if cause != last_cause:
                is_ours = isinstance(error, CrossfindError | OSError)
                logger.warning("Ingest stopped, and will try again: %s", cause, exc_info=not is_ours)
            time.sleep(retry_seconds)
            seen, retry_seconds, last_cause = None, min(2 * retry_seconds, _LONGEST_RETRY_SECONDS), cause
        time.sleep(_POLL_SECONDS)
