"""Whether two pictures show the same thing: their local features must agree on one change of viewpoint."""

from typing import Any, NamedTuple

import cv2
import faiss
import numpy as np
from numpy.typing import NDArray

from crossfind.model.box import Box
from crossfind.model.content import Floats, Ids
from crossfind.model.keypoints import Keypoints

_RATIO = 0.9  # of the second nearest descriptor's distance; loose, since RANSAC has the last word
_FARTHEST = 64  # bits
_TOLERANCE = 4  # pixels
_FEWEST = 10  # any eight or so agree by chance
_GRID = 6


class Fit(NamedTuple):
    inliers: Ids  # of the query's keypoints
    cells: Ids  # where each is, on a grid over what the two pictures share
    filled: int  # cells in which both have anything to match
    box: Box  # the query's frame, on the other picture


def fit(query: Keypoints, other: Keypoints) -> Fit | None:
    own, others = _pairs(query, other)
    if len(own) < _FEWEST:
        return None
    matrix, mask = cv2.findHomography(
        query.points[own], other.points[others], cv2.USAC_PROSAC, _TOLERANCE, maxIters=1_000
    )
    if matrix is None or not _is_a_view(matrix, query.points[own[agree := mask.ravel() > 0]]):
        return None
    # One corner is found again at several sizes, and counts once.
    _, distinct = np.unique(other.points[others[agree]] // _TOLERANCE, axis=0, return_index=True)
    inliers, landed = own[agree][distinct], _moved(query.points, matrix)
    inside = landed[((landed >= 0) & (landed < other.size)).all(axis=1)]
    if min(len(inliers), len(inside)) < _FEWEST:
        return None
    low, high = inside.min(0), inside.max(0) + 1

    def cells(points: Floats) -> Ids:
        return np.asarray(((points - low) / (high - low) * _GRID).clip(0, _GRID - 1).astype(np.int64) @ [1, _GRID])

    shared = other.points[((other.points >= low) & (other.points < high)).all(axis=1)]
    left, top, right, bottom = (np.concatenate([low / other.size, high / other.size]).clip(0, 1).round(4)).tolist()
    filled = len(np.union1d(cells(inside), cells(shared)))
    return Fit(inliers, cells(landed[inliers]), filled, (left, top, right, bottom))


def _pairs(query: Keypoints, other: Keypoints) -> tuple[Ids, Ids]:
    """Nearest first, and each keypoint at most once."""
    if min(len(query.points), len(other.points)) < _FEWEST:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    distances, nearest = faiss.knn_hamming(other.descriptors, query.descriptors, 2)
    clear = np.flatnonzero((distances[:, 0] < _RATIO * distances[:, 1]) & (distances[:, 0] < _FARTHEST))
    clear = clear[np.argsort(distances[clear, 0], kind="stable")]
    others = clear[np.sort(np.unique(nearest[clear, 0], return_index=True)[1])]
    return nearest[others, 0], others


def _is_a_view(matrix: NDArray[Any], points: Floats) -> bool:
    """No camera mirrors a picture, folds it, or squeezes it to a line."""
    if len(points) < _FEWEST:
        return False
    (left, top), (right, bottom) = points.min(0), points.max(0)
    corners = _moved(np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32), matrix)
    sides = np.roll(corners, -1, axis=0) - corners
    following = np.roll(sides, -1, axis=0)
    turns = sides[:, 0] * following[:, 1] - sides[:, 1] * following[:, 0]
    scales = np.linalg.norm(sides, axis=1) / (np.tile([right - left, bottom - top], 2) + 1e-6)
    return bool((turns > 0).all() and scales.max() < 3 * scales.min())


def _moved(points: Floats, matrix: NDArray[Any]) -> Floats:
    return np.asarray(cv2.perspectiveTransform(points[None], matrix)[0], np.float32)
