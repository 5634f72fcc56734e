"""A signal is one thing that a hit may resemble. It says where to look in the index, and scores what is found."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crossfind.catalog import reading
from crossfind.catalog.reading import Segment
from crossfind.model.content import Floats, Modality, unit
from crossfind.search.calibration import SPREAD_ACROSS, SPREAD_WITHIN, Generic, Norm


class Signal(Protocol):
    floor: float  # what `direction` puts under this is too far under chance to be worth scoring

    def direction(self, modality: Modality) -> Floats | None:
        """A vector whose inner product with a segment's is about the score, give or take a constant."""
        ...

    def score(self, vectors: Floats, modality: Modality) -> Floats: ...


class Words:
    """How much better than generic queries do these words match a segment. That does not depend on the library."""

    floor = 1.5

    def __init__(self, vector: Floats, generic: Generic) -> None:
        self._vector, self._generic = vector - generic.mean, generic

    def direction(self, modality: Modality) -> Floats:
        return self._vector / self._generic.spread

    def score(self, vectors: Floats, modality: Modality) -> Floats:
        # Halfway between a segment's own spread, which is a noisy estimate, and the usual one.
        spreads = np.sqrt((vectors @ self._generic.centred.T).std(axis=1) * self._generic.spread)
        return np.asarray(vectors @ self._vector / np.maximum(spreads, 1e-6), np.float32)


@dataclass
class Example:
    """How alike a segment and this content are, once what is usual for their modalities is taken away."""

    vector: Floats
    modality: Modality
    norm: Callable[[Modality], Norm]
    floor: float = -math.inf  # its direction leaves out a constant

    def direction(self, modality: Modality) -> Floats | None:
        own = self.norm(self.modality)
        if modality == self.modality:
            return unit(own.damped(own.damped(self.vector - own.mean))) / SPREAD_WITHIN
        return unit(self.vector - own.mean) / SPREAD_ACROSS

    def score(self, vectors: Floats, modality: Modality) -> Floats:
        own = self.norm(self.modality)
        if modality == self.modality:
            return unit(own.damped(vectors - own.mean)) @ unit(own.damped(self.vector - own.mean)) / SPREAD_WITHIN
        return unit(vectors - self.norm(modality).mean) @ unit(self.vector - own.mean) / SPREAD_ACROSS


def scores(signal: Signal, segments: Sequence[Segment], width: int) -> Floats:
    """Exact scores at full width. A segment with no vector yet scores as chance."""
    result = np.zeros(len(segments), np.float32)
    for modality in Modality:
        if rows := [row for row, segment in enumerate(segments) if segment.modality == modality and segment.blob]:
            result[rows] = signal.score(reading.stack((segments[row] for row in rows), width), modality)
    return result


def capped(values: Floats, ceiling: float) -> Floats:
    """Barely above the ceiling at most, and still in the same order."""
    return np.asarray(np.minimum(values, ceiling + 0.05 * (values - ceiling)), np.float32)
