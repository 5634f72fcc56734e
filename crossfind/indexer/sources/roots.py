"""Add and move the folders of a library."""

import os
from pathlib import Path

from crossfind.catalog import roots
from crossfind.catalog.database import Catalog, Write
from crossfind.catalog.roots import Root
from crossfind.errors import BadRequestError, NotFoundError


def all_roots(catalog: Catalog) -> list[Root]:
    with catalog.read() as connection:
        return list(roots.all_roots(connection, catalog.home).values())


def readings(path: Path) -> list[Path]:
    """Where a path leads, and before that, if it names a symbolic link, where the link itself is."""
    path = path.expanduser()
    target = Path(os.path.realpath(path))
    return [Path(os.path.realpath(path.parent), path.name), target] if path.is_symlink() else [target]


def holder(location: Path, known: list[Root]) -> Root | None:
    """The innermost root that `location` is in. The library's own folder may be inside another."""
    holding = (root for root in known if location.is_relative_to(root.location))
    return max(holding, key=lambda root: len(root.location.parts), default=None)


def add(catalog: Catalog, path: Path) -> tuple[Root, bytes]:
    """The root that holds `path`, made if there is none, and the path within it.

    Roots do not nest: a new one takes over those inside it.
    """
    link, location = readings(path)[0], readings(path)[-1]
    with catalog.write() as write:
        known = _user_roots(write, catalog.home, location)
        root = holder(location, known)
        if not location.exists() and not (root and root.location == location):
            raise NotFoundError(f"there is no file or folder {path}")
        _check_outside_home(location, catalog.home, path)
        if root:
            named = link if holder(link, known) == root else location  # naming a link does not name its target
            roots.choose(write, {named: None if named == root.location else False})
            return root, root.relative(named)
        root_id = roots.add(write, location)
        roots.choose(write, {location: None})
        return _with_inner_roots(write, catalog.home, root_id), b""


def uploads(catalog: Catalog) -> Root:
    """The root of the library's own files, made if there is none."""
    if root := next((root for root in all_roots(catalog) if root.is_uploads), None):
        return root
    with catalog.write() as write:
        if not any(root.is_uploads for root in roots.all_roots(write.connection, catalog.home).values()):
            roots.add(write, None)
    return uploads(catalog)


def relocate(catalog: Catalog, name: str, path: Path) -> Root:
    """Point a root at its new place. What was removed from it stays out."""
    location = readings(path)[-1]
    if not location.exists():
        raise NotFoundError(f"there is no folder {path}")
    _check_outside_home(location, catalog.home, path)
    with catalog.write() as write:
        known = roots.all_roots(write.connection, catalog.home).values()
        root = next((root for root in known if root.name == name and not root.is_uploads), None)
        if root is None:
            raise NotFoundError(f"the library has no folder named {name}; `crossfind status` lists them")
        others = [other for other in _user_roots(write, catalog.home, location) if other != root]
        if other := holder(location, others):
            raise BadRequestError(f"{path} is in the library already, under {other.name}")
        chosen = roots.all_choices(write.connection).items()
        moved = {
            location / old.relative_to(root.location): removed
            for old, removed in chosen
            if root.location in old.parents
        }
        roots.choose(write, {**moved, location: None})
        roots.update(write, root.id, location=os.fsencode(location))
        roots.set_volumes(write, root.id, {})
        return _with_inner_roots(write, catalog.home, root.id)


def _with_inner_roots(write: Write, home: Path, root_id: int) -> Root:
    outer = roots.all_roots(write.connection, home)[root_id]
    for inner in _user_roots(write, home, outer.location):
        if outer.location in inner.location.parents:
            roots.take_over(write, outer, inner)
            roots.choose(write, {inner.location: False})
    return outer


def _user_roots(write: Write, home: Path, near: Path) -> list[Root]:
    """Those on the same side of the home's edge as `near`. No scan crosses it, so the demo stays a root of its own."""
    inside = home.resolve()
    return [
        root
        for root in roots.all_roots(write.connection, home).values()
        if not root.is_uploads and root.location.is_relative_to(inside) == near.is_relative_to(inside)
    ]


def _check_outside_home(location: Path, home: Path, given: Path) -> None:
    if location.is_relative_to(home.resolve()) and not location.is_relative_to(home.resolve() / "demo"):
        raise BadRequestError(f"{given} is inside the library's own folder")
