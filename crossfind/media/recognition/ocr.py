"""Read the text in a picture, with RapidOCR's bundled Latin and Chinese models."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from crossfind.errors import UnavailableError
from crossfind.media.passages import passages
from crossfind.media.pieces import Piece
from crossfind.media.workers import pulse
from crossfind.model.place import Place
from crossfind.private_apis import rapidocr_detect, rapidocr_recognise
from crossfind.settings import cores

PIXELS = 2_500_000  # 10-point print on a full page is still legible
_PEEK_SIDE = 480  # most photos hold no text, and a look at this size says so
_DETECT_SIDE = 1_280
_CONFIDENT = 0.8


def pieces(image: Image, place: Place, title: str | None = None, known: str = "") -> Iterator[Piece]:
    """Passages of the picture's text, less the lines that are `known` already."""
    pulse()
    known = "".join(known.casefold().split())
    new = [line for line in lines(image) if "".join(line.casefold().split()) not in known]
    return passages("\n".join(new), place, title)


def lines(image: Image) -> list[str]:
    engine = _engine()
    if _boxes(image, _PEEK_SIDE) is None:
        return []
    boxes = _boxes(image, _DETECT_SIDE)
    if boxes is None:
        return []
    # A stray glyph or two is what textures and wheels are read as; in Chinese, two are a word.
    return [
        text
        for text, score in rapidocr_recognise(engine, _bgr(image), boxes)
        if score >= _CONFIDENT and len(text.strip().encode()) > 3
    ]


def _boxes(image: Image, side: int) -> Any:
    """Outlines of the lines of text, found at a size of at most `side` and scaled back."""
    small = ImageOps.contain(image, (side, side)) if max(image.size) > side else image
    if min(small.size) < 32:
        small = ImageOps.expand(small, (0, 0, max(0, 32 - small.width), max(0, 32 - small.height)), "white")
    boxes = rapidocr_detect(_engine(), _bgr(small))
    return None if boxes is None else np.float32(boxes * max(1, max(image.size) / side))


def _bgr(image: Image) -> Any:
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])


@cache
def _engine() -> Any:
    try:
        from rapidocr import RapidOCR

        return RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_vertical_padding": False,
                "Det.limit_side_len": 32,  # no enlarging
                "Rec.rec_batch_num": 1,  # batches are padded to their longest line
                "EngineConfig.onnxruntime.intra_op_num_threads": cores(),
            }
        )
    except Exception as error:
        raise UnavailableError(f"could not load the OCR models (CROSSFIND_OCR=0 goes without): {error}") from error
