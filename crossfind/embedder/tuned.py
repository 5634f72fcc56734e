"""An encoder with a head. A head is stored as safetensors, and the linear one runs without torch."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from crossfind.embedder.encoder import Encoder, Role
from crossfind.model.content import Clip, Floats, Item, Modality, modality_of, unit

NAMES = ("linear", "fusion", "resampler")


def packed(name: str, head: Any, modalities: Iterable[Modality]) -> bytes:
    weights = {key: np.ascontiguousarray(value.numpy()) for key, value in head.state_dict().items()}
    return safetensors.numpy.save(
        weights | {"head": np.array([NAMES.index(name)]), "modalities": np.array(sorted(modalities))}
    )


class StoredHead:
    def __init__(self, data: bytes) -> None:
        self.weights = safetensors.numpy.load(data)
        self.name = NAMES[self.weights.pop("head")[0]]
        self.modalities = frozenset(map(Modality, self.weights.pop("modalities").tolist()))

    def linear(self, vectors: Floats) -> Floats:
        return unit(vectors + vectors @ self.weights["out.weight"].T)


class TunedEncoder(Encoder):
    def __init__(self, frozen: Encoder, head: bytes) -> None:
        self._frozen, self._head = frozen, StoredHead(head)
        self._module: Any = None
        self.revision, self.width, self.modalities, self.batch_size = (
            frozen.revision,
            frozen.width,
            frozen.modalities,
            frozen.batch_size,
        )

    def expect_bulk(self) -> None:
        self._frozen.expect_bulk()

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        return self._frozen.token_spans(text)

    def _embed(self, items: Sequence[Item], role: Role, instruction: str | None, detail: int) -> Floats:
        """The head has seen lone pictures or sounds. Everything else keeps its frozen vector."""
        moved = np.array(
            [
                len(item) == 1 and not isinstance(item[0], Clip) and modality_of(item[0]) in self._head.modalities
                for item in items
            ]
        )
        if self._head.name == "linear":
            vectors = self._frozen.encode(items, role, instruction, detail)
            vectors[moved] = self._head.linear(vectors[moved])
            return vectors
        vectors = np.empty((len(items), self.width), np.float32)
        vectors[~moved] = self._frozen.encode(
            [items[row] for row in np.flatnonzero(~moved).tolist()], role, instruction, detail
        )
        for row in np.flatnonzero(moved).tolist():
            vectors[row] = self._from_states(items[row], detail)
        return vectors

    def _from_states(self, item: Item, detail: int) -> Floats:
        import torch

        from crossfind.embedder.heads import HEADS, Batch

        batch = Batch.of(modality_of(item[0]), self._frozen.states([item], detail))
        if self._module is None:
            module = HEADS[self._head.name](batch)
            module.load_state_dict({key: torch.tensor(value) for key, value in self._head.weights.items()})
            self._module = module.eval().requires_grad_(False)
        return np.asarray(self._module(batch)[0][0].numpy(), np.float32)
