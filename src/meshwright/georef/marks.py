"""Where a marked target is, and which of its marks are blunders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from meshwright.geometry import Array, Camera, SparseModel
from meshwright.geometry.arrays import normalised
from meshwright.geometry.control import Mark, Target

_MIN_DEGREES = 1.0
_MOST_PAIRS = 200
_PIXELS, _SHARE_OF_SIDE = 5.0, 0.003
"""A mark that is further off than both is a blunder."""


def locate_targets(
    cameras: Sequence[Camera], targets: Sequence[Target]
) -> tuple[SparseModel, list[Target], dict[str, str]]:
    """The targets that can be located, as a model's points and with only their sound marks.

    Last comes, by name, why a target or a mark is not used.
    """
    by_name = {camera.name: camera for camera in cameras}
    side = max(max(c.intrinsics.width, c.intrinsics.height) for c in cameras)
    located, points, rejected = [], [], {}
    for target in targets:
        marks = [mark for mark in target.marks if mark.photo in by_name]
        kept = _agreeing(marks, by_name, max(_PIXELS, _SHARE_OF_SIDE * side))
        if (point := intersect(kept, by_name)) is None:
            few = "it is marked in fewer than two placed photos"
            rejected[target.name] = "its marks do not meet in one point" if marks[1:] else few
            continue
        for mark, miss in zip(marks, _misses(point, marks, by_name), strict=True):
            if mark not in kept:
                why = f"the mark is {miss:.0f} px from where the others put it"
                behind = "the other marks put it behind this camera"
                rejected[f"{target.name} in {mark.photo}"] = why if miss < np.inf else behind
        located.append(replace(target, marks=kept))
        points.append(point)
    index = {name: i for i, name in enumerate(by_name)}
    rows = [(i, index[m.photo], *m.pixel) for i, target in enumerate(located) for m in target.marks]
    table = np.array(rows).reshape(-1, 4)
    tracks = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:]
    colours = np.zeros((len(points), 3), np.uint8)
    model = SparseModel(tuple(cameras), np.reshape(points, (-1, 3)), colours, *tracks)
    return model, located, rejected


def intersect(marks: Sequence[Mark], cameras: Mapping[str, Camera]) -> Array | None:
    """The point nearest to the marks' rays, or None if they are all but parallel."""
    if len(marks) < 2:
        return None
    views = [cameras[mark.photo] for mark in marks]
    centres = np.array([view.centre for view in views])
    rays = [v.intrinsics.to_rays(np.array([m.pixel])) for v, m in zip(views, marks, strict=True)]
    along = normalised(np.vstack([r @ v.rotation for r, v in zip(rays, views, strict=True)]))
    if not (along @ along.T).min() < np.cos(np.radians(_MIN_DEGREES)):
        return None
    across, weights = np.eye(3) - along[:, :, None] * along[:, None], np.ones(len(marks))
    for _ in range(2):  # The second time by angles, as a mark's error is one.
        weighted = across * weights[:, None, None]
        point = np.linalg.solve(weighted.sum(axis=0), np.einsum("nij,nj->i", weighted, centres))
        weights = 1 / (np.sum((point - centres) ** 2, axis=1) + 1e-30)
    return point


def _misses(point: Array, marks: Sequence[Mark], cameras: Mapping[str, Camera]) -> Array:
    """(M,) pixels between each mark and the point; infinite where that is behind the camera."""
    found = np.full(len(marks), np.inf)
    for i, mark in enumerate(marks):
        pixels, depths = cameras[mark.photo].project(point[None])
        if depths[0] > 0:
            found[i] = np.linalg.norm(pixels[0] - mark.pixel)
    return found


def _agreeing(
    marks: Sequence[Mark], cameras: Mapping[str, Camera], tolerance: float
) -> tuple[Mark, ...]:
    """The most marks that show one point to within `tolerance` pixels: two or more, or none."""
    best, least = np.zeros(len(marks), bool), np.inf
    for some in (marks, *islice(combinations(marks, 2), _MOST_PAIRS)):
        if (point := intersect(some, cameras)) is None:
            continue
        errors = _misses(point, marks, cameras)
        near, cost = errors < tolerance, np.sum(np.minimum(errors, tolerance) ** 2)
        if near.sum() >= 2 and (-near.sum(), cost) < (-best.sum(), least):
            best, least = near, cost
        if best.all():
            break
    return tuple(mark for mark, near in zip(marks, best, strict=True) if near)
