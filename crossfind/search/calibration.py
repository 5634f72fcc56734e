"""Turn similarities into one scale: standard deviations above chance. docs/ranking.md explains the method."""

import hashlib
import math
import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from crossfind.catalog import reading
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import Cursor, Space, read_state
from crossfind.embedder.encoder import Role
from crossfind.indexer.encoders import Encoders
from crossfind.model.content import Floats, Ids, Item, Modality, unit
from crossfind.search import background

# The spread of the centred cosine between unrelated things, within a modality and across two.
SPREAD_WITHIN = 0.13
SPREAD_ACROSS = 0.075
_DAMPING = 0.05  # a direction that holds this share of a modality's variance is shrunk by the root of 2
_SAMPLE = 256
_PER_ASSET = 16  # so that one long recording does not define what is usual

_BACKGROUNDS: dict[Modality | None, Callable[[], list[Item]]] = {
    None: partial(background.texts, "queries"),
    Modality.TEXT: partial(background.texts, "passages"),
    Modality.PICTURE: background.pictures,
    Modality.SOUND: background.sounds,
}


def chance(candidates: int) -> float:
    """About the best score that so many unrelated segments would reach. Anything under it is weak.

    It is bounded, since in a very large library the best of the rest are no longer unrelated.
    """
    return min(max(1.55 + 0.24 * math.log(candidates or 1), 2.4), 3.6)


@dataclass(frozen=True)
class Generic:
    """Generic queries, and the spread of their similarities to generic passages."""

    mean: Floats
    centred: Floats
    spread: float


@dataclass(frozen=True)
class Norm:
    """What is usual for one modality: its mean, and the directions in which all its vectors vary."""

    mean: Floats
    axes: Floats
    gains: Floats  # added to 1, each axis's damping

    @classmethod
    def of(cls, sample: Floats) -> "Norm":
        centred = sample - sample.mean(0)
        variances, mixes = np.linalg.eigh(centred @ centred.T)
        shares = variances.clip(0) / max(variances.sum(), 1e-9)
        kept = shares > _DAMPING / 20
        return cls(sample.mean(0), unit(mixes.T[kept] @ centred), (1 + shares[kept] / _DAMPING) ** -0.5 - 1)

    def damped(self, centred: Floats) -> Floats:
        return np.asarray(centred + (centred @ self.axes.T * self.gains) @ self.axes, np.float32)


class Calibration:
    """The statistics of one space. Those for words are fixed; those for files follow the library as it grows."""

    def __init__(self, catalog: Catalog, encoders: Encoders, cache: Path, space: Space) -> None:
        self._catalog, self._encoders, self._cache, self.space = catalog, encoders, cache, space
        self._backgrounds: dict[Modality | None, Floats] = {}
        self._norms: dict[Modality, tuple[Cursor, int, Norm]] = {}
        self._locks = {name: threading.Lock() for name in _BACKGROUNDS}

    def background(self, modality: Modality | None) -> Floats:
        """Vectors of generic content, or with None, of generic queries. Encoded once for each model on a machine."""
        with self._locks[modality]:
            if modality not in self._backgrounds:
                key = hashlib.sha256(f"{self.space.identity} {modality} {background.VERSION}".encode()).hexdigest()[:24]
                path = self._cache / "backgrounds" / f"{key}.npy"
                try:
                    vectors = np.load(path)
                    if vectors.shape[1] != self.space.width:  # another model, served under the same name
                        raise ValueError
                except (OSError, ValueError, EOFError):
                    role = Role.QUERY if modality is None else Role.CANDIDATE
                    vectors = self._encoders.of(self.space).encode(_BACKGROUNDS[modality](), role)
                    with suppress(OSError):  # searches go on when the disk is full
                        path.parent.mkdir(parents=True, exist_ok=True)
                        np.save(partial_path := path.with_suffix(f".{os.getpid()}.npy"), vectors)
                        partial_path.replace(path)
                self._backgrounds[modality] = vectors
            return self._backgrounds[modality]

    @cached_property
    def generic(self) -> Generic:
        queries = self.background(None)
        centred = queries - queries.mean(0)
        return Generic(queries.mean(0), centred, max(float((self.background(Modality.TEXT) @ centred.T).std()), 1e-6))

    def norm(self, modality: Modality, newest: Cursor) -> Norm:
        known = self._norms.get(modality)
        if known is None or known[0] != newest:
            with self._catalog.read() as connection:
                assets, blobs = reading.sample(connection, self.space.id, modality, 2 * _SAMPLE)
            sample = b"".join(_varied(assets, blobs)[:_SAMPLE])
            if known is None or known[1] != hash(sample):
                own = np.frombuffer(sample, "<f4").reshape(-1, self.space.width)
                known = newest, hash(sample), Norm.of(np.concatenate([self.background(modality), own]))
            known = self._norms[modality] = newest, *known[1:]
        return known[2]


def _varied(assets: Ids, blobs: list[bytes]) -> list[bytes]:
    taken: Counter[int] = Counter()
    kept = []
    for asset, blob in zip(assets.tolist(), blobs, strict=True):
        taken[asset] += 1
        if taken[asset] <= _PER_ASSET:
            kept.append(blob)
    return kept


class Calibrations:
    """Keeps the calibration of each space that is in use."""

    def __init__(self, catalog: Catalog, encoders: Encoders, cache: Path) -> None:
        self._catalog = catalog
        self.of: Callable[[Space], Calibration] = lru_cache(4)(partial(Calibration, catalog, encoders, cache))

    def prepare(self) -> None:
        """Encode the backgrounds that this library's searches will need, so that the first of them does not wait."""
        if space := read_state(self._catalog).space:
            with self._catalog.read() as connection:
                present = [modality for modality in Modality if reading.sample(connection, space.id, modality, 1)[1]]
            for modality in (None, Modality.TEXT, *present) if present else ():
                self.of(space).background(modality)
