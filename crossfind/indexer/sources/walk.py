"""List a root's files. Nothing is read but names, sizes, times and ignore files."""

import os
from dataclasses import dataclass, field

from crossfind.indexer.sources.rules import Rules
from crossfind.model.stamp import Stamp, stamp, stamp_of


@dataclass
class Walk:
    found: dict[bytes, Stamp] = field(default_factory=dict)
    unreadable: list[bytes] = field(default_factory=list)  # files and folders of which nothing could be told


def walk(rules: Rules) -> Walk:
    location = rules.root.location
    if os.path.isfile(location):
        return Walk({b"": stamp(location)})
    seen, waiting = Walk(), [(os.fsencode(location), b"")]
    found = seen.found
    while waiting:
        path, prefix = waiting.pop()
        if not (folder := rules.folder(prefix)):
            continue
        try:
            entries = list(os.scandir(path))
        except OSError as error:
            seen.unreadable += [] if isinstance(error, FileNotFoundError) else [prefix[:-1]]
            continue
        for entry in entries:
            relative = prefix + entry.name
            try:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, relative + b"/"))
                elif not rules.keeps_in(folder, relative, entry.name):
                    continue
                elif not entry.is_symlink():
                    found[relative] = stamp_of(entry.stat(follow_symlinks=False))
                elif rules.keeps_target(relative):
                    found[relative] = stamp_of(entry.stat(follow_symlinks=os.path.isfile(entry.path)))
            except OSError as error:
                seen.unreadable += [] if isinstance(error, FileNotFoundError) else [relative]
    return seen
