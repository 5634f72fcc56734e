"""Run several reading jobs ahead of the encoder, and hand over their output in order, in bounded memory."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

from crossfind.errors import UnreadableError

T = TypeVar("T")

DONE = object()
WAITING = object()  # nothing came for a while; a chance to see to other things


def read_ahead(
    keys: Iterable[T], job: Callable[[T], Generator[Any, None, None]], width: int, depth: int, lead: int = 0
) -> Generator[tuple[T, Any], None, None]:
    """Yield (key, value) for each value of each key's job, then (key, DONE) or (key, why its file cannot be read).

    `width` jobs run at once, each holding up to `depth` values. Short ones may get `lead` jobs ahead.
    """
    abandoned = threading.Event()
    slots = threading.Semaphore(width)

    def put(outbox: queue.Queue[Any], value: object) -> bool:
        while not abandoned.is_set():
            with suppress(queue.Full):
                outbox.put(value, timeout=0.1)
                return True
        return False

    def run(key: T, outbox: queue.Queue[Any]) -> None:
        try:
            with closing(job(key)) as values:
                outcome = DONE if all(put(outbox, value) for value in values) else None
        except Exception as error:
            outcome = error
        slots.release()
        put(outbox, outcome)

    waiting, started = deque(keys), deque[tuple[T, queue.Queue[Any]]]()
    threads = ThreadPoolExecutor(4 * width)
    try:
        while waiting or started:
            while waiting and len(started) < max(4 * width, lead) and slots.acquire(blocking=False):
                key = waiting.popleft()
                started.append((key, queue.Queue(depth)))
                threads.submit(run, *started[-1])
            key, outbox = started[0]
            try:
                value = outbox.get(timeout=0.5)
            except queue.Empty:
                value = WAITING
            if value is DONE or isinstance(value, UnreadableError):
                started.popleft()
            elif isinstance(value, Exception):
                raise value
            yield key, value
    finally:
        abandoned.set()
        threads.shutdown(wait=False)
