"""Run several reading jobs ahead of the encoder, and hand over their output in order, in bounded memory."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Job: TypeAlias = Callable[[], Generator[Any, None, None]]

DONE = object()
WAITING = object()  # nothing came for a while; a chance to see to other things


def read_ahead(jobs: Iterable[tuple[T, Job]], width: int, depth: int) -> Generator[tuple[T, Any], None, None]:
    """Yield (key, value) for each value of each job, and then (key, DONE), or (key, the exception that ended it)."""
    abandoned = threading.Event()
    slots = threading.Semaphore(width)

    def put(outbox: queue.Queue[Any], value: object) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                outbox.put(value, timeout=0.1)
                return True
        return False

    def run(job: Job, outbox: queue.Queue[Any]) -> None:
        try:
            with closing(job()) as values:
                outcome = DONE if all(put(outbox, value) for value in values) else None
        except Exception as error:
            outcome = error
        slots.release()
        put(outbox, outcome)

    waiting, started = deque(jobs), deque[tuple[T, queue.Queue[Any]]]()
    try:
        while waiting or started:
            while waiting and len(started) < 4 * width and slots.acquire(blocking=False):
                key, job = waiting.popleft()
                started.append((key, queue.Queue(depth)))
                threading.Thread(target=run, args=(job, started[-1][1]), daemon=True).start()
            key, outbox = started[0]
            try:
                value = outbox.get(timeout=0.5)
            except queue.Empty:
                value = WAITING
            if value is DONE or isinstance(value, Exception):
                started.popleft()
            yield key, value
    finally:
        abandoned.set()
