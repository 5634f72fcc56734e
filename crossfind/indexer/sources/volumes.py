"""Tell a folder that was emptied from one whose drive is away."""

import os
from collections.abc import Collection, Iterable, Mapping, Set
from pathlib import Path

import psutil

from crossfind.catalog.roots import Root, Volume


def mount_points() -> frozenset[Path]:
    return frozenset(Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True))


def volume_at(folder: Path, mounts: Collection[Path] = ()) -> Volume | None:
    """None if the folder is not there."""
    try:
        status = folder.stat()
        # Device numbers change with the order in which drives are plugged in, and most file systems' own ids do not.
        number = (os.statvfs(folder).f_fsid if hasattr(os, "statvfs") else 0) or status.st_dev
    except OSError:
        return None
    return Volume(f"{number}{' mounted' * (folder in mounts)}", str(status.st_ino))


def beneath(names: Iterable[bytes], folders: Collection[bytes]) -> set[bytes]:
    """The relative paths that are one of `folders`, or in one."""
    prefixes = tuple(folder + b"/" if folder else b"" for folder in folders)
    return {name for name in names if (name + b"/").startswith(prefixes)} if folders else set()


def survey(
    root: Root, known: Mapping[bytes, Volume], stored: Set[bytes], offline: Set[bytes], found: Set[bytes]
) -> dict[bytes, Volume]:
    """The root's folder and the mount points in it: each as it is now, or if it is away, as it was."""
    mounts = mount_points()
    inside = {root.relative(mount) for mount in mounts if root.location in mount.parents}
    is_one_file = b"" in stored or b"" in found
    volumes = {}
    for relative in {b"", *inside, *known}:
        before = known.get(relative)
        now = volume_at(root.location.parent if is_one_file else root.file(relative), mounts)
        if (before and before._replace(away=False)) != now or not now:
            own, seen = beneath(stored, [relative]), beneath(found, [relative])
            is_same_drive = now and (now.filesystem == before.filesystem if before else not relative)
            # Another drive in the same place is the same data only if most of the files are on it.
            witnesses = own & offline or own
            if own and (not seen if is_same_drive else 2 * len(witnesses & seen) <= len(witnesses)):
                volumes[relative] = (before or Volume("", ""))._replace(away=True)
                continue
        if now and (not relative or relative in inside):
            volumes[relative] = now
    return volumes
