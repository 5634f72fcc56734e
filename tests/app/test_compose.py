"""The Compose files, without a Docker engine: as Compose reads them, and with their command run natively."""

import json
import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.making import workshop
from tests.support import ROOT, eventually, serving

pytestmark = pytest.mark.slow


def services(*overrides, **variables):
    if not shutil.which("docker-compose"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("docker-compose is not on PATH")
    files = [part for name in ("docker-compose.yml", *overrides) for part in ("--file", ROOT / name)]
    command = ["docker-compose", *files, "config", "--format", "json"]
    return json.loads(subprocess.run(command, env=os.environ | variables, capture_output=True, check=True).stdout)[
        "services"
    ]


def test_the_defaults_are_closed_and_pinned():
    found = services()
    assert [(port["host_ip"], port["target"]) for service in found.values() for port in service.get("ports", ())] == [
        ("127.0.0.1", 8700)
    ]
    assert all(service["healthcheck"]["test"] for service in found.values())
    assert all(re.search(r":v?\d+\.\d+", found[name]["image"]) for name in ("postgres", "qdrant"))
    assert found["qdrant"]["environment"]["QDRANT__TELEMETRY_DISABLED"] == "true"
    assert found["crossfind"]["user"] == "1000:1000"
    mounts = {
        mount["target"]: (mount["type"], mount.get("read_only", False)) for mount in found["crossfind"]["volumes"]
    }
    assert mounts == {"/media": ("bind", True), "/data": ("volume", False), "/cache": ("volume", False)}
    assert services("docker-compose.gpu.yml")["crossfind"]["build"]["args"] == {"TORCH": "cu130"}


def test_its_command_and_environment_start_a_server(sqlite_settings, postgres_url, folder):
    """Only the addresses differ: the test's PostgreSQL, and Qdrant's local mode unless a server is named."""
    service = services(MEDIA=str(workshop(folder)))["crossfind"]
    media = service["volumes"][0]["source"]
    addresses = {
        "CROSSFIND_DATABASE_URL": postgres_url,
        "CROSSFIND_QDRANT_URL": os.environ.get("TEST_QDRANT_URL", ":memory:"),
    }
    assert addresses.keys() <= service["environment"].keys()
    command, *arguments = ({"/media": media, "8700": "0"}.get(word, word) for word in service["command"])
    with (
        serving(sqlite_settings, *arguments, **service["environment"] | addresses) as link,
        httpx.Client(timeout=30) as http,
    ):
        url = link.partition("/login")[0]
        assert (command, http.get(f"{url}/v1/status").status_code, http.get(link).status_code) == ("serve", 401, 303)
        check = [word.replace("http://127.0.0.1:8700", url) for word in service["healthcheck"]["test"][2:]]
        subprocess.run([sys.executable, *check], check=True)
        eventually(lambda: http.get(f"{url}/v1/status").json()["files"]["indexed"] == 12)
        assert http.post(f"{url}/v1/search", json={"text": "gearbox oil"}).json()["hits"][0]["why"] == [
            "meaning",
            "keyword",
        ]
