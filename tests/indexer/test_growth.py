"""Cost grows no faster than the job."""

import tracemalloc

import numpy as np
import sqlalchemy as sa

from crossfind.catalog import tables
from crossfind.media import query_files
from crossfind.media.pieces import Options
from crossfind.media.source import Source
from crossfind.search.request import Query
from tests.making import RATE, put, tone, wav
from tests.support import find, ingest, paths


def rows(library, table):
    with library.catalog.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_earlier_versions_go_without_being_asked(library, folder):
    log = "".join(f"cycle {n}: pressure is {n % 7} bar, and the valve is open\n" for n in range(1_500))
    first = ingest(library, put(folder, {"a.log": log}))
    for number in range(4):
        log += f"appended line {number}\n"
        assert ingest(library, put(folder, {"a.log": log})) <= 2
    assert first <= library.status().segments == rows(library, tables.segments) - 1 == rows(library, tables.vectors)


def test_a_rotated_log_costs_no_embedding(library, folder):
    ingest(library, put(folder, {"a.log": "flywheel"}))
    (folder / "a.log").rename(folder / "z.log")
    assert ingest(library, put(folder, {"a.log": "gasket"})) == 1
    assert paths(find(library, "flywheel")) == ["z.log"]


def test_a_query_recording_takes_little_memory_up_to_its_limit():
    source = Source("a.wav", wav(np.tile(tone(440, 1), 599)))
    tracemalloc.start()
    pieces = query_files.pieces_of(source, Options(), 0, None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [piece.place.start for piece in pieces] == [0]
    assert peak < 2 * 599 * RATE * 4


def test_a_pasted_log_is_cut_for_the_encoder_and_whole_for_keywords(library, folder):
    ingest(library, put(folder, {"a.txt": "Fault ZX-4471 means a dry bearing.", "b.txt": "Mind the accumulator."}))
    lines = [f"{n:02}:17 unit{n} code Q{n}-{n * 37} {'abcdefghij'[n % 10] * (3 + n // 10)}" for n in range(110)]
    for rare, name in (("ZX-4471", "a.txt"), ("accumulator", "b.txt")):
        text = "\n".join([*lines[:60], rare, *lines[60:]])
        (hit,) = (hit for hit in library.search(Query(text)).hits if hit.highlights)
        assert (hit.path, hit.snippet[slice(*hit.highlights[0])]) == (f"shop/{name}", rare)
        assert {"keyword", "contains “zx-4471”"} & set(hit.why)
    asked = [item[0].text for items, *_ in library.encoders.of(library.state().space).calls for item in items]
    assert len(text) > 3_000
    assert max(map(len, asked)) < 1_000
