"""Run the readers in this process."""

import numpy as np

from crossfind.media import formats
from crossfind.media.pieces import Options, Piece
from crossfind.media.source import Source
from crossfind.model.content import Modality
from crossfind.model.stage import Stage


def read(name, content, *stages, options=None):
    source = Source(name, content.encode() if isinstance(content, str) else content)
    reader = formats.open_reader(source, options or Options())
    return [piece for stage in stages or (Stage.WORDS, Stage.MEDIA) for piece in reader.read(stage)]


def of(modality, pieces):
    return [piece for piece in pieces if isinstance(piece, Piece) and piece.modality is modality]


def texts(name, content, *stages):
    return [piece.content.text for piece in of(Modality.TEXT, read(name, content, *stages))]


def pictures(name, content):
    return [piece.content.image for piece in of(Modality.PICTURE, read(name, content))]


def spans(pieces):
    return [(round(piece.place.start, 1), round(piece.place.end, 1)) for piece in pieces]


def likeness(first, second):
    return np.corrcoef([np.asarray(image.convert("RGB").resize((32, 24))).ravel() for image in (first, second)])[0, 1]
