"""Two Ray nodes on loopback."""

import json
import subprocess

import psutil
import pytest

from crossfind.catalog import reading, roots
from tests.making import blocks, put, saved, workshop
from tests.support import FAKE, ROOT, assert_like_a_clean_run, environment, eventually, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("FAKE_SECONDS", "0.2")
        from ray.cluster_utils import Cluster

        from crossfind.private_apis import ray_without_usage_reporter

        nodes = Cluster()
        with ray_without_usage_reporter():
            for _ in range(2):
                nodes.add_node(num_cpus=1, object_store_memory=200 * 2**20)
        nodes.wait_for_nodes()
    assert nodes.address.startswith("127.0.0.1:")
    yield nodes.address
    nodes.shutdown()


def ray_workers():
    return [
        process
        for process in psutil.Process().children(recursive=True)
        if process.status() != "zombie" and "ray::RayWorker" in " ".join(process.cmdline())
    ]


def test_the_library_equals_a_local_ingests(library, folder, address):
    result = run(library.settings, "ingest", put(workshop(folder), {"bad.pdf": "no"}), "--ray", address, "--json")
    assert (result.returncode, json.loads(result.stdout)["embedded"]) == (3, 17), result.stderr
    assert [problem.path for problem in library.status().problems] == ["shop/bad.pdf"]
    with library.catalog.read() as connection:
        assert reading.count_vectors(connection, library.state().companion.id) == 4
    assert_like_a_clean_run(library, folder)


def test_killing_a_worker_midway_loses_and_doubles_nothing(library, folder, address):
    put(workshop(folder), {f"more/{n}.png": saved(blocks(n + 10)) for n in range(80)})
    with subprocess.Popen([*FAKE, "ingest", folder, "--ray", address], env=environment(library.settings)) as driver:
        eventually(lambda: library.status().files["indexed"] > 15, 120)
        assert len(ray_workers()) == 2
        ray_workers()[0].kill()
        assert library.status().files["pending"]
        assert driver.wait(180) == 0
    assert_like_a_clean_run(library, folder)


def test_a_worker_that_cannot_see_the_media_says_so_and_fails_no_file(library, folder, address, monkeypatch):
    """Each process has its own /proc/self, so only the driver finds the files under this root."""
    monkeypatch.chdir(workshop(folder))
    library.add_folder(folder)
    with library.catalog.write() as write:
        roots.update(write, library.roots()[0].id, location=b"/proc/self/cwd")
    result = run(library.settings, "ingest", "--ray", address)
    assert (result.returncode, "cannot see /proc/self/cwd/" in result.stderr) == (1, True), result.stderr
    assert library.status().files == {"indexed": 0, "pending": 12, "failed": 0, "skipped": 0, "missing": 0}


def test_local_starts_a_cluster(sqlite_settings, folder):
    result = run(sqlite_settings, "ingest", workshop(folder), "--ray", "local", "--json")
    assert (result.returncode, json.loads(result.stdout)["embedded"]) == (0, 17), result.stderr
