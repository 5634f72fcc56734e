"""Which stages can run. One whose model is at fault steps aside, so that the others go on."""

import time

from crossfind.errors import CrossfindError
from crossfind.indexer.faults import Faults
from crossfind.model.stage import STAGE_NAMES, Stage

STOPPED = "indexing has stopped"
RUN_FAULT = "ingest"  # the source of a fault that is no one stage's
_RETRY_SECONDS = 60


class StageHealth:
    def __init__(self, stages: list[Stage], faults: Faults) -> None:
        self._stages, self._faults = stages, faults
        self._failed: dict[Stage, tuple[float, CrossfindError]] = {}

    @property
    def runnable(self) -> list[Stage]:
        return [stage for stage in self._stages if stage not in self._failed]

    @property
    def has_failed(self) -> bool:
        return bool(self._failed)

    def failed(self, stage: Stage, error: CrossfindError) -> None:
        self._failed[stage] = time.monotonic(), error
        self._faults.note(_source(stage), f"indexing of {STAGE_NAMES[stage]} has stopped", str(error))

    def advanced(self, stage: Stage) -> None:
        """A fault is cleared only by progress, so that it stays in view while the work is tried again and again."""
        if stage is not Stage.WORDS:  # words go first, and so get done even by a run that is about to crash
            self._faults.clear(RUN_FAULT)
        self._faults.clear(_source(stage))
        self._failed = {
            own: entry for own, entry in self._failed.items() if time.monotonic() - entry[0] < _RETRY_SECONDS
        }

    def check(self) -> None:
        """At the end of a run, raise the first fault that still stands."""
        self._faults.clear(RUN_FAULT, *(_source(stage) for stage in Stage if stage not in self._failed))
        for _, error in self._failed.values():
            raise error


def _source(stage: Stage) -> str:
    return f"stage-{stage.name.lower()}"
