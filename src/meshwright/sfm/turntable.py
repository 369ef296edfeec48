"""Recognising a subject that turns before a still background.

The background would place the cameras on one spot, so its keypoints are set aside. The camera may
be held by hand: "still" is up to a small homography.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from meshwright.compute import Workers, select
from meshwright.geometry import Array, Camera, Photo
from meshwright.sfm.features import Features
from meshwright.sfm.matching import MIN_MATCHES, DescriptorIndex

_MIN_PHOTOS = 6
_MISSES = 4
_WITNESSES = (0.19, 0.38, 0.62, 0.81)
"""Shares of a stand. They avoid simple fractions, at which a later round repeats a view."""
_NEIGHBOURS = 10
_MIN_DEGREES = 45
_MIN_AREA = 0.1
# Shares of a photo's longer side.
_MAX_SHIFT = 0.2
_MISFIT = 0.01


@dataclass(frozen=True, eq=False)
class Stand:
    """Photos that show the same background in about the same place."""

    names: tuple[str, ...]
    warps: Array
    """(N, 3, 3) homographies from one view of the background to each photo."""

    def turns(self, cameras: Sequence[Camera]) -> bool:
        """Whether cameras that were placed by the subject go round it. The background of a camera
        that really did so would have left the picture."""
        ahead = np.array([c.rotation[2] for c in cameras if c.name in self.names]).reshape(-1, 3)
        return bool((ahead @ ahead.T).min(initial=1) < np.cos(np.radians(_MIN_DEGREES)))


def find_stands(photos: Sequence[Photo], features: Sequence[Features]) -> tuple[Stand, ...]:
    """Runs of photos, in their order, that may be of a turntable. Masked photos need no help."""
    free, stands = [i for i, photo in enumerate(photos) if not photo.read_mask], []
    for anchor in free[:: _MIN_PHOTOS // 2]:
        size = photos[anchor].width, photos[anchor].height
        alike = [i for i in free if (photos[i].width, photos[i].height) == size]
        if anchor in alike and (warps := _stand_at(anchor, alike, features, size)):
            names = tuple(photos[i].name for i in sorted(warps))
            stands.append(Stand(names, np.stack([warps[i] for i in sorted(warps)])))
            free = [i for i in free if i not in warps]
    return tuple(stands)


def _stand_at(
    anchor: int, alike: list[int], features: Sequence[Features], size: tuple[int, int]
) -> dict[int, Array]:
    """Each member's homography from the anchor, or nothing."""
    keypoints, descriptors, *_ = features[anchor]
    if len(keypoints) < MIN_MATCHES:
        return {}
    index, side, at = DescriptorIndex(descriptors), max(size), alike.index(anchor)

    def follow(others: Iterable[int], usable: Array) -> dict[int, tuple[Array, Array]]:
        found, misses = {}, 0
        for other in others:
            theirs = features[other]
            mine, rows = index.match(theirs.descriptors).T
            here, there = keypoints[mine], theirs.keypoints[rows]
            near = usable[mine] & (np.linalg.norm(here - there, axis=1) < _MAX_SHIFT * side)
            warp, fits = _homography(here[near], there[near], _MISFIT * side)
            misses = 0 if len(fits) else misses + 1
            if misses == _MISSES:
                break
            if len(fits):
                found[other] = warp, mine[near][fits]
        return found

    runs = [rows for _, rows in follow(alike[at + 1 :], np.ones(len(keypoints), bool)).values()]
    if len(runs) < _MIN_PHOTOS - 1:
        return {}
    # What a moving camera shares with the anchor fades; a still background does not.
    _, middle, last = (np.median(part) for part in np.array_split(list(map(len, runs)), 3))
    lasting = np.bincount(np.concatenate(runs), minlength=len(keypoints)) > len(runs) / 2
    if last < 0.6 * middle or lasting.sum() < MIN_MATCHES:
        return {}
    if cv2.contourArea(cv2.convexHull(keypoints[lasting])) < _MIN_AREA * size[0] * size[1]:
        return {}  # A watermark.
    members = follow(alike[at + 1 :], lasting) | follow(alike[:at][::-1], lasting)
    return {anchor: np.eye(3)} | {i: warp for i, (warp, _) in members.items()}


def _homography(here: Array, there: Array, tolerance: float) -> tuple[Array, Array]:
    """The homography and the rows that it explains, or none if they are few."""
    if len(here) >= MIN_MATCHES:
        warp, fits = cv2.findHomography(here, there, cv2.RANSAC, tolerance, maxIters=300)
        if warp is not None and fits.sum() >= MIN_MATCHES:
            return warp, np.flatnonzero(fits)
    return np.eye(3), np.empty(0, int)


def without_background(
    photos: Sequence[Photo], features: Sequence[Features], stands: Sequence[Stand], workers: Workers
) -> Sequence[Features]:
    """Each photo's features, less those that stay in place within its stand."""
    number = {photo.name: i for i, photo in enumerate(photos)}
    groups, warps = [[i] for i in range(len(photos))], [np.empty((0, 3, 3))] * len(photos)
    for stand in stands:
        count = len(stand.names)
        for at, name in enumerate(stand.names):
            others = [(at + round(share * count)) % count for share in _WITNESSES]
            groups[number[name]] += [number[stand.names[other]] for other in others]
            warps[number[name]] = stand.warps[others] @ np.linalg.inv(stand.warps[at])
    sides = [max(photo.width, photo.height) for photo in photos]
    chosen = [select(features, group) for group in groups]
    return workers.keep("Setting the background aside", _moving, chosen, warps, sides)


def _moving(features: Sequence[Features], warps: Array, side: int) -> Features:
    mine = features[0]
    if not len(warps):
        return mine
    index, votes = DescriptorIndex(mine.descriptors), np.zeros(len(mine.keypoints))
    for theirs, warp in zip(features[1:], warps, strict=True):
        rows, others = index.match(theirs.descriptors).T
        expected = cv2.perspectiveTransform(mine.keypoints[None], warp)[0][rows]
        misfits = np.linalg.norm(expected - theirs.keypoints[others], axis=1)
        votes[rows] += misfits < 3 * _MISFIT * side
    # Not every keypoint of the background is found again, but some of its neighbours are.
    near = KDTree(mine.keypoints).query(mine.keypoints, _NEIGHBOURS)[1]
    kept = (votes < 2) & (np.mean(votes[near] >= 2, axis=1) < 0.2)
    return Features(
        mine.keypoints[kept], mine.descriptors[kept], mine.colours[kept], mine.sharpness
    )
