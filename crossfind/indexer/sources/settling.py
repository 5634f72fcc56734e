"""Leave a file alone while it is being written, but not for ever."""

import time
from collections.abc import Mapping

from crossfind.model.stamp import Stamp

SETTLE_SECONDS = 1.5
_PATIENCE_SECONDS = 8
# A file that is never still is read once in this much time for its size. That keeps a busy log to a small share
# of the ingest, and no ordinary copy is so slow.
_BYTES_A_SECOND = 100_000


def is_fresh(changed_at: float) -> bool:
    return abs(time.time() - changed_at) < SETTLE_SECONDS


class Settling:
    """Remembers, from one scan of a root to the next, since when each file has been waiting."""

    def __init__(self) -> None:
        self._since: dict[bytes, float] = {}

    def unsettled(self, changed: Mapping[bytes, Stamp]) -> set[bytes]:
        now = time.monotonic()
        fresh = {name: self._since.get(name, now) for name, (_, _, ctime) in changed.items() if is_fresh(ctime / 1e9)}
        self._since = {
            name: since
            for name, since in fresh.items()
            if now - since < max(_PATIENCE_SECONDS, changed[name][0] / _BYTES_A_SECOND)
        }
        return set(self._since)
