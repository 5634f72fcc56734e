"""Delete files from the catalog, and with them every trace of content that no other file has."""

from collections.abc import Iterable

import sqlalchemy as sa

from crossfind.catalog.database import Write, chunks
from crossfind.catalog.files import FILE_COLUMNS, File, under
from crossfind.catalog.tables import assets, changes, files, library, roots, segments, spaces, vectors

_KEPT_CHANGES = 10_000  # an index that is further behind than this rebuilds instead


def forget(write: Write, path: str) -> list[File]:
    """Remove the files under `path`, and the root if `path` names one."""
    removed = _delete_files(write, under(path))
    write.execute(roots.delete().where(roots.c.name == path))
    return removed


def forget_missing(write: Write) -> list[File]:
    """Nothing can be told of an offline root's files, so they stay."""
    return _delete_files(write, files.c.missing & files.c.root_id.in_(sa.select(roots.c.id).where(~roots.c.offline)))


def _delete_files(write: Write, which: sa.ColumnElement[bool]) -> list[File]:
    removed = [File(*row) for row in write.execute(sa.select(*FILE_COLUMNS).where(which))]
    hosted = sa.select(files.c.asset_id).where(files.c.host_id.in_(sa.select(files.c.id).where(which)))
    write.touch_assets([*(file.asset_id for file in removed), *write.connection.scalars(hosted)])
    write.execute(files.delete().where(which))
    write.set(links_stale=True)
    return removed


def sweep(write: Write) -> None:
    """Delete the assets that no file points to, earlier versions included, and the vectors that no segment needs."""
    orphans = list(
        write.connection.scalars(sa.select(assets.c.id).where(~sa.exists().where(files.c.asset_id == assets.c.id)))
    )
    write.touch_assets(orphans)
    _delete_assets(write, orphans)
    write.execute(vectors.delete().where(~sa.exists().where(segments.c.digest == vectors.c.digest)))


def _delete_assets(write: Write, asset_ids: Iterable[int]) -> None:
    for chunk in chunks(asset_ids):
        write.execute(assets.delete().where(assets.c.id.in_(chunk)))


def drop_history(write: Write) -> None:
    """Delete the spaces that are no longer in use, and all but the end of the change log."""
    in_use = [id_ for id_ in write.execute(sa.select(library.c.space_id, library.c.next_space_id)).one() if id_]
    used = spaces.alias()
    is_frozen_twin = sa.exists().where(
        used.c.id.in_(in_use), used.c.revision == spaces.c.revision, spaces.c.head_hash == ""
    )
    write.execute(spaces.delete().where(spaces.c.id.not_in(in_use), ~is_frozen_twin))  # `tune --undo` goes back to that
    if last := write.connection.scalar(
        sa.select(changes.c.number).order_by(changes.c.number.desc()).offset(_KEPT_CHANGES).limit(1)
    ):
        write.execute(changes.delete().where(changes.c.number <= last))
