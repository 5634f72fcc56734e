"""Find a model's files, and keep what is built from them in the user's cache."""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from crossfind.errors import UnavailableError

logger = logging.getLogger(__name__)

_WANTED = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]  # never pickles


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    revision: str


def fetch(model: str, revision: str | None, cache: Path, with_code: bool = False) -> Checkpoint:
    """Return a local folder, or a hub model at `revision`. The network is used only the first time."""
    if found := on_disk(model, revision, cache, with_code):
        return found
    folder = _download(model, revision, _WANTED + ["*.py"] * with_code)
    for name in (revision or "", folder.name):
        _write(_download_note(model, name, cache, with_code), str(folder))
    return Checkpoint(folder, folder.name)


def on_disk(model: str, revision: str | None, cache: Path, with_code: bool = False) -> Checkpoint | None:
    """As `fetch`, but None where that would download."""
    if Path(model).is_dir():
        found = _fingerprint(Path(model), cache)
        if revision not in (None, found):
            raise UnavailableError(
                f"the weights in {model} have changed since the library was built; run `crossfind reindex`"
            )
        return Checkpoint(Path(model), found)
    note = _download_note(model, revision or "", cache, with_code)
    folder = Path(note.read_text("utf-8")) if note.exists() else None
    return (
        Checkpoint(folder, folder.name)
        if folder and any(file.exists() for file in folder.rglob("*.safetensors"))
        else None
    )


def _download_note(model: str, revision: str, cache: Path, with_code: bool) -> Path:
    """Of a finished download: the hub's cache shows a half-downloaded model like a whole one."""
    return cache / ("downloads-with-code" if with_code else "downloads") / _digest(f"{model}@{revision}")


def built(target: Path, message: str, *command: str) -> Path:
    """Return `target`, first making it with `python -m COMMAND... FOLDER` if no process has yet."""
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            logger.info(message)
            for abandoned in target.parent.glob(f"{target.name}.*.partial"):
                shutil.rmtree(abandoned, ignore_errors=True)
            # A name of its own, since the builder of a process that was killed may still be writing.
            (partial := target.with_suffix(f".{os.urandom(4).hex()}.partial")).mkdir()
            run = subprocess.run(
                [sys.executable, "-P", "-m", *command, partial], capture_output=True, text=True, check=False
            )
            if run.returncode:
                cause = run.stderr.strip().rpartition("\n")[2] or f"exit status {run.returncode}"
                raise UnavailableError(f"could not prepare the model in {target.parent}: {cause}")
            partial.rename(target)
    return target


def _download(model: str, revision: str | None, wanted: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    logger.info("Fetching %s. This happens once.", model)
    try:
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=wanted))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(
            f"could not download {model}; check the network, or name a local folder: {cause}"
        ) from error
    if not any(folder.rglob("*.safetensors")):
        raise UnavailableError(f"could not download the safetensors weights of {model}; check the network and the name")
    return folder


def _fingerprint(folder: Path, cache: Path) -> str:
    """A hash of the weights, remembered while their sizes and times stay the same."""
    files = sorted(folder.rglob("*.safetensors"))
    if not files:
        raise UnavailableError(f"{folder} holds no .safetensors weights")
    note = (
        cache / "fingerprints" / _digest(repr([(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]))
    )
    if not note.exists():
        hashes = []
        for file in files:
            with file.open("rb") as stream:
                hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())
        _write(note, _digest("".join(hashes)))
    return note.read_text("utf-8")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:40]


def _write(note: Path, text: str) -> None:
    note.parent.mkdir(parents=True, exist_ok=True)
    partial = note.with_suffix(f".{os.urandom(4).hex()}")
    partial.write_text(text, "utf-8")
    partial.replace(note)
