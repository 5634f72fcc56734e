"""A picture's local features, by which it is known again in a crop or a photo of it.

ORB matches drawings and pages about as well as SIFT does, in a tenth of the time and a quarter of the space.
"""

import math
from collections import Counter
from typing import Any

import cv2
import numpy as np
from PIL.Image import Image

from crossfind.model.keypoints import Keypoints

QUERY_PIXELS = 900_000
_STORED_PIXELS = 600_000
_STEP = 1.2  # between the sizes at which corners are looked for
_CELL = 32  # pixels at a corner's own size
_BLUR = 0.8  # takes a clean page's hairlines closer to what a camera sees


def to_store(image: Image) -> bytes:
    """A page gets the most, since a query may show a small part of it."""
    pixels = min(_STORED_PIXELS, image.width * image.height)
    return _detected(image, pixels, most=max(600, 1_400 * pixels // _STORED_PIXELS), sizes=4).packed()


def of_query(image: Image) -> Keypoints:
    """More, and at smaller sizes too, since a figure that fills a photo may be a fifth of its page's width."""
    return _detected(image, min(QUERY_PIXELS, 4 * image.width * image.height), most=2_500, sizes=11)


def _detected(image: Image, pixels: int, most: int, sizes: int) -> Keypoints:
    scale = math.sqrt(pixels / (image.width * image.height))
    size = max(1, round(scale * image.width)), max(1, round(scale * image.height))
    grey = cv2.resize(
        np.asarray(image.convert("L")), size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    grey = cv2.GaussianBlur(grey, (0, 0), _BLUR)
    orb = cv2.ORB.create(4 * most, _STEP, sizes, edgeThreshold=16, fastThreshold=12)
    found = orb.detect(grey) if min(size) > 32 else ()
    corners, descriptors = orb.compute(grey, _evenly(found)[:most]) if found else ((), None)
    points = np.array([corner.pt for corner in corners], np.float32).reshape(-1, 2)
    return Keypoints(size, points, np.asarray(descriptors if corners else (), np.uint8).reshape(-1, Keypoints.BYTES))


def _evenly(corners: Any) -> list[Any]:
    """Each cell's best corner before any cell's second, or else a page's print would leave none for its figure."""
    taken: Counter[tuple[int, float, float]] = Counter()

    def turn(corner: Any) -> int:
        side = _CELL * _STEP**corner.octave
        taken[cell := (corner.octave, corner.pt[0] // side, corner.pt[1] // side)] += 1
        return taken[cell]

    return sorted(sorted(corners, key=lambda corner: -corner.response), key=turn)
