"""The command line in this process, and the stand-ins that its tests need: mounts and a remote encoder."""

import json
import os
import subprocess
import threading
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx
import numpy as np
import pytest

from crossfind.app.cli.main import main
from tests import fakes


class Outcome(NamedTuple):
    status: int
    output: str
    error: str


class Commands:
    def __init__(self, settings, capsys):
        self.settings, self.home, self._capsys = settings, settings.home, capsys

    def __call__(self, *arguments):
        return Outcome(main([*map(str, arguments)], load=fakes.load), *self._capsys.readouterr())

    def ok(self, *arguments):
        outcome = self(*arguments)
        assert outcome.status == 0, outcome
        return outcome.output

    def status(self):
        return json.loads(self.ok("status", "--json"))

    def hits(self, *arguments):
        return json.loads(self.ok("search", *arguments, "--limit", 200, "--json"))["hits"]

    def showing(self, word):
        """Every path, weak hits and copies too, under which a search shows the word."""
        return sorted(
            {path for hit in self.hits(word) if word in hit["snippet"] for path in (hit["path"], *hit["copies"])}
        )

    def stored(self):
        return b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())


def shown_by(url, word):
    hits = httpx.post(f"{url}/v1/search", json={"text": word}, timeout=30).raise_for_status().json()["hits"]
    return sorted(hit["path"] for hit in hits if word in hit["snippet"])


def needs(is_there, what):
    """CI has everything, so there a missing tool is a failure."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {what}")


@contextmanager
def mounted(path, *source):
    path.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["mount", *source, path], capture_output=True, check=False).returncode:
        pytest.skip("this needs the right to mount")
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def small_disk(path, megabytes=24):
    return mounted(path, "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs")


def fill(folder, leaving=0):
    """Use up a small disk. Returns the file that did it."""
    with open(filler := folder / "filler", "ab", buffering=0) as stream, suppress(OSError):
        while True:
            stream.write(bytes(2**16))
    os.truncate(filler, filler.stat().st_size - leaving)
    return filler


class RemoteModel(ThreadingHTTPServer):
    """Another maker's embeddings server, whose width and manners a test can change."""

    width, gives_index = 64, True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Embeddings)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        vector = np.random.default_rng(zlib.crc32(asked)).normal(size=self.server.width)
        entry = {"embedding": vector.tolist()} | ({"index": 0} if self.server.gives_index else {})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"model": "theirs", "data": [entry]}).encode())

    def log_message(self, *_):
        pass
