"""Drive a library, and the program, as tests need to."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from crossfind.catalog import links, reading
from crossfind.library import Library
from crossfind.media.source import Source
from crossfind.model.content import Modality
from crossfind.model.filter import EVERYTHING
from crossfind.search.request import Query
from crossfind.settings import Settings
from tests import fakes

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
FAKE = (sys.executable, "-m", "tests.fakes")
REAL = (sys.executable, "-m", "crossfind")


def ingest(library, *folders):
    for folder in folders:
        library.add_folder(folder)
    if not folders:
        library.rescan()
    return library.ingest()


def restore(library, source, replace=False):
    with Library.restored(library.settings, source, replace, load=fakes.load):
        pass


def find(library, text="", *files, **options):
    """The hits that are not weak."""
    query = Query(text, tuple(Source("query", data) for data in files), **options)
    return [hit for hit in library.search(query).hits if not hit.weak]


def paths(hits):
    return [hit.path.partition("/")[2] for hit in hits]


def contents(library):
    """All that a library shows, without its ids, after checking that both indexes agree with the catalog."""
    space = library.state().space
    with library.catalog.read() as connection:
        segments = [
            segment for ids in reading.all_ids(connection) for segment in reading.visible(connection, ids, [space])
        ]
        attached = links.attachments(connection, [segment.id for segment in segments])
    embedded = [segment for segment in segments if segment.modality is not None]
    for collection in library.indexes.collections.of(space):
        collection.sync()
        held = [
            id_
            for modality in Modality
            for id_, _ in collection.search(np.ones(space.width, "f4"), modality, EVERYTHING, 10_000)
        ]
        assert sorted(held) == sorted(segment.id for segment in embedded)
    library.indexes.keywords.sync()
    assert (
        {segment.id for segment in segments if segment.text}
        <= library.indexes.keywords.documents(range(library.state().counter)).keys()
        <= {segment.id for segment in segments}
    )
    return sorted(
        (
            sorted(location.path for location in segment.locations),
            repr(segment.place),
            segment.digest,
            segment.vector(space).round(4).tolist(),
            sorted(path for record, _, _, path, _ in attached if record == segment.id),
        )
        for segment in embedded
    )


def assert_like_a_clean_run(library, folder):
    with (
        tempfile.TemporaryDirectory() as home,
        Library(replace(library.settings, home=Path(home), database_url="", qdrant_url=""), fakes.load) as clean,
    ):
        ingest(clean, folder)
        assert contents(library) == contents(clean)
        assert library.status().segments == clean.status().segments


def environment(settings, **more):
    changed = {
        field.name: value
        for field in fields(settings)
        if (value := getattr(settings, field.name)) != getattr(Settings(), field.name)
    }
    named = {f"CROSSFIND_{name.upper()}": str(value) for name, value in changed.items()}
    return os.environ | named | {"PYTHONPATH": str(ROOT)} | more


def run(settings, *arguments, program=FAKE, **more):
    command = [*program, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(settings, **more), capture_output=True, text=True, timeout=900, check=False
    )


@contextmanager
def serving(settings, *arguments, program=FAKE, **more):
    """A real server on a free port. Yields the address that it printed."""
    command = [*program, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, env=environment(settings, **more), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
            server.wait(20)


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result
