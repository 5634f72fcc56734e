"""Work out which files the names in records point to, and which video each subtitle file belongs to."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from crossfind.catalog import links, spaces
from crossfind.catalog.database import Catalog
from crossfind.indexer.keywords.analyzer import fold


class Names:
    """Finds a file by the name or path that somebody typed."""

    def __init__(self, paths: Iterable[tuple[int, str]]) -> None:
        self._by_name: defaultdict[str, list[tuple[int, str, list[str]]]] = defaultdict(list)
        for file_id, path in paths:
            parts = fold(path).split("/")
            self._by_name[parts[-1]].append((file_id, path, parts))

    def resolve(self, written: str, table: str) -> list[tuple[int, str]]:
        """The best matches for a name in the table at path `table`. More than one is an ambiguity."""
        words = written.replace("\\", "/").split(" ")
        for start in range(len(words)):  # "see pump noise.wav" may name "pump noise.wav" or "noise.wav"
            name = " ".join(words[start:]).lstrip("(")
            if found := self._best(name, table) or ("%" in name and self._best(unquote(name), table)):
                return found
        return []

    def _best(self, name: str, table: str) -> list[tuple[int, str]]:
        folder = posixpath.dirname(table)
        beside = posixpath.normpath(posixpath.join(folder, name))
        wanted, here = [part for part in fold(name).split("/") if part not in ("", ".", "..")], fold(folder).split("/")
        folded_beside = fold(beside).split("/")
        ranked = defaultdict(list)
        for file_id, path, parts in self._by_name.get(wanted[-1], ()) if wanted else ():
            agreeing, shared = _common(parts[::-1], wanted[::-1]), _common(parts[:-1], here)
            ranked[path == beside, parts == folded_beside, agreeing, shared, -len(parts)].append((file_id, path))
        if not ranked:
            return []
        best = max(ranked)
        # A path whose folder is wrong may name another machine's file; it is trusted only if its name is unique.
        contradicted = len(wanted) > 1 and best[2] == 1
        return [match for matches in ranked.values() for match in matches] if contradicted else ranked[best]


def _common(first: list[str], second: list[str]) -> int:
    return next(
        (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), min(len(first), len(second))
    )


def relink(catalog: Catalog) -> None:
    with catalog.read() as connection:
        if not spaces.state(connection).links_stale:
            return
    with catalog.write() as write:
        present, mentioned = links.present_files(write.connection), links.mentioned(write.connection)
        names = Names((file_id, path) for file_id, path, _ in present if mentioned)
        pairs, unclear = [], defaultdict(list)
        for table_id, table, segment_id, row, name in mentioned:
            matches = names.resolve(name, table)
            if len(matches) == 1:
                pairs.append((segment_id, matches[0][0]))
            elif matches:
                unclear[table_id].append(
                    f"row {row}: {name} could be {' or '.join(sorted(path for _, path in matches)[:3])}"
                )
        warnings = {
            id_: "; ".join(rows[:3]) + (f"; and {len(rows) - 3} more" if rows[3:] else "")
            for id_, rows in unclear.items()
        }
        links.replace(write, pairs, _hosts(present), warnings)


def _hosts(present: list[tuple[int, str, str]]) -> dict[int, int]:
    """talk.srt, talk.en.srt and talk.mp4.srt all belong to talk.mp4 in their folder. Video wins over audio."""
    recordings: dict[str, int] = {}
    for wanted in ("audio", "video"):
        recordings |= {fold(posixpath.splitext(path)[0]): id_ for id_, path, name in present if name == wanted}
    hosts = {}
    for file_id, path, name in present:
        stem = fold(path) if name == "subtitles" else ""
        while "." in posixpath.basename(stem).lstrip(".") and file_id not in hosts:
            stem = posixpath.splitext(stem)[0]
            if stem in recordings:
                hosts[file_id] = recordings[stem]
    return hosts
