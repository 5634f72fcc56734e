"""Work out which path in the library a user means."""

import os
import unicodedata
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from crossfind.catalog import files, roots
from crossfind.catalog.database import Catalog
from crossfind.catalog.roots import UPLOADS, Root
from crossfind.errors import BadRequestError, NotFoundError
from crossfind.indexer.sources.roots import holder, readings

IN_LIBRARY = "library:"


def without_nul(text: str) -> str:
    """Neither databases nor file systems take NUL or half a surrogate pair."""
    return text.encode("utf-8", "replace").decode().replace("\0", "\ufffd")


def normal_path(text: str) -> str:
    return unicodedata.normalize("NFC", without_nul(text)).strip("/")


def required_path(text: str) -> str:
    if not (path := normal_path(text)).strip():
        raise BadRequestError("the path is empty; name a folder or file, starting with its root's name")
    return path


def library_path(catalog: Catalog, text: str) -> str:
    """A path as the library shows it, from that or from a path on this machine. It must not mean two things."""
    if not text.strip():
        raise BadRequestError("the path is empty, so it could mean the current folder or the whole library; name one")
    if text.startswith(IN_LIBRARY):
        return required_path(text.removeprefix(IN_LIBRARY))
    is_on_disk = os.path.isabs(text) or text.replace(os.sep, "/").partition("/")[0] in (".", "..", "~")
    with catalog.read() as connection:
        known = [
            replace(root, location=root.location.resolve()) if root.is_uploads else root
            for root in roots.all_roots(connection, catalog.home).values()
        ]
        located = [_shown_at(location, known) for location in readings(Path(text))]
        written = [] if is_on_disk else _as_written(normal_path(files.shown(os.fsencode(text))), known)
        meanings = dict([*written, *filter(None, located)])
        held = {path: root for path, root in meanings.items() if _is_held(connection, path, root)}
    if len(held) > 1:
        described = " or ".join(_described(path, root) for path, root in held.items())
        raise BadRequestError(f"{text} could mean {described}; give one of those")
    if not meanings and is_on_disk:
        raise NotFoundError(f"the library has nothing at {text}")
    return next(iter(held or meanings), normal_path(text))


def _as_written(path: str, known: list[Root]) -> list[tuple[str, Root]]:
    """A user's own folder called uploads has another name in the library, which they may not know."""
    name, slash, rest = path.partition("/")
    return [
        (root.name + slash + rest, root)
        for root in known
        if root.name == name or (name == UPLOADS == root.location.name)
    ]


def _shown_at(location: Path, known: list[Root]) -> tuple[str, Root] | None:
    root = holder(location, known)
    return (files.shown_path(root.name, root.relative(location)), root) if root else None


def _is_held(connection: Connection, path: str, root: Root) -> bool:
    return path == root.name or files.any_under(connection, path)


def _described(path: str, root: Root) -> str:
    on_disk = Path(files.shown(bytes(root.location)), path.partition("/")[2])
    return f"{IN_LIBRARY}{path} ({'the saved cases and uploads' if root.is_uploads else on_disk})"
