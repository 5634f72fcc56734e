"""Gather the pairs of words and media that a head is trained on."""

from pathlib import Path
from typing import TypeAlias

from crossfind.catalog import files, links, reading
from crossfind.catalog.database import Catalog
from crossfind.catalog.roots import all_roots
from crossfind.errors import BadRequestError
from crossfind.media import jobs
from crossfind.media.fields import record_summary
from crossfind.media.pieces import Options, Piece
from crossfind.media.workers import Workers
from crossfind.model.stage import Stage

MOST_PAIRS = 5_000  # their states are held in memory

Pair: TypeAlias = tuple[str, Path]


def from_table(workers: Workers, table: Path) -> list[Pair]:
    """From a table with the columns `text` and `file`."""
    format_name, _ = workers.call(jobs.measure, table.absolute())
    pairs = []
    for piece in workers.stream(jobs.read, table.absolute(), format_name, Stage.WORDS, Options()):
        if isinstance(piece, Piece) and piece.fields:
            cells = {name.casefold(): value for name, value in piece.fields.items()}
            if not {"text", "file"} <= cells.keys():
                raise BadRequestError(
                    f"{table.name}, row {piece.place.row}: it needs both a `text` and a `file` column"
                )
            if not (path := table.absolute().parent / Path(cells["file"].replace("\\", "/")).expanduser()).is_file():
                raise BadRequestError(f"{table.name}, row {piece.place.row}: there is no file {cells['file']}")
            pairs.append((cells["text"], path))
    return pairs


def from_links(catalog: Catalog) -> list[Pair]:
    """The newest records' words, with the pictures and recordings that are attached to them."""
    with catalog.read() as connection:
        roots = all_roots(connection, catalog.home)
        attached = links.attachments(connection, links.records_with_attachments(connection, MOST_PAIRS))
        records = {segment.id: segment for segment in reading.visible(connection, {row[0] for row in attached})}
        found = [
            (records[id_], files.get(connection, file_id))
            for id_, file_id, _, _, kind in attached
            if kind in ("image", "audio", "video") and id_ in records
        ]
    paths = [
        (record_summary(record.fields, record.text), roots[file.root_id].file(file.relative))
        for record, file in found
        if file
    ]
    return [(text, path) for text, path in paths if path.is_file()][:MOST_PAIRS]
