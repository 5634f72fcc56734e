"""The `Encoder` seam."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from crossfind.content import Floats, Item, unit
from crossfind.errors import UnavailableError
from crossfind.settings import DETAILS


class Role(StrEnum):
    QUERY = "query"
    CANDIDATE = "candidate"


class Encoder(ABC):
    """Turns items, each some ordered parts, into unit vectors of one space. Safe to call from several threads."""

    revision: str
    width: int
    batch_size: int = 8  # how many items a caller should gather before it is worth a call

    def encode(
        self, items: Sequence[Item], role: Role, instruction: str | None = None, detail: int = DETAILS[0]
    ) -> Floats:
        """One row for each item. `detail` is the most vision tokens that a picture or frame may take."""
        if not items:
            return np.empty((0, self.width), np.float32)
        vectors = self._embed(items, role, instruction, detail)
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise UnavailableError(
                "the model returned a vector that is zero or not finite; try CROSSFIND_PRECISION=float32"
            )
        return unit(vectors)

    @abstractmethod
    def _embed(self, items: Sequence[Item], role: Role, instruction: str | None, detail: int) -> Floats: ...
