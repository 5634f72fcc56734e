"""Store uploaded files, with a note about them, as a case: a new folder that is then indexed like any other."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import BinaryIO

from crossfind.errors import BadRequestError, UnavailableError
from crossfind.indexer.sources import roots, scan
from crossfind.indexer.stores import Stores
from crossfind.media.passages import clean

RECORD = "case.json"
# Also what would hide a file from the scan, or split its name in a record's cell.
_UNSAFE = re.compile(r"[\x00-\x1f<>:\"'|?*;,\[\]\ud800-\udfff]|^[.~ (]+|[.~ ]+$|\.(?=part$|crdownload$|cfg$)")


def add(stores: Stores, streams: Sequence[tuple[str, BinaryIO]], records: Sequence[Mapping[str, object]]) -> list[str]:
    """Each record gets the files as its attachments. Returns the new library paths."""
    if not streams and not any(records):
        raise BadRequestError("there is nothing to add: give a file, a note or a record")
    root = roots.uploads(stores)
    case = f"{datetime.now().astimezone():%Y-%m-%d}-{secrets.token_hex(4)}"
    partial = root.location / f".{case}"  # hidden from scans until it is whole
    names: list[str] = []
    try:
        partial.mkdir(parents=True)
        for name, stream in streams:
            names.append(_free_name(name, [RECORD, *names]))
            with (partial / names[-1]).open("xb") as target:
                shutil.copyfileobj(stream, target)
                _flush(target)
        if any(records):
            attached = {"attachments": "; ".join(names)} if names else {}
            with (partial / RECORD).open("xb") as target:
                target.write(
                    json.dumps([{**record, **attached} for record in records], ensure_ascii=False, indent=1).encode(
                        "utf-8", "replace"
                    )
                )
                _flush(target)
            names.append(RECORD)
        partial.rename(root.location / case)
    except OSError as error:
        shutil.rmtree(partial, ignore_errors=True)
        raise UnavailableError(f"could not store the upload: {error.strerror}") from error
    scan.scan(stores.catalog, stores.settings, root)
    return [f"{root.name}/{case}/{name}" for name in names]


def _flush(target: BinaryIO) -> None:
    target.flush()
    os.fsync(target.fileno())  # the library holds the only copy


def _free_name(given: str, taken: Sequence[str]) -> str:
    name = PurePosixPath(
        _UNSAFE.sub("_", " ".join(clean(given).replace("\\", "/").rpartition("/")[2].split())) or "file"
    )
    stem, suffix = name.stem.encode()[:150].decode(errors="ignore"), name.suffix[:12]
    candidates = (
        f"{stem}{suffix}" if number == 1 else f"{stem}-{number}{suffix}" for number in range(1, len(taken) + 3)
    )
    return next(
        free
        for free in candidates
        if free.casefold() not in map(str.casefold, taken) and not scan.is_left_out(os.fsencode(free))
    )
