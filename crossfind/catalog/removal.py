"""Delete files from the catalog, and with them every trace of content that no other file has."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy import Connection

from crossfind.catalog import files as file_records
from crossfind.catalog import segments as segment_records
from crossfind.catalog import spaces as space_records
from crossfind.catalog.database import Write, chunks
from crossfind.catalog.files import PRESENT, File, FileState
from crossfind.catalog.tables import assets, changes, files, released, roots, segments, spaces, vectors

_KEPT_CHANGES = 10_000  # an index that is further behind than this rebuilds instead

# Nothing can be told of an offline root's files, so they stay.
_GONE = files.c.missing & files.c.root_id.in_(sa.select(roots.c.id).where(~roots.c.offline))
_UNUSED = ~sa.exists().where(segments.c.digest == vectors.c.digest)


def forget(write: Write, path: str) -> list[File]:
    """Remove the files under `path`."""
    return _delete_files(write, file_records.under(path))


def forget_missing(write: Write, among: Iterable[int] | None = None) -> list[File]:
    """Remove the files that have gone, or only those of them that held one of these assets."""
    if among is None:
        return _delete_files(write, _GONE)
    return [file for chunk in chunks(among) for file in _delete_files(write, _GONE & files.c.asset_id.in_(chunk))]


def may_have_moved(connection: Connection) -> bool:
    """Whether a file that is not hashed yet could be a missing one under a new name."""
    new = files.alias()
    sizes = sa.select(new.c.size).where(new.c.state == FileState.NEW, ~new.c.missing)
    return bool(connection.scalar(sa.select(sa.exists().where(_GONE, files.c.size.in_(sizes)))))


def _delete_files(write: Write, which: sa.ColumnElement[bool]) -> list[File]:
    removed = file_records.where(write.connection, which)
    hosted = sa.select(files.c.asset_id).where(files.c.host_id.in_(sa.select(files.c.id).where(which)))
    write.touch_assets([*(file.asset_id for file in removed), *write.connection.scalars(hosted)])
    write.execute(files.delete().where(which))
    write.set(links_stale=True, wipe_due=write.new_id())
    return removed


def drop_earlier_versions(write: Write) -> None:
    """Delete the assets that no file points to. Their vectors are only released."""
    is_orphan = ~sa.exists().where(files.c.asset_id == assets.c.id)
    for chunk in chunks(write.connection.scalars(sa.select(assets.c.id).where(is_orphan)).all()):
        write.touch_assets(chunk)
        segment_records.release(write, segments.c.asset_id.in_(chunk))
        write.execute(assets.delete().where(assets.c.id.in_(chunk)))


def drop_released_vectors(write: Write) -> None:
    """Delete those that no new segment has taken up."""
    in_any_space = vectors.c.space_id.in_(sa.select(spaces.c.id))  # lets the key be used
    write.execute(vectors.delete().where(in_any_space, vectors.c.digest.in_(sa.select(released.c.digest)), _UNUSED))
    write.execute(released.delete())


def sweep(write: Write) -> None:
    """Delete all content that no file has. This looks at every vector."""
    drop_earlier_versions(write)
    write.execute(vectors.delete().where(_UNUSED))
    write.execute(released.delete())


def drop_earlier_spaces(write: Write) -> None:
    """Delete the spaces that are no longer in use, but for any vector that is the only one of its segment."""
    state = space_records.state(write.connection)
    if not state.space:
        return
    current = vectors.alias()
    is_replaced = sa.exists().where(current.c.space_id == state.space.id, current.c.digest == vectors.c.digest)
    is_shown = sa.exists().where(
        segments.c.digest == vectors.c.digest, files.c.asset_id == segments.c.asset_id, PRESENT
    )
    for space in space_records.all_spaces(write.connection):
        # `tune --undo` goes back to a tuned space's frozen twin.
        if not any(space in (used, used.frozen(space.id)) for used in state.spaces):
            in_space = vectors.c.space_id == space.id
            write.execute(vectors.delete().where(in_space, is_replaced | ~is_shown))
            write.execute(spaces.delete().where(spaces.c.id == space.id, ~sa.exists().where(in_space)))


def trim_changes(write: Write) -> None:
    """Delete all but the end of the change log."""
    newest = sa.select(changes.c.number).order_by(changes.c.number.desc())
    if last := write.connection.scalar(newest.offset(_KEPT_CHANGES).limit(1)):
        write.execute(changes.delete().where(changes.c.number <= last))
