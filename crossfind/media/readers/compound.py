"""Documents that hold text and other files: office files, web pages, books and mail."""

import itertools
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from crossfind.errors import UnreadableError, UnsupportedError
from crossfind.media import formats, limits, secrets, sections
from crossfind.media.decoding import stills
from crossfind.media.passages import one_line, unwrapped
from crossfind.media.pieces import Notice, Pieces, Reader
from crossfind.media.source import Source
from crossfind.media.workers import explained, pulse
from crossfind.model.place import Place
from crossfind.model.stage import Stage

_ICON_SIDE = 64  # bullets, rules and tracking pixels are smaller


@dataclass(frozen=True)
class Prose:
    text: str
    place: Place
    title: str | None = None
    headings: tuple[str, ...] = ()  # that it is under, outermost first
    is_pointer: bool = False


@dataclass(frozen=True)
class Embedded:
    name: str
    data: bytes
    place: Place
    attached: bool = False  # has a name that its author gave it


Blocks: TypeAlias = Iterator[Prose | Embedded]


class Compound(Reader):
    """A format yields its blocks; embedded files go to their own readers, stage by stage."""

    def blocks(self) -> Blocks:
        raise NotImplementedError

    def read(self, stage: Stage) -> Pieces:
        indices = itertools.count()
        for block in self.blocks():
            pulse()
            if isinstance(block, Embedded):
                yield from self._read_embedded(block, next(indices), stage)
            elif stage is Stage.WORDS:
                text = unwrapped(block.text)
                yield from sections.pieces(text, block.place, block.title, block.headings, is_pointer=block.is_pointer)

    def embedded(self, index: int) -> Source:
        files = (block for block in self.blocks() if isinstance(block, Embedded))
        return self._source(next(itertools.islice(files, index, None)))

    def _source(self, block: Embedded) -> Source:
        limits.check(self.source.depth + 1, limits.NESTING, "levels of attachments")
        return Source(block.name, block.data, self.source.depth + 1)

    def _read_embedded(self, block: Embedded, index: int, stage: Stage) -> Pieces:
        label = one_line(block.name) if block.attached else block.place.label
        try:
            source = self._source(block)
            format_name = formats.identify(source)
            if secrets.is_secret_name(block.name) or (
                format_name in formats.PLAIN_FORMATS and secrets.holds_key([block.data])
            ):
                raise UnsupportedError("it looks like a file of keys or passwords")
            if format_name == "image" and not block.attached and _is_icon(source):
                return
            for piece in formats.open_reader(source, replace(self.options, after=0), format_name).read(stage):
                if isinstance(piece, Notice):
                    yield piece
                    continue
                part = f"{index}/{piece.place.part}" if piece.place.part else str(index)
                page = piece.place.page if block.attached else block.place.page
                place = piece.place._replace(
                    page=page,
                    label=label,
                    section=block.place.section,
                    part=part,
                    anchor=block.place.anchor,
                )
                yield replace(piece, place=place)
        except Exception as error:
            if not isinstance(problem := explained(error), UnreadableError):
                raise
            yield Notice(f"{one_line(block.name)} inside it was left out: {problem}")


def _is_icon(source: Source) -> bool:
    with stills.open_image(source) as image:
        return min(image.size) < _ICON_SIDE


def check_unpacked(source: Source) -> None:
    """Refuse a zip-based file by the sizes that it declares, before anything is unpacked."""
    with source.open() as stream:
        if stream.read(4) == b"\xd0\xcf\x11\xe0":
            raise UnreadableError("locked with a password, or in an old Office format under a new name")
        with zipfile.ZipFile(stream) as archive:
            limits.check(sum(entry.file_size for entry in archive.infolist()), limits.UNPACKED_BYTES, "bytes unpacked")
