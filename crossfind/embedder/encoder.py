"""The `Encoder` seam."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from crossfind.errors import BadRequestError, CrossfindError, EncodingError, cause_of
from crossfind.model.content import Floats, Item, Modality, modality_of, unit
from crossfind.model.detail import DETAILS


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
        try:
            vectors = self._embed(items, role, instruction, detail)
        except CrossfindError:
            raise
        except Exception as error:  # runtimes raise anything at all
            raise EncodingError(f"the model failed: {cause_of(error)}") from error
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise EncodingError(
                "the model returned a vector that is zero or not finite; try CROSSFIND_PRECISION=float32"
            )
        return unit(vectors)

    def shortened(self, text: str, tokens: int) -> str:
        """The start and the end of a text, in at most about that many tokens."""
        spans = self.token_spans(text)
        if len(spans) <= tokens:
            return text
        return f"{text[: spans[tokens // 2][0]]} … {text[spans[-(tokens // 2) - 1][1] :]}"

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        """Where each token is. With no tokenizer at hand, a guess that errs towards too many."""
        return [found.span() for found in re.finditer(r"[A-Za-z]{1,4}|\S", text)]

    def expect_bulk(self) -> None:  # noqa: B027
        """From now on, throughput matters more than how long one item takes."""

    def unload_media_towers(self) -> None:  # noqa: B027
        """No picture or sound is coming for a while, so what is quick to load again may be freed."""

    def states(self, items: Sequence[Item], detail: int) -> list[States]:
        """Of pictures and sounds, as candidates."""
        return [States(vector) for vector in self.encode(items, Role.CANDIDATE, detail=detail)]

    @abstractmethod
    def _embed(self, items: Sequence[Item], role: Role, instruction: str | None, detail: int) -> Floats: ...
