"""Queue again what was read by an earlier version of a stage."""

from crossfind.catalog import queue
from crossfind.catalog.database import Catalog
from crossfind.media import versions


def queue_outdated(catalog: Catalog) -> None:
    """An ingest then does it after all other work, and the library stays searchable meanwhile."""
    current = versions.current()
    with catalog.read() as connection:
        if not queue.outdated(connection, current):
            return
    with catalog.write() as write:
        for name, stage in queue.outdated(write.connection, current):
            queue.refresh(write, name, stage, current[name, stage])
