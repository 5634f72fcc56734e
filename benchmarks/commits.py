"""How many segments a second one driver commits, with the encoder taken out. Give it an empty database."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import table, timed
from crossfind.embedder.encoder import Encoder
from crossfind.library import Library
from crossfind.settings import Settings


class Instant(Encoder):
    revision, width, batch_size = "1", 768, 256  # a GPU's batch

    def _embed(self, items, *_):
        return np.random.default_rng().random((len(items), self.width), np.float32)


def passages(folder, count):
    for number in range(count // 200):
        (folder / f"{number}.txt").write_text(
            "\n\n".join(inputs.prose(200, [number, place], 700) for place in range(200))
        )


def pictures(folder, count):
    """One file for each segment, which is the most work for the catalog."""
    for number in range(count):
        Image.fromarray(np.random.default_rng(number).integers(0, 256, (1, 70, 3), np.uint8)).save(
            folder / f"{number}.bmp"
        )


def measure(scratch, database_url, make, count):
    (folder := scratch / make.__name__).mkdir()
    make(folder, count)
    settings = Settings(
        home=scratch / "home", cache=scratch, database_url=database_url, model="instant", ocr=False, device="cpu"
    )
    with Library(settings, lambda *_: Instant()) as library:
        before, cpu = library.status().segments, time.process_time()
        seconds = timed(lambda: (library.add_folder(folder), library.ingest()))
        added, cpu = library.status().segments - before, time.process_time() - cpu
    return make.__name__, f"{added:,}", f"{added / seconds:,.0f}", f"{added / cpu:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", default="", help="the default is SQLite")
    parser.add_argument("--segments", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = (
            measure(Path(scratch), arguments.database_url, make, arguments.segments) for make in (passages, pictures)
        )
        table(["Content", "Segments", "A second, reading on the same cores", "A second of the driver's own CPU"], rows)


if __name__ == "__main__":
    main()
