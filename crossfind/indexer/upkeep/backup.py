"""A backup is a zip of the catalog, always as SQLite, and the uploads. The indexes are rebuilt from it."""

import os
import secrets
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from crossfind.catalog.copying import copy
from crossfind.catalog.database import Catalog
from crossfind.catalog.files import UPLOADS
from crossfind.errors import BadRequestError
from crossfind.indexer.sources import roots
from crossfind.indexer.stores import Stores

_CATALOG = "catalog.db"


def backup(stores: Stores, target: Path) -> None:
    if target.exists():
        raise BadRequestError(f"{target} exists already; choose a new name")
    home, partial = stores.settings.home, target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        with tempfile.TemporaryDirectory(dir=home) as folder, open(partial, "xb", opener=_private) as stream:
            with closing(Catalog(Path(folder))) as snapshot:
                copy(stores.catalog, snapshot)
            with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
                archive.write(Path(folder) / _CATALOG, _CATALOG)
                for upload in sorted(
                    (home / UPLOADS).glob("[!.]*/*")
                ):  # after the snapshot, so it has all that that names
                    archive.write(upload, upload.relative_to(home))
            stream.flush()
            os.fsync(stream.fileno())
        partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)


def restore(stores: Stores, source: Path, replace: bool) -> None:
    """Uploads that the backup lacks are kept, and the next scan adds them again."""
    if roots.all_roots(stores) and not replace:
        raise BadRequestError(
            "this library is not empty; add --replace to overwrite it, or set CROSSFIND_HOME to a new folder"
        )
    home, damaged = stores.settings.home, BadRequestError(f"{source} is damaged, or not a crossfind backup")
    with tempfile.TemporaryDirectory(dir=home) as folder, stores.catalog.lock("ingest"):
        try:
            with zipfile.ZipFile(source) as archive:
                archive.extractall(folder)  # checks every file's CRC before anything is replaced
        except zipfile.BadZipFile as error:
            raise damaged from error
        with closing(Catalog(Path(folder))) as snapshot:
            if snapshot.is_new:
                raise damaged
            for upload in Path(folder, UPLOADS).glob("*/*"):
                if not (kept := home / upload.relative_to(folder)).exists():
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    upload.rename(kept)
            copy(snapshot, stores.catalog)
    if (home / UPLOADS).exists():
        roots.uploads(stores)
    stores.keywords.sync()
    stores.collections.save()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
