"""The `Encoder` seam."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from crossfind.errors import BadRequestError, UnavailableError
from crossfind.model.content import Floats, Item, Modality, modality_of, unit
from crossfind.settings import DETAILS


class Role(StrEnum):
    QUERY = "query"
    CANDIDATE = "candidate"


@dataclass(frozen=True)
class States:
    """What a tuned head may look at. Not every encoder shows more than its vector."""

    vector: Floats
    layers: Floats | None = None  # the pooled state of each layer but the last, whose own is the vector
    tokens: Floats | None = None  # the last layer's, before pooling


class Encoder(ABC):
    """Turns items, each some ordered parts, into unit vectors of one space. Safe to call from several threads."""

    revision: str
    width: int
    served_model: str | None = None  # where the model's name is known only to another machine
    modalities: frozenset[Modality] = frozenset(Modality)
    has_prefixes: bool = False  # whether the start of a vector was trained to stand for all of it
    batch_size: int = 8  # how many items a caller should gather before it is worth a call

    def encode(
        self, items: Sequence[Item], role: Role, instruction: str | None = None, detail: int = DETAILS[0]
    ) -> Floats:
        """One row for each item. `detail` is the most vision tokens that a picture or frame may take."""
        if not items:
            return np.empty((0, self.width), np.float32)
        if foreign := {modality_of(part) for item in items for part in item} - self.modalities:
            raise BadRequestError(f"the library's model does not take {min(foreign).name.lower()}s")
        vectors = self._embed(items, role, instruction, detail)
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise UnavailableError(
                "the model returned a vector that is zero or not finite; try CROSSFIND_PRECISION=float32"
            )
        return unit(vectors)

    def expect_bulk(self) -> None:  # noqa: B027
        """From now on, throughput matters more than how long one item takes."""

    def rest(self) -> None:  # noqa: B027
        """No picture or sound is coming for a while, so what is quick to load again may be freed."""

    def states(self, items: Sequence[Item], detail: int) -> list[States]:
        """Of pictures and sounds, as candidates."""
        return [States(vector) for vector in self.encode(items, Role.CANDIDATE, detail=detail)]

    @abstractmethod
    def _embed(self, items: Sequence[Item], role: Role, instruction: str | None, detail: int) -> Floats: ...
