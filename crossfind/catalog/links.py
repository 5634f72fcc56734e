"""Segments that belong together: a record and its attachments, and whatever shares a page, message or moment."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa
from sqlalchemy import Connection

from crossfind.catalog import reading
from crossfind.catalog.database import Write, chunks
from crossfind.catalog.files import PRESENT, update_files
from crossfind.catalog.reading import Segment
from crossfind.catalog.segments import PLACE_COLUMNS
from crossfind.catalog.tables import assets, files, links, mentions, segments
from crossfind.model.content import Modality
from crossfind.model.place import Place

_LONGEST_MOMENT = 31  # seconds; bounds the index range that is searched for overlaps
_MOST = 6  # linked segments of one segment

_IDS: sa.BindParameter[list[int]] = sa.bindparam("ids", expanding=True)
_ATTACHED = sa.select(links.c.segment_id, files.c.id, files.c.asset_id, files.c.path, assets.c.kind).select_from(
    links.join(files).join(assets)
)
_ATTACHMENTS = _ATTACHED.where(links.c.segment_id.in_(_IDS), PRESENT)
_RECORDS = (
    sa.select(files.c.asset_id, links.c.segment_id)
    .select_from(links.join(files))
    .where(files.c.asset_id.in_(_IDS), PRESENT)
)
_host = files.alias()
_HOSTED = (
    sa.select(_host.c.asset_id, files.c.asset_id)
    .join(_host, _host.c.id == files.c.host_id)
    .where(_host.c.asset_id.in_(_IDS), PRESENT)
)
_BESIDE = (
    sa.select(segments.c.id, *PLACE_COLUMNS)
    .where(
        segments.c.asset_id == sa.bindparam("asset"),
        (segments.c.modality == int(Modality.TEXT)) == sa.bindparam("text", type_=sa.Boolean),
    )
    .order_by(segments.c.start, segments.c.id)
)
# These only narrow the search to an index's range. `Place.meets` decides.
_WITH_ANCHOR = _BESIDE.where(segments.c.anchor == sa.bindparam("anchor")).limit(_MOST)
_NEAR_IN_TIME = _BESIDE.where(
    segments.c.anchor.is_(None), segments.c.start.between(sa.bindparam("a"), sa.bindparam("b"))
)


def attachments(connection: Connection, segment_ids: Collection[int]) -> list[tuple[int, int, int, str, str]]:
    """(record's segment id, file id, asset id, path, kind) of each attached file."""
    return sorted(connection.execute(_ATTACHMENTS, {"ids": list(segment_ids)}).all()) if segment_ids else []


def records_with_attachments(connection: Connection, most: int) -> list[int]:
    """The newest."""
    return list(
        connection.scalars(sa.select(links.c.segment_id).distinct().order_by(links.c.segment_id.desc()).limit(most))
    )


def recordings_with_notes(connection: Connection, most: int, windows: int) -> dict[int, tuple[int, list[int]]]:
    """By asset, for the newest that are attached to a record: that record, and some evenly spread sound windows."""
    is_sound = segments.c.modality + 0 == int(Modality.SOUND)  # so that the asset's index is used
    note = sa.func.max(links.c.segment_id)
    query = sa.select(files.c.asset_id, note).select_from(links.join(files)).group_by(files.c.asset_id)
    query = query.where(PRESENT, sa.exists().where(segments.c.asset_id == files.c.asset_id, is_sound))
    notes = dict(connection.execute(query.order_by(note.desc()).limit(most)).all())
    sounds = defaultdict(list)
    for chunk in chunks(notes):
        own = sa.select(segments.c.asset_id, segments.c.id).where(segments.c.asset_id.in_(chunk), is_sound)
        for asset, id_ in connection.execute(own.order_by(segments.c.id)):
            sounds[asset].append(id_)
    return {asset: (notes[asset], ids[:: -(-len(ids) // windows)]) for asset, ids in sounds.items()}


def words_of(connection: Connection, media: Collection[Segment]) -> dict[int, list[int]]:
    """For each picture or sound, the text segments linked to it."""
    ids = {"ids": list({segment.asset_id for segment in media})}
    records, subtitles = connection.execute(_RECORDS, ids).all(), connection.execute(_HOSTED, ids).all()
    found = {}
    for segment in media:
        owners = [segment.asset_id, *(hosted for host, hosted in subtitles if host == segment.asset_id)]
        tickets = sorted({record for asset_id, record in records if asset_id == segment.asset_id}, reverse=True)[:_MOST]
        found[segment.id] = tickets + [id_ for owner in owners for id_ in beside(connection, segment, owner, text=True)]
    return found


def media_of(connection: Connection, texts: Collection[Segment]) -> dict[int, list[int]]:
    """For each record or message, the pictures and sounds attached to it. For a cover, those of its own file."""
    attached = attachments(connection, [segment.id for segment in texts if segment.fields_json])
    found = {}
    for segment in texts:
        whole = [asset for record, _, asset, _, _ in attached if record == segment.id]
        if segment.is_cover and segment.locations[0].kind in ("image", "audio", "video"):
            whole = [segment.asset_id]
        found[segment.id] = reading.first_of(connection, whole[:_MOST], 2, media_only=True)
        if segment.locations[0].format in ("eml", "mbox", "msg"):
            found[segment.id] += beside(connection, segment, segment.asset_id, text=False)
    return found


def beside(connection: Connection, segment: Segment, asset_id: int, text: bool) -> list[int]:
    place, values = segment.place, {"asset": asset_id, "text": text}
    if place.anchor is not None:
        near = connection.execute(_WITH_ANCHOR, values | {"anchor": place.anchor})
    elif place.start is not None:
        near = connection.execute(_NEAR_IN_TIME, values | {"a": place.start - _LONGEST_MOMENT, "b": place.end})
    else:
        return []
    return [id_ for id_, *other in near if place.meets(Place(*other))][:_MOST]


def present_files(connection: Connection) -> list[tuple[int, str, str]]:
    """(id, path, format) of every file that can be linked to."""
    return list(
        connection.execute(sa.select(files.c.id, files.c.path, assets.c.format).join(assets).where(PRESENT)).all()
    )


def mentioned(connection: Connection) -> list[tuple[int, str, int, int | None, str]]:
    """(table's file id, its path, segment id, row, name) for each name in each copy of a table."""
    query = sa.select(files.c.id, files.c.path, segments.c.id, segments.c.row, mentions.c.name)
    query = query.select_from(mentions.join(segments).join(files, files.c.asset_id == segments.c.asset_id))
    return list(connection.execute(query.where(PRESENT).order_by(segments.c.id)).all())


def replace(
    write: Write, pairs: Iterable[tuple[int, int]], hosts: Mapping[int, int], warnings: Mapping[int, str]
) -> None:
    """Make the links exactly these (segment id, file id) pairs, and set every file's host and warning."""
    old, new = set(write.execute(sa.select(links)).all()), set(pairs)
    if stale := [{"segment": segment, "file": file} for segment, file in old - new]:
        write.execute(
            links.delete().where(
                links.c.segment_id == sa.bindparam("segment"), links.c.file_id == sa.bindparam("file")
            ),
            stale,
        )
    write.insert(links, [{"segment_id": segment, "file_id": file} for segment, file in new - old])
    for chunk in chunks({file for _, file in old ^ new}):
        write.touch_assets(write.connection.scalars(sa.select(files.c.asset_id).where(files.c.id.in_(chunk))))
    write.execute(files.update().where(files.c.warning.is_not(None)).values(warning=None))
    update_files(write, [{"file": file_id, "warning": warning} for file_id, warning in warnings.items()])
    subtitles = (
        sa.select(files.c.id, files.c.asset_id, files.c.host_id)
        .outerjoin(assets)
        .where((assets.c.format == "subtitles") | files.c.host_id.is_not(None))
    )
    moved = [row for row in write.execute(subtitles) if row.host_id != hosts.get(row.id)]
    update_files(write, [{"file": row.id, "host_id": hosts.get(row.id)} for row in moved])
    write.touch_assets(row.asset_id for row in moved)
    write.set(links_stale=False)
