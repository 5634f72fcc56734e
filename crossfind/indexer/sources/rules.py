"""What is left out of a root, and why.

An ignore file has the last word. Otherwise the deepest choice decides: a path that was added by name is in, though
it is hidden or inside a removed folder, and a removed one is out.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from crossfind.catalog import roots
from crossfind.catalog.files import shown
from crossfind.catalog.roots import Root
from crossfind.indexer.sources import ignore_files
from crossfind.indexer.sources.ignore_files import HOME_IGNORE_FILE, IGNORE_FILE, Line, Patterns
from crossfind.media import secrets
from crossfind.settings import Settings

_CLUTTER = frozenset(
    name.encode()
    for name in (
        *("node_modules", "bower_components", "site-packages", "__pycache__", "__MACOSX", "CVS", "@eaDir", "#recycle"),
        *("$RECYCLE.BIN", "System Volume Information", "lost+found", "Thumbs.db", "desktop.ini", "Desktop.ini"),
    )
)
_CLUTTER_STARTS = (b".", b"~$")  # hidden files, version control, and office lock files
_CLUTTER_ENDS = (b".crdownload", b".part", b"~")


def is_clutter(name: bytes) -> bool:
    return name.startswith(_CLUTTER_STARTS) or name in _CLUTTER or name.endswith(_CLUTTER_ENDS)


@dataclass(frozen=True)
class Folder:
    """The rules in force in one folder."""

    patterns: Patterns
    is_shut: bool = False  # left out, and entered only for something in it that was added by name


class Rules:
    """One root's rules. A folder is given by its prefix: its relative path and a slash, or nothing for the top."""

    def __init__(self, root: Root, settings: Settings, choices: Mapping[Path, bool]) -> None:
        self.root = root
        self.complaints: list[str] = []
        self.unread: list[bytes] = []  # folders whose ignore file could not be read, so any new file may be private
        self.changed_at: dict[bytes, float] = {}  # for each folder, when its ignore file last changed
        self._top = os.path.join(os.fsencode(root.location), b"")
        self._own_data = {os.fsencode(folder.resolve()) for folder in (settings.home, settings.cache)}
        chosen = {root.relative(path): removed for path, removed in choices.items() if root.location in path.parents}
        self._removed = {relative for relative, removed in chosen.items() if removed}
        self._named = chosen.keys() - self._removed
        self._above_named = {name[:end] for name in self._named for end, byte in enumerate(name) if byte == ord("/")}
        # The home's patterns hold from the top of each folder that was added, even one that is now inside another.
        tops = [b"", *(name + b"/" for name in self._named)]
        lines = [
            line.within(top)
            for line in self._lines(settings.home / HOME_IGNORE_FILE, b"")
            for top in (tops if line.is_anchored else [b""])
            if line.negated or not root.is_uploads  # an upload is as deliberate as can be
        ]
        self._folders: dict[bytes, Folder | None] = {b"": self._entered(b"", Patterns(lines))}

    def folder(self, prefix: bytes) -> Folder | None:
        """None if all of it is left out."""
        if prefix not in self._folders:
            above, name = _split(relative := prefix[:-1])
            parent, found = self.folder(above), None
            if parent and not parent.patterns.ignoring(prefix) and self._top + relative not in self._own_data:
                is_environment = os.path.exists(self._top + prefix + b"pyvenv.cfg")
                is_shut = relative not in self._named and (is_environment or self._shuts(parent, relative, name))
                if not is_shut or relative in self._above_named:
                    found = self._entered(prefix, parent.patterns, is_shut)
            self._folders[prefix] = found
        return self._folders[prefix]

    def keeps_in(self, folder: Folder, relative: bytes, name: bytes) -> bool:
        """Whether a file in that folder is in the library."""
        if self._shuts(folder, relative, name) and relative not in self._named:
            return False
        return not (folder.patterns.lines and folder.patterns.ignoring(relative))

    def keeps(self, relative: bytes) -> bool:
        above, name = _split(relative)
        folder = self.folder(above)
        return not relative or (folder is not None and self.keeps_in(folder, relative, name))

    def keeps_target(self, relative: bytes) -> bool:
        """False for a link to something in this root that is left out."""
        target = os.path.realpath(self._top + relative)
        return not target.startswith(self._top) or self.keeps(target.removeprefix(self._top))

    def ignoring(self, relative: bytes) -> Line | None:
        """The line that keeps a file or folder out, if one does."""
        above, _ = _split(relative)
        if folder := self.folder(above):
            return folder.patterns.ignoring(relative + b"/" * os.path.isdir(self._top + relative)) if relative else None
        return self.ignoring(above[:-1])

    def has_secret_name(self, relative: bytes) -> bool:
        """Its own, or that of what it links to."""
        path = self.root.file(relative)
        names = {path.name, os.path.basename(os.path.realpath(path))} if os.path.islink(path) else {path.name}
        return any(map(secrets.is_secret_name, names))

    def admits(self, relative: bytes) -> bool:
        """Whether an ignore file lets in this file, which looks like a secret."""
        folder = self.folder(_split(relative)[0])
        return folder is not None and folder.patterns.admits(relative or os.fsencode(self.root.location.name))

    def _shuts(self, folder: Folder, relative: bytes, name: bytes) -> bool:
        return folder.is_shut or is_clutter(name) or relative in self._removed

    def _entered(self, prefix: bytes, inherited: Patterns, is_shut: bool = False) -> Folder:
        own = self._lines(self.root.file(prefix) / IGNORE_FILE, prefix)
        patterns = Patterns([*inherited.lines, *(line.within(prefix) for line in own)]) if own else inherited
        return Folder(patterns, is_shut)

    def _lines(self, path: Path, prefix: bytes) -> list[Line]:
        if not os.path.lexists(path):
            return []
        try:
            lines, complaints = ignore_files.read(path)
            self.changed_at[prefix] = max(path.stat().st_ctime, self.changed_at.get(prefix, 0))
        except OSError as error:
            lines, complaints = [], [f"{shown(bytes(path))} cannot be read ({error.strerror}), so no new file is added"]
            self.unread += [] if self.root.is_uploads else [prefix]
        self.complaints += complaints
        return lines


def for_root(connection: Connection, settings: Settings, root: Root) -> Rules:
    return Rules(root, settings, {} if root.is_uploads else roots.all_choices(connection))


def secret_reason(why: str, relative: bytes, root: Root) -> str:
    """What `status` says of a file that was skipped as a secret."""
    name = shown(os.fsencode(root.file(relative).name))
    where = f"the home's `{HOME_IGNORE_FILE}` file" if root.is_uploads or not relative else f"a {IGNORE_FILE} beside it"
    return f"a secret: it {why}. The line `!{name}` in {where} lets it in"


def _split(relative: bytes) -> tuple[bytes, bytes]:
    above, slash, name = relative.rpartition(b"/")
    return above + slash, name
