"""Show an ingest's progress on standard error, whichever process is doing the work."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crossfind.errors import CrossfindError
from crossfind.library import Library

_LOG_SECONDS = 30  # between lines, where there is no terminal to redraw


@contextmanager
def progress_bars(library: Library) -> Iterator[None]:
    done = threading.Event()
    thread = threading.Thread(target=_draw if sys.stderr.isatty() else _log, args=(library, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _readings(library: Library, done: threading.Event, seconds: float) -> Iterator[dict[str, int]]:
    with suppress(CrossfindError):  # the ingest meets the same fault, and reports it
        while not done.wait(seconds):
            yield library.progress().waiting


def _log(library: Library, done: threading.Event) -> None:
    for waiting in _readings(library, done, _LOG_SECONDS):
        print("Waiting: " + ", ".join(f"{name} {count:,}" for name, count in waiting.items()), file=sys.stderr)


def _draw(library: Library, done: threading.Event) -> None:
    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "left",
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, speed_estimate_period=600
    ) as bars:
        before: dict[str, int] = {}
        tasks: dict[str, progress.TaskID] = {}
        for waiting in _readings(library, done, 0.5):
            for name in {**before, **waiting}:
                if name not in tasks:
                    tasks[name] = bars.add_task(name, total=0)
                task, change = bars.tasks[tasks[name]], waiting.get(name, 0) - before.get(name, 0)
                if change:
                    bars.update(task.id, total=(task.total or 0) + max(change, 0), advance=max(-change, 0))
            before = waiting
