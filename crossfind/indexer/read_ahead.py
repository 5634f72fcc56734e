"""Run several reading jobs ahead of the encoder, and hand over their output in order, in bounded memory."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from typing import Any, TypeVar

from crossfind.errors import UnreadableError

T = TypeVar("T")

DONE = object()
WAITING = object()  # nothing came for a while; a chance to see to other things


def read_ahead(
    keys: Iterable[T], job: Callable[[T], Generator[Any, None, None]], width: int, depth: int
) -> Generator[tuple[T, Any], None, None]:
    """Yield (key, value) for each value of each key's job, then (key, DONE) or (key, why its file cannot be read)."""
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
    try:
        while waiting or started:
            while waiting and len(started) < 4 * width and slots.acquire(blocking=False):
                key = waiting.popleft()
                started.append((key, queue.Queue(depth)))
                threading.Thread(target=run, args=started[-1], daemon=True).start()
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
