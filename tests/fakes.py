"""A quick stand-in for the model. Texts that share words, and media that look or sound alike, are near each other."""

import os
import re
import signal
import sys
import time
import zlib
from pathlib import Path

import numpy as np

from crossfind.embedder.encoder import Encoder, Role
from crossfind.embedder.models import load_encoder
from crossfind.errors import UnavailableError
from crossfind.model.content import Picture, Sound, Text, unit

WIDTH = 256
_PROJECTION = np.random.default_rng(0).normal(size=(192, WIDTH))


def direction(name):
    return unit(np.random.default_rng(zlib.crc32(name.encode())).normal(size=WIDTH))


class FakeEncoder(Encoder):
    revision = "1"
    width = WIDTH
    batch_size = 2
    has_prefixes = True

    def __init__(self, model="fake"):
        self.model, self.calls = model, []

    def _embed(self, items, role, instruction, detail):
        self.calls.append((items, role, instruction, detail))
        if log := os.environ.get("FAKE_LOG"):
            with open(log, "a") as stream:
                for part in (part for item in items for part in item):
                    print(
                        f"{len(part.samples)} samples" if isinstance(part, Sound) else getattr(part, "text", ""),
                        file=stream,
                    )
        _misbehave(items, role)
        time.sleep(float(os.environ.get("FAKE_SECONDS", 0)))
        vectors = np.stack([sum(map(self._part, item)) for item in items]).astype(np.float32)
        return np.roll(vectors, len(self.model), axis=1)

    def _part(self, part):
        if isinstance(part, Text):
            content = sum(
                (direction(word) for word in re.findall(r"[^\W\d]{3,}", part.text.lower())), direction(part.text) / 9
            )
        elif isinstance(part, Sound):
            spectrum = np.abs(np.fft.rfft(part.samples, 160_000))[: 192 * 200].reshape(192, -1).mean(1)
            content = (spectrum - spectrum.mean()) @ _PROJECTION
        else:
            image = part.image if isinstance(part, Picture) else part.frames[0]
            content = (np.asarray(image.resize((8, 8))).ravel() - 127.5) @ _PROJECTION
        return unit(content) + direction(type(part).__name__) / 2


def _misbehave(items, role):
    """On one word, and on all candidates while the file that FAKE_FAULT names says how."""
    switch = Path(os.environ.get("FAKE_FAULT", ""))
    how = switch.read_text() if switch.is_file() and role is Role.CANDIDATE else None
    if how == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if how or any("indigestible" in getattr(part, "text", "") for item in items for part in item):
        raise RuntimeError("the tensor is the wrong shape")


def load_offline():
    raise UnavailableError("could not download the model; check the network")


def load(settings, model, revision):
    if settings.is_remote:
        return load_encoder(settings, model, revision)
    if os.environ.get("FAKE_OFFLINE"):
        load_offline()
    return FakeEncoder(model)


if __name__ == "__main__":
    from crossfind.app.cli.main import main
    from tests import fakes

    sys.exit(main(load=fakes.load))
