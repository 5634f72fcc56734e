"""Read the text in a picture, with RapidOCR's bundled Latin and Chinese models."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from PIL import ImageOps
from PIL.Image import Image

from crossfind.errors import UnavailableError
from crossfind.media.layout.pages import plain_pieces
from crossfind.media.layout.rows import Cell, Word, cells_of
from crossfind.media.passages import clean
from crossfind.media.pieces import Piece
from crossfind.media.workers import pulse
from crossfind.model.place import Place
from crossfind.private_apis import rapidocr_detect, rapidocr_recognise
from crossfind.settings import cores

PIXELS = 2_500_000  # 10-point print on a full page is still legible
_PEEK_SIDE = 480  # most photos hold no text, and a look at this size says so
_DETECT_SIDE = 1_280
_QUERY_SIDE = 736  # a query's photo is framed on its words, and gets one look
_CONFIDENT = 0.8
_EDGE = 12  # grey levels from one pixel to the next
_LARGE_PRINT = 1.4  # times the usual line's height
_QUERY_COST = 250  # a line costs its length in heights; this is about eight lines of a page
_LEAST_COST = 7  # a shorter line is padded to this


def pieces(image: Image, place: Place) -> Iterator[Piece]:
    """Passages of the picture's text."""
    return plain_pieces(cells(image), place)


def cells(image: Image, known: str = "") -> list[Cell]:
    """The picture's lines of text, less those that are `known` already."""
    pulse()
    if _boxes(image, _PEEK_SIDE) is None or (outlines := _boxes(image, _DETECT_SIDE)) is None:
        return []
    known, slope = "".join(known.casefold().split()), _slope(outlines)
    return [
        cell
        for outline, text in _recognised(image, outlines)
        if "".join(text.casefold().split()) not in known
        for cell in cells_of(_words(clean(text), outline, slope, image.size))
    ]


def main_lines(image: Image, sharers: int = 1) -> tuple[list[str], float]:
    """For a query, which cannot wait for a whole page: its large print, and then what is nearest the middle.

    Also gives the share of the picture's edges that are among those lines.
    """
    if (outlines := _boxes(image, _QUERY_SIDE)) is None:
        return [], 0
    heights, lengths = np.sort(np.linalg.norm(outlines[:, [1, 3]] - outlines[:, :1], axis=2)).T
    off_centre = np.abs(outlines[..., 1].mean(1) - np.median(outlines[..., 1]))
    order = np.lexsort([off_centre, heights < _LARGE_PRINT * np.median(heights)])
    costs = np.maximum(lengths / np.maximum(heights, 1), _LEAST_COST)[order].cumsum()
    chosen = np.sort(order[: 1 + np.searchsorted(costs, _QUERY_COST / sharers)])
    lines = list(_recognised(image, outlines[chosen]))
    return [clean(text) for _, text in lines], _edges_among(image, [outline for outline, _ in lines]) if lines else 0


def _edges_among(image: Image, outlines: list[Any]) -> float:
    step = 1 + max(image.size) // _PEEK_SIDE
    edges = np.hypot(*np.gradient(np.asarray(image.reduce(step).convert("L"), np.float32))) > _EDGE
    corners = np.concatenate(outlines).astype(int).clip(0) // step
    (left, top), (right, bottom) = corners.min(0), corners.max(0) + 1
    return float(edges[top:bottom, left:right].sum() / max(edges.sum(), 1))


def _recognised(image: Image, outlines: Any) -> Iterator[tuple[Any, str]]:
    for outline, (text, score) in zip(outlines, rapidocr_recognise(_engine(), _bgr(image), outlines), strict=True):
        # A stray glyph or two is what textures and wheels are read as; in Chinese, two are a word.
        if score >= _CONFIDENT and len(text.strip().encode()) > 3:
            yield outline, text


def _slope(outlines: Any) -> float:
    """Of the lines, on a page that was scanned askew. An outline's corners run clockwise from the top left."""
    run, rise = (outlines[:, 1] - outlines[:, 0]).T
    return float(np.median(rise[run > run.max() / 2] / run[run > run.max() / 2])) if run.max() > 0 else 0


def _words(text: str, outline: Any, slope: float, size: tuple[int, int]) -> Iterator[Word]:
    """Each word takes its characters' share of the line."""
    top_left, top_right, bottom_right, bottom_left = outline
    height = float(np.linalg.norm(bottom_left - top_left))
    middle = float(outline[:, 1].mean() - slope * outline[:, 0].mean())
    for found in re.finditer(r"\.{4,}|(?:(?!\.{4})\S)+", text):
        shares = np.array(found.span())[:, None] / len(text)
        corners = np.concatenate(
            [top_left + shares * (top_right - top_left), bottom_left + shares * (bottom_right - bottom_left)]
        )
        (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
        box = left / size[0], top / size[1], right / size[0], bottom / size[1]
        yield Word(found[0], left, middle - 0.4 * height, right, middle + 0.4 * height, height, False, box)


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
