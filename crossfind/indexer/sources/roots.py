"""Add, move and remove the folders of a library."""

import os
import unicodedata
from pathlib import Path

from crossfind.catalog import files, removal
from crossfind.catalog.files import UPLOADS, Root
from crossfind.errors import BadRequestError, NotFoundError
from crossfind.indexer.stores import Stores


def all_roots(stores: Stores) -> list[Root]:
    with stores.catalog.read() as connection:
        return list(files.all_roots(connection, stores.settings.home).values())


def add(stores: Stores, path: Path) -> Root:
    """The root that holds `path`, made if there is none. Roots do not nest: a new one takes over those inside it."""
    location, home = path.expanduser().resolve(), stores.settings.home
    with stores.catalog.write() as write:
        roots = [root for root in files.all_roots(write.connection, home).values() if root.name != UPLOADS]
        root = next((root for root in roots if location.is_relative_to(root.location)), None)
        if not location.exists() and not (root and root.location == location):
            raise NotFoundError(f"there is no file or folder {path}")
        if location.is_relative_to(home.resolve()) and not location.is_relative_to(home.resolve() / "demo"):
            raise BadRequestError(f"{path} is inside the library's own folder")
        if root:
            relative = os.fsencode(location.relative_to(root.location).as_posix())
            files.exclude(
                write, root.id, {name for name in root.excluded if not (relative + b"/").startswith(name + b"/")}
            )
            root_id = root.id
        else:
            for inner in roots:
                if (
                    inner.location.is_relative_to(location)
                    and not inner.offline
                    and not inner.location.is_relative_to(home.resolve())
                ):
                    removal.forget(write, inner.name)
            root_id = files.add_root(write, location)
        return files.all_roots(write.connection, home)[root_id]


def uploads(stores: Stores) -> Root:
    with stores.catalog.write() as write:
        roots = files.all_roots(write.connection, stores.settings.home)
        root_id = next((root.id for root in roots.values() if root.name == UPLOADS), None) or files.add_root(
            write, None
        )
        return files.all_roots(write.connection, stores.settings.home)[root_id]


def relocate(stores: Stores, name: str, path: Path) -> Root:
    location = path.expanduser().resolve()
    if not location.exists():
        raise NotFoundError(f"there is no folder {path}")
    with stores.catalog.write() as write:
        roots = files.all_roots(write.connection, stores.settings.home)
        root = next((root for root in roots.values() if root.name == name != UPLOADS), None)
        if root is None:
            raise NotFoundError(f"the library has no folder named {name}; `crossfind status` lists them")
        for other in roots.values():
            if other is not root and other.name != UPLOADS and location.is_relative_to(other.location):
                raise BadRequestError(f"{path} is in the library already, under {other.name}")
        files.update_root(write, root.id, location=os.fsencode(location))
        return files.all_roots(write.connection, stores.settings.home)[root.id]


def library_path(stores: Stores, text: str) -> str:
    """A path as the library shows it, from that or from a path on this machine."""
    location, roots = Path(text).expanduser(), all_roots(stores)
    if location.is_absolute() or location.parts[:1] not in [(root.name,) for root in roots]:
        for root in roots:
            if location.resolve().is_relative_to(root.location):
                return files.shown(os.fsencode((root.name / location.resolve().relative_to(root.location)).as_posix()))
    return normal_path(text)


def normal_path(text: str) -> str:
    return unicodedata.normalize("NFC", without_nul(text)).strip("/")


def without_nul(text: str) -> str:
    """Neither databases nor file systems take NUL or half a surrogate pair."""
    return text.encode("utf-8", "replace").decode().replace("\0", "\ufffd")


def remove(stores: Stores, path: str) -> int:
    """Take a root, folder or file out of the library, and keep scans from adding it again. Returns the file count.

    Only uploads are deleted from disk: the library holds those itself.
    """
    root = next((root for root in all_roots(stores) if root.name == path.partition("/")[0]), None)
    if root is None:
        raise NotFoundError(f"the library has nothing at {path}")
    with stores.catalog.lock(f"scan-{root.id}"):
        with stores.catalog.write() as write:
            removed = removal.forget(write, path)
            if not removed and path != root.name:
                raise NotFoundError(f"the library has nothing at {path}")
            if root.name != UPLOADS and path != root.name:
                prefixes = {b"/".join(file.relative.split(b"/")[: path.count("/")]) for file in removed}
                files.exclude(
                    write, root.id, files.all_roots(write.connection, stores.settings.home)[root.id].excluded | prefixes
                )
            removal.sweep(write)
        for file in removed if root.name == UPLOADS else ():
            root.file(file.relative).unlink(missing_ok=True)
            if not any((case := root.file(file.relative).parent).glob("*")) and case != root.location and case.exists():
                case.rmdir()
    _scrub(stores)
    return len(removed)


def prune(stores: Stores) -> int:
    """Forget missing files, earlier versions and earlier models for good. Returns the file count."""
    with stores.catalog.write() as write:
        removed = removal.forget_missing(write)
        removal.sweep(write)
        removal.drop_history(write)
    _scrub(stores)
    return len(removed)


def _scrub(stores: Stores) -> None:
    stores.keywords.scrub()
    stores.collections.save(scrub=True)
    stores.catalog.scrub()
