"""With its models cached, no process of crossfind's tries any address but loopback."""

import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from crossfind.settings import Settings
from tests.commands import needs
from tests.making import lettering, put, saved, workshop
from tests.support import REAL, ROOT, environment, eventually, run, serving

pytestmark = [pytest.mark.slow, pytest.mark.model]

# What a user's shell has. ONNX Runtime keeps quiet by itself where it sees the variables of a CI service.
_KEPT = re.compile(r"PATH|HOME|LANG|PYTHONPATH|CROSSFIND_\w+|HF_HOME|XDG_CACHE_HOME|OPENBLAS_\w+")
_ADDRESS = re.compile(r'port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')


def use_everything(folder):
    """Runs inside the namespace."""
    settings = Settings.from_environment()
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    assert run(settings, "ingest", folder, program=REAL).returncode == 0
    with serving(settings, program=REAL) as url, httpx.Client(base_url=url, timeout=300) as client:
        for name in ("speech.wav", "sign.png", "videos/001.mp4", "manual.pdf"):
            file = {"file": (Path(name).name, (folder / name).read_bytes() + b"\0")}
            client.post("/v1/search", data={"text": "bearing"}, files=file).raise_for_status()
            client.post("/v1/files", files=file).raise_for_status()
        eventually(lambda: not client.get("/v1/ingest").json()["waiting"], 300)
        for word, name in (("GASKET", "sign.png"), ("water", "speech.wav")):
            hits = client.post("/v1/search", json={"text": word, "under": f"shop/{name}"}).json()["hits"]
            assert word.lower() in hits[0]["snippet"].lower()
        for page in ("/", "/docs"):
            client.get(page).raise_for_status()
        time.sleep(20)  # telemetry is sent in batches


def test_nothing_leaves_the_machine(tmp_path, folder):
    needs(all(map(shutil.which, ("strace", "unshare", "ip", "espeak-ng"))), "strace, unshare, ip and espeak-ng")
    isolated = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("this needs the right to make a network namespace")
    put(workshop(folder), {"sign.png": saved(lettering("REPLACE THE GASKET"))})
    subprocess.run(["espeak-ng", "-w", folder / "speech.wav", "The water pump is leaking again."], check=True)
    settings = replace(Settings(), home=tmp_path / "first", cache=Settings.from_environment().cache, device="cpu")
    assert run(settings, "ingest", folder, program=REAL).returncode == 0  # downloads the models, if need be
    variables = environment(replace(settings, home=tmp_path / "second"))
    traced = ["strace", "--seccomp-bpf", "-fo", tmp_path / "trace", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    subprocess.run(
        [*isolated, *traced, sys.executable, "-m", __name__, folder],
        env={name: value for name, value in variables.items() if _KEPT.fullmatch(name)},
        cwd=ROOT,
        check=True,
        timeout=900,
    )
    tried = set(_ADDRESS.findall((tmp_path / "trace").read_text()))
    assert tried
    assert {(port, host) for port, host in tried if host not in ("127.0.0.1", "::1") or port == "53"} == set()


if __name__ == "__main__":
    use_everything(Path(sys.argv[1]))
