"""Store uploaded files, with a note about them, as a case: a new folder that is then indexed like any other."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from crossfind.catalog.roots import UPLOADS
from crossfind.errors import BadRequestError, UnavailableError
from crossfind.indexer.sources.rules import is_clutter
from crossfind.indexer.staging import staging
from crossfind.media.fields import distinct
from crossfind.media.passages import clean
from crossfind.media.secrets import holds_key

RECORD = "case.json"
# Also what would hide a file from the scan, or split its name in a record's cell.
_UNSAFE = re.compile(r"[\x00-\x1f<>:\"'|?*;,\[\]\ud800-\udfff]|^[.~ (]+|[.~ ]+$|\.(?=part$|crdownload$|cfg$)")


def store(home: Path, streams: Sequence[tuple[str, BinaryIO]], records: Sequence[Mapping[str, object]]) -> list[str]:
    """Each record gets the files as its attachments. Returns the new library paths."""
    if not streams and not any(records):
        raise BadRequestError("there is nothing to add: give a file, a note or a record")
    for number, record in enumerate(records, 1):
        if holds_key([_as_json(record)]):
            raise BadRequestError(f"record {number} holds a private key, so nothing was stored; take the key out")
    case, names = f"{datetime.now().astimezone():%Y-%m-%d}-{secrets.token_hex(4)}", list[str]()
    try:
        (folder := home / UPLOADS).mkdir(exist_ok=True)
        with staging(home, folder) as partial:
            for name, stream in streams:
                names.append(_free_name(name, [RECORD, *names]))
                with (partial / names[-1]).open("xb") as target:
                    shutil.copyfileobj(stream, target)
                    _flush(target)
            if any(records):
                attached = [("attachments", "; ".join(names))] if names else []
                with (partial / RECORD).open("xb") as target:
                    target.write(_as_json([distinct([*record.items(), *attached]) for record in records]))
                    _flush(target)
                names.append(RECORD)
            partial.rename(folder / case)
    except OSError as error:
        raise UnavailableError(f"could not store the upload: {error.strerror}") from error
    return [f"{UPLOADS}/{case}/{name}" for name in names]


def _as_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode("utf-8", "replace")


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
        if free.casefold() not in map(str.casefold, taken) and not is_clutter(os.fsencode(free))
    )
