"""Matches between two photos: nearest descriptors, then epipolar geometry."""

from collections.abc import Sequence

import cv2
import numpy as np

from meshwright.geometry import Array, Intrinsics
from meshwright.sfm.features import Features, unit
from meshwright.sfm.words import learn_words, nearest_words

MIN_MATCHES = 15

_RATIO = 0.8
_CELL_SIZE = 150
_CELLS_PROBED = 4
_EPIPOLAR_PIXELS = 2.0
_STILL_PIXELS = 1.0
_MIN_INLIER_SHARE = 0.25


class DescriptorIndex:
    """One photo's descriptors in k-means cells. A query searches only the few nearest cells."""

    def __init__(self, descriptors: Array) -> None:
        vectors = unit(descriptors)
        words = (
            learn_words(vectors, max(1, len(vectors) // _CELL_SIZE), rounds=3)
            if len(vectors)
            else vectors
        )
        labels = nearest_words(vectors, words) if len(vectors) else np.empty(0, int)
        self.words = words[np.unique(labels)]
        self.members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        self.cells = [vectors[members] for members in self.members]

    def match(self, descriptors: Array) -> Array:
        """(M, 2) one-to-one rows of the index and of `descriptors` that pass the ratio test."""
        if not self.cells:
            return np.empty((0, 2), np.int32)
        queries = unit(descriptors)
        closeness = queries @ self.words.T
        cutoff = np.sort(closeness, axis=1)[:, -min(_CELLS_PROBED, len(self.words))]
        probed = np.ascontiguousarray((closeness >= cutoff[:, None]).T)
        best, second = np.full((2, len(queries)), -1, np.float32)
        nearest = np.zeros(len(queries), np.int32)
        for members, cell, asks in zip(self.members, self.cells, probed, strict=True):
            rows = np.flatnonzero(asks)
            similarity = queries[rows] @ cell.T
            each, winners = np.arange(len(rows)), similarity.argmax(axis=1)
            top, before = similarity[each, winners], best[rows]
            similarity[each, winners] = -1
            runner_up = similarity[each, similarity.argmax(axis=1)]
            second[rows] = np.maximum(np.maximum(second[rows], runner_up), np.minimum(top, before))
            nearest[rows] = np.where(top > before, members[winners], nearest[rows])
            best[rows] = np.maximum(top, before)
        distinct = np.flatnonzero(1 - best < _RATIO**2 * (1 - second))
        distinct = distinct[np.argsort(-best[distinct], kind="stable")]
        chosen = distinct[np.unique(nearest[distinct], return_index=True)[1]]
        return np.column_stack([nearest[chosen], chosen]).astype(np.int32)


def match_photo(
    features: Sequence[Features], lenses: Sequence[Intrinsics], pixels: Sequence[float]
) -> tuple[Array, ...]:
    """The verified (M, 2) matches of the first photo with each of the others.

    `pixels` are the sizes of the detector's pixels in each photo.
    """
    keypoints, descriptors, *_ = features[0]
    index, results = DescriptorIndex(descriptors), []
    for (others, queries, *_), lens, pixel in zip(
        features[1:], lenses[1:], pixels[1:], strict=True
    ):
        matches = index.match(queries)
        here, there = keypoints[matches[:, 0]], others[matches[:, 1]]
        # What stays in place is a watermark, dust or the room behind a turntable.
        moved = np.linalg.norm(here - there, axis=1) > _STILL_PIXELS * pixel
        here = _straightened(here[moved], lenses[0]) / pixels[0]
        there = _straightened(there[moved], lens) / pixel
        results.append(matches[moved][_consistent(here, there, _EPIPOLAR_PIXELS)])
    return tuple(results)


def _straightened(keypoints: Array, lens: Intrinsics) -> Array:
    return np.nan_to_num(lens.pinhole().to_pixels(lens.to_rays(keypoints)))


def _consistent(here: Array, there: Array, tolerance: float) -> Array:
    """The rows that one relative pose explains, or none if chance would explain as many."""
    if len(here) >= MIN_MATCHES:
        # A plane or a pure rotation may leave the fundamental matrix undetermined.
        for fit in (_fit_fundamental, _fit_homography):
            matrix, inliers = fit(here, there, tolerance)
            if matrix is not None:
                enough = inliers.sum() >= max(MIN_MATCHES, _MIN_INLIER_SHARE * len(here))
                return np.flatnonzero(inliers) if enough else np.empty(0, int)
    return np.empty(0, int)


def _fit_fundamental(here: Array, there: Array, tolerance: float) -> tuple[Array | None, Array]:
    try:
        return cv2.findFundamentalMat(here, there, cv2.USAC_DEFAULT, tolerance, 0.999, 3000)
    except cv2.error:  # It asserts when every sample is degenerate.
        return None, np.empty(0)


def _fit_homography(here: Array, there: Array, tolerance: float) -> tuple[Array | None, Array]:
    return cv2.findHomography(here, there, cv2.RANSAC, tolerance, maxIters=200)
