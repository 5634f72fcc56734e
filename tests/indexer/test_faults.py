"""Each fault ends with the library as a clean run would have made it."""

import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from dataclasses import replace

import httpx
import numpy as np
import psutil
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from crossfind.catalog import reading, tables
from crossfind.errors import UnavailableError
from crossfind.indexer.ingest.executors.local import LocalExecutor
from crossfind.library import Library
from crossfind.media import jobs
from crossfind.model.stage import Stage
from tests import fakes
from tests.making import blocks, put, saved, wav, workshop
from tests.support import FAKE, assert_like_a_clean_run, environment, eventually, find, ingest, paths, run, serving

real_read = jobs.read


def misbehaving_read(path, *arguments):
    """Runs in a worker. A file's name says what its reader does."""
    if path.stem == "hang":
        time.sleep(600)
    elif path.stem == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif path.stem == "glutton":
        eaten = []
        for _ in range(100):
            eaten.append(np.ones(2**21))
            time.sleep(0.01)
    elif path.stem == "edited" and path.read_text() == "before":
        path.write_text("flywheel, after")
    elif path.stem == "restless":
        path.write_text(f"more {path.read_text()}")
    elif path.stem == "unplug" and arguments[1] is Stage.MEDIA:
        path.parent.rename(path.parent.with_name("away"))
    yield from real_read(path, *arguments)


def crowded(folder):
    noise = np.random.default_rng(0).normal(0, 0.1, 90 * 16_000)
    return put(workshop(folder), {f"more/{n}.png": saved(blocks(n + 10)) for n in range(12)} | {"long.wav": wav(noise)})


def test_the_migrations_make_exactly_the_tables(library):
    with library.catalog.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True, "compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION


def test_a_reader_that_hangs_crashes_or_eats_memory_fails_only_its_file(settings, folder, monkeypatch):
    put(workshop(folder), {f"{name}.txt": name for name in ("hang", "crash", "glutton")})
    with Library(replace(settings, reader_seconds=3, reader_megabytes=400), fakes.load) as library:
        with monkeypatch.context() as patch:
            patch.setattr(jobs, "read", misbehaving_read)
            ingest(library, folder)
        reasons = {problem.path: problem.reason for problem in library.status().problems}
        assert list(reasons) == ["shop/crash.txt", "shop/glutton.txt", "shop/hang.txt"]
        assert all(
            word in reason for word, reason in zip(("crashed", "400 MB", "no progress"), reasons.values(), strict=True)
        )
        assert ingest(library) == 0
        library.retry()
        library.ingest()
        assert_like_a_clean_run(library, folder)


def test_a_file_edited_while_it_is_read(library, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "read", misbehaving_read)
        ingest(library, put(folder, {"edited.txt": "before", "restless.txt": "log"}))
    assert paths(find(library, "flywheel")) == ["edited.txt"]
    assert [problem.reason for problem in library.status().problems] == ["it kept changing while it was read"]
    ingest(library, put(folder, {"restless.txt": "quiet at last", "as-it-was.txt": "before"}))
    assert_like_a_clean_run(library, folder)


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_root_that_goes_and_comes_back(library, folder, mount_point_stays):
    ingest(library, workshop(folder))
    away = folder.rename(folder.with_name("away"))
    if mount_point_stays:
        folder.mkdir()
    ingest(library, folder)
    assert [root.offline for root in library.status().roots] == [True]
    assert find(library, "gearbox")[0].offline
    away.replace(folder)
    assert ingest(library, folder) == 0
    assert not find(library, "gearbox")[0].offline
    assert_like_a_clean_run(library, folder)


def test_a_drive_pulled_during_ingest_fails_no_file(library, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "read", misbehaving_read)
        ingest(library, put(workshop(folder), {"unplug.png": saved(blocks(9))}))
    assert (library.status().problems, library.status().roots[0].offline) == ([], True)
    folder.with_name("away").rename(folder)
    ingest(library)
    assert_like_a_clean_run(library, folder)


@pytest.mark.parametrize("pattern", ["*.vectors", "*.columns", "manifest.json", "keywords.db"])
@pytest.mark.parametrize("damage", ["deleted", "truncated"])
def test_a_damaged_index_is_rebuilt_without_the_encoder(sqlite_settings, folder, pattern, damage):
    with Library(sqlite_settings, fakes.load) as library:
        ingest(library, workshop(folder))
        before = find(library, "bearing T-101")
    for path in list(sqlite_settings.home.rglob(pattern)):
        path.unlink() if damage == "deleted" else os.truncate(path, path.stat().st_size // 2)
    with Library(sqlite_settings, fakes.load) as library:
        assert find(library, "bearing T-101") == before
        assert ingest(library) == 0
        assert_like_a_clean_run(library, folder)


def test_an_older_catalog_under_newer_indexes(sqlite_settings, folder, tmp_path):
    """The new history reuses the lost one's numbers, for other content."""
    catalog = sqlite_settings.home / "catalog.db"
    for step, files in enumerate([{"a.txt": "impeller"}, {"b.txt": "gasket"}, {"b.txt": "spring"}]):
        if step == 1:
            shutil.copy(catalog, tmp_path / "older.db")
        elif step == 2:
            shutil.copy(tmp_path / "older.db", catalog)
        with Library(sqlite_settings, fakes.load) as library:
            ingest(library, put(folder, files))
    with Library(sqlite_settings, fakes.load) as library:
        assert (find(library, "gasket"), paths(find(library, "spring"))) == ([], ["b.txt"])
        assert_like_a_clean_run(library, folder)


def test_a_library_from_a_newer_version_is_refused_untouched(sqlite_settings, folder):
    with Library(sqlite_settings, fakes.load) as library:
        ingest(library, put(folder, {"a.txt": "impeller"}))
    with closing(sqlite3.connect(sqlite_settings.home / "catalog.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")

    def stored():
        return {path: path.read_bytes() for path in sqlite_settings.home.rglob("*") if path.is_file()}

    before, result = stored(), run(sqlite_settings, "ingest", folder)
    assert (result.returncode, "newer crossfind" in result.stderr) == (1, True)
    assert stored() == before


def test_with_no_network_at_first_start_words_are_searchable(library, folder, monkeypatch):
    monkeypatch.setenv("FAKE_OFFLINE", "1")
    with pytest.raises(UnavailableError, match="network"):
        ingest(library, workshop(folder))
    assert (library.status().files["failed"], "network" in library.progress().fault) == (0, True)
    assert [paths(find(library, text))[0] for text in ("gearbox oil", "T-102")] == ["manual.pdf", "tickets.csv"]
    monkeypatch.delenv("FAKE_OFFLINE")
    library.ingest()
    assert library.progress().fault is None
    assert_like_a_clean_run(library, folder)


def test_a_vector_that_is_not_finite_stops_the_run_and_fails_no_file(library, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fakes.FakeEncoder, "_part", lambda *_: np.full(fakes.WIDTH, np.nan))
        with pytest.raises(UnavailableError, match="not finite"):
            ingest(library, workshop(folder))
    assert library.status().problems == []
    library.ingest()
    assert_like_a_clean_run(library, folder)


def test_any_sequence_of_edits_ends_like_a_clean_run(library, folder):
    names, words = (
        st.sampled_from(["a.txt", "b.txt", "x/a.txt", "x/t.csv"]),
        st.sampled_from([None, "seal", "valve", "n,f\nseal,a.txt"]),
    )

    @hypothesis_settings(max_examples=6)
    @given(st.dictionaries(names, words, min_size=1), st.booleans())
    def check(edits, prune):
        for name, text in edits.items():
            put(folder, {name: text}) if text else (folder / name).unlink(missing_ok=True)
        ingest(library, put(folder, {"always.txt": "here"}))
        if prune:
            library.prune()
        assert_like_a_clean_run(library, folder)

    check()


def test_interleaved_commits_skip_no_change_and_reuse_no_id(library):
    catalog, taken = library.catalog, []

    def write_some():
        for _ in range(15):
            with catalog.write() as write:
                taken.append(id_ := write.new_id())
                time.sleep(random.random() / 500)
                write.touch([id_])

    writers = [threading.Thread(target=write_some) for _ in range(4)]
    cursor, followed = library.state().cursor, []
    [writer.start() for writer in writers]
    while any(writer.is_alive() for writer in writers) or cursor != library.state().cursor:
        with catalog.read() as connection:
            ids, cursor = reading.changes_after(connection, cursor)
        followed += ids.tolist()
    assert followed == taken == sorted(set(taken))
    assert len(taken) == 60


def test_an_ingest_that_has_lost_its_lock_commits_nothing_more(library, folder):
    class Overtaken(LocalExecutor):
        def encode(self, *arguments):
            library.ingest()
            return super().encode(*arguments)

    library.add_folder(workshop(folder))
    with pytest.raises(UnavailableError, match="taken over"):
        library.run_ingest(Overtaken(library.settings, library.encoders))
    assert_like_a_clean_run(library, folder)


def start_ingest(settings, folder):
    command = [*FAKE, "ingest", folder, "--json"]
    return subprocess.Popen(
        command,
        env=environment(settings, FAKE_SECONDS="0.1"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopping_an_ingest_at_random_points(library, folder, stop):
    crowded(folder)
    chance, children = random.Random(stop), []
    for _ in range(6):
        before = library.state().counter
        with start_ingest(library.settings, folder) as process:
            eventually(lambda: library.state().counter != before or process.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 0.9))
            if process.poll() is None:
                children += psutil.Process(process.pid).children(recursive=True)
                os.killpg(process.pid, stop)
            assert "Traceback" not in process.communicate()[1]
    assert library.status().problems == []
    ingest(library, folder)
    assert_like_a_clean_run(library, folder)
    eventually(lambda: not [child for child in children if child.is_running() and child.status() != "zombie"])


def test_a_long_file_keeps_its_progress(library, folder, monkeypatch):
    put(folder, {"long.wav": wav(np.random.default_rng(0).normal(0, 0.1, 90 * 16_000))})
    encode = LocalExecutor.encode
    with monkeypatch.context() as patch:
        patch.setattr(
            LocalExecutor, "encode", lambda *given: encode(*given) if library.status().segments < 10 else 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            ingest(library, folder)
    assert library.ingest() == 17 - 10
    assert_like_a_clean_run(library, folder)


@pytest.mark.slow
@pytest.mark.parametrize("room", [260_000, 500_000, 900_000])
def test_a_full_disk_stops_the_run_and_fails_no_file(sqlite_settings, folder, room):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [*FAKE, "ingest", crowded(folder)]
    result = subprocess.run(
        command, env=environment(sqlite_settings), preexec_fn=limited, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    with Library(sqlite_settings, fakes.load) as library:
        assert library.status().problems == []
        ingest(library, folder)
        assert_like_a_clean_run(library, folder)


@pytest.mark.slow
def test_two_ingests_and_a_server_at_once(settings, folder):
    crowded(folder)
    with (
        start_ingest(settings, folder) as first,
        start_ingest(settings, folder) as second,
        serving(settings, folder) as url,
    ):
        while first.poll() is None or second.poll() is None:
            httpx.post(f"{url}/v1/search", json={"text": "bearing"}, timeout=30).raise_for_status()
        reports = [json.loads(process.communicate()[0]) for process in (first, second)]
        assert [report["files"]["indexed"] for report in reports] == [25, 25]
        assert sum(report["embedded"] for report in reports) <= reports[0]["segments"]
        assert httpx.post(f"{url}/v1/search", json={"text": "T-101"}).json()["hits"][0]["row"] == 2
    with Library(settings, fakes.load) as library:
        assert_like_a_clean_run(library, folder)


@pytest.mark.slow
def test_two_servers_on_one_postgresql_library(sqlite_settings, postgres_url, folder, tmp_path):
    one, two = (replace(sqlite_settings, database_url=postgres_url, home=tmp_path / name) for name in ("one", "two"))
    with serving(one, workshop(folder)) as first, serving(two) as second:

        def found(url, text):
            hits = httpx.post(f"{url}/v1/search", json={"text": text}, timeout=30).raise_for_status().json()["hits"]
            return [hit["path"] for hit in hits if not hit["weak"]]

        put(folder, {"new.txt": "flywheel"})
        eventually(lambda: found(first, "flywheel") == found(second, "flywheel") == ["shop/new.txt"])
        eventually(lambda: httpx.get(f"{second}/v1/status").json()["files"]["indexed"] == 13)
        with Library(two, fakes.load) as library:
            assert_like_a_clean_run(library, folder)
        httpx.delete(f"{second}/v1/files", params={"path": "shop/new.txt"}).raise_for_status()
        assert found(first, "flywheel") == []


@pytest.mark.slow
def test_a_database_restart_during_ingest(sqlite_settings, postgres_url, folder):
    """A real restart if TEST_POSTGRES_RESTART gives the command. Otherwise every session is ended, as one would."""
    settings = replace(sqlite_settings, database_url=postgres_url)
    with Library(settings, fakes.load) as library, start_ingest(settings, crowded(folder)) as process:
        eventually(lambda: library.status().files["indexed"] > 5)
        if restart := os.environ.get("TEST_POSTGRES_RESTART"):
            subprocess.run(restart, shell=True, check=True)
        else:
            with sa.create_engine(postgres_url, poolclass=sa.NullPool).connect() as connection:
                others = "datname = current_database() AND pid <> pg_backend_pid()"
                connection.exec_driver_sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        assert "Traceback" not in process.communicate()[1]
        assert library.status().problems == []
        ingest(library, folder)
        assert_like_a_clean_run(library, folder)
