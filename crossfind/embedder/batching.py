"""Let calls that arrive together share a batch, without ever waiting for company."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from crossfind.model.content import Floats, Item

K = TypeVar("K", bound=Hashable)


class Batcher(Generic[K]):
    """Whoever gets the encoder also encodes what has queued up meanwhile with the same setting."""

    def __init__(self, encode: Callable[[K, Sequence[Item]], Floats]) -> None:
        self._encode = encode
        self._waiting: dict[K, list[tuple[Sequence[Item], Future[Floats]]]] = {}
        self._queueing, self._encoding = threading.Lock(), threading.Lock()

    def encode(self, setting: K, items: Sequence[Item]) -> Floats:
        result: Future[Floats] = Future()
        with self._queueing:
            self._waiting.setdefault(setting, []).append((items, result))
        with self._encoding:
            if not result.done():
                with self._queueing:
                    batch = self._waiting.pop(setting)
                self._serve(setting, batch)
        return result.result()

    def _serve(self, setting: K, batch: list[tuple[Sequence[Item], Future[Floats]]]) -> None:
        try:
            vectors = self._encode(setting, [item for items, _ in batch for item in items])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            for entry in batch if batch[1:] else ():  # one caller's bad input must not fail the others
                self._serve(setting, [entry])
            return
        for items, result in batch:
            result.set_result(vectors[: len(items)])
            vectors = vectors[len(items) :]
