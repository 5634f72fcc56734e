"""Compare a root with the catalog, and record what is new, changed, gone or offline."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

from crossfind.catalog import files, queue, roots
from crossfind.catalog.database import Catalog, Write
from crossfind.catalog.files import File, FileState
from crossfind.catalog.roots import Root, Volume
from crossfind.indexer.faults import Faults, scan_source
from crossfind.indexer.sources import volumes
from crossfind.indexer.sources.rules import Rules, for_root, secret_reason
from crossfind.indexer.sources.settling import Settling, is_fresh
from crossfind.indexer.sources.walk import walk
from crossfind.media import secrets
from crossfind.media.formats import MEDIA_SUFFIXES
from crossfind.model.stamp import UNREADABLE, Stamp
from crossfind.settings import Settings

_MEDIA = tuple(suffix.encode() for suffix in MEDIA_SUFFIXES)


def scan_lock(catalog: Catalog, root: Root) -> AbstractContextManager[bool]:
    """Held from a scan's first look to its commit, so that it cannot bring back what is removed meanwhile."""
    return catalog.lock(f"scan-{root.id}")


def first_turn(root: Root, relative: bytes) -> int:
    """When a new or changed file is hashed."""
    rank = queue.INSPECT_MEDIA_RANK if relative.lower().endswith(_MEDIA) else queue.INSPECT_RANK
    return (queue.UPLOADS_ROUND if root.is_uploads else 0) + rank


@dataclass
class _Difference:
    changed: dict[bytes, Stamp]
    gone: set[bytes]
    offline: set[bytes]
    volumes: dict[bytes, Volume]
    is_root_away: bool
    is_complete: bool


class Scanner:
    def __init__(self, catalog: Catalog, settings: Settings, faults: Faults) -> None:
        self._catalog, self._settings, self._faults = catalog, settings, faults

    def rules(self, root: Root) -> Rules:
        with self._catalog.read() as connection:
            return for_root(connection, self._settings, root)

    def scan(self, root: Root, settling: Settling | None = None) -> bool:
        """Returns whether the scan is complete: with `settling`, files that are being written wait for the next."""
        with scan_lock(self._catalog, root):
            with self._catalog.read() as connection:
                if not (current := roots.all_roots(connection, self._settings.home).get(root.id)):
                    return True  # removed while this waited for the lock
                rules, stored = for_root(connection, self._settings, root := current), files.stamps(connection, root.id)
                known, offline = roots.volumes_of(connection, root.id), files.offline(connection, root.id)
                flagged = files.secrets(connection, root.id)
            now = _compare(rules, stored, offline, known, settling)
            overruled = {
                file: was_admitted
                for file, was_admitted in flagged.items()
                if file.relative not in now.offline and rules.admits(file.relative) != was_admitted
            }
            is_moved = (now.offline, now.volumes, now.is_root_away) != (offline, known, root.offline)
            if now.changed or now.gone or overruled or is_moved:
                with self._catalog.write() as write:
                    if root.id in roots.all_roots(write.connection, self._settings.home):
                        _overrule(write, rules, overruled)
                        _record(write, root, now, offline)
        self._report(root, rules)
        return now.is_complete

    def _report(self, root: Root, rules: Rules) -> None:
        if not rules.complaints:
            self._faults.clear(scan_source(root.id))
        else:
            self._faults.note(scan_source(root.id), "an ignore file needs mending", "; ".join(rules.complaints[:5]))


def _compare(
    rules: Rules,
    stored: Mapping[bytes, Stamp],
    offline: set[bytes],
    known: Mapping[bytes, Volume],
    settling: Settling | None,
) -> _Difference:
    root, seen = rules.root, walk(rules)
    found = seen.found | {
        name: UNREADABLE for name in seen.unreadable if name and stored.get(name, UNREADABLE) == UNREADABLE
    }
    changed = {} if found == stored else dict(found.items() - stored.items())
    unseen = stored.keys() - found.keys()
    left_out = {name for name in unseen if not rules.keeps(name)}
    drives = volumes.survey(root, known, stored.keys() - left_out if left_out else stored.keys(), offline, found.keys())
    away = [*seen.unreadable, *(name for name, volume in drives.items() if volume.away)]
    unknown = volumes.beneath(unseen - left_out, away)
    # An ignore file that is being saved is empty for a moment.
    saving = [prefix for prefix, changed_at in rules.changed_at.items() if settling and is_fresh(changed_at)]
    doubtful = volumes.beneath(changed.keys() - stored.keys(), [prefix[:-1] for prefix in (*rules.unread, *saving)])
    unsettled = settling.unsettled(changed) if settling else set()
    return _Difference(
        changed={name: stamp for name, stamp in changed.items() if name not in doubtful and name not in unsettled},
        gone=unseen - unknown,
        offline=unknown,
        volumes=drives,
        is_root_away=b"" in away or (b"" not in drives and not root.is_uploads),
        is_complete=not (unsettled or saving),
    )


def _record(write: Write, root: Root, now: _Difference, was_offline: set[bytes]) -> None:
    roots.update(write, root.id, offline=now.is_root_away)
    roots.set_volumes(write, root.id, now.volumes)
    files.record_offline(write, root.id, now.offline - was_offline, True)
    files.record_offline(write, root.id, was_offline - now.offline, False)
    if now.changed:
        queued = {name: (stamp, first_turn(root, name)) for name, stamp in now.changed.items()}
        files.record_changes(write, root.id, root.name, queued)
    if now.gone:
        files.record_gone(write, root.id, now.gone)


def _overrule(write: Write, rules: Rules, was_admitted: Mapping[File, bool]) -> None:
    """A `!` line has been added for each of these secrets, or taken away."""
    for file, admitted in was_admitted.items():
        if admitted:
            why = secrets.BY_NAME if rules.has_secret_name(file.relative) else secrets.BY_CONTENT
            files.refuse(write, file, FileState.SECRET, secret_reason(why, file.relative, rules.root))
        else:
            files.update_files(write, [{"file": file.id, "state": FileState.NEW, "reason": None}])
