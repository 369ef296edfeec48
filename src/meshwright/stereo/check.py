"""Turns planes into a depth map of what other views confirm."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from meshwright.compute.kernels import F, kernel
from meshwright.geometry import Array, Camera, DepthMap
from meshwright.geometry.agreement import compare_views
from meshwright.geometry.depth import GUESSED
from meshwright.geometry.view import View
from meshwright.stereo.gaps import fill_gaps
from meshwright.stereo.levels import Estimate, every_nth, halved
from meshwright.stereo.state import COST, DISPARITY, SLOPE_X, SLOPE_Y

TOLERANCE = 0.6
"""How far two views may disagree, in pixels of the working image."""
ROUGH = 2.0
"""Whole patches that agree this well are kept too, as guesses."""
ENOUGH_VIEWS = 4
RESOLUTION = {1: 1.4, 2: 1.15}
"""The finest detail that the window resolves, in cells, by the pixels from cell to cell."""
SPECK = 30
"""Patches of fewer cells are dropped."""


def cross_check(
    views: Sequence[View], cameras: Sequence[Camera], estimates: Sequence[Estimate]
) -> DepthMap:
    """The map of the one view in `views`, which is the first of `cameras` and `estimates`."""
    mine = estimates[0]
    own, support, roughly, scatter = _agreement(cameras, estimates)
    known = _without_specks(support)
    confidence = support * np.float32(1 + 1 / ENOUGH_VIEWS) / (support + 1)
    confidence *= np.clip(1 - mine.planes[..., COST], 0.1, 1)

    colours = halved(views[0].image, mine.spacing.bit_length() - 1)
    kept = known | _without_specks(np.minimum(roughly, 1))
    planes = fill_gaps(mine.planes, kept, own.depth > 0, colours)
    np.copyto(planes, mine.planes, where=kept[..., None])
    result = unchecked(cameras[0], replace(mine, planes=planes))
    confidence = np.where(known, confidence, np.float32(GUESSED) * (result.depth > 0))
    noise, resolution = _noise(own, support, scatter), RESOLUTION[mine.spacing]
    return replace(
        result, confidence=confidence, colours=colours, noise=noise, resolution=resolution
    )


def confirmed(cameras: Sequence[Camera], estimates: Sequence[Estimate]) -> Array:
    """The cells of the first view that another agrees with, less lone ones and specks."""
    return _without_specks(_agreement(cameras, estimates)[1])


def _agreement(
    cameras: Sequence[Camera], estimates: Sequence[Estimate]
) -> tuple[DepthMap, Array, Array, Array]:
    """The first view's map; per cell, the views that agree, those that do roughly, and the gaps."""
    mine = estimates[0]
    own = unchecked(cameras[0], mine)
    support, roughly, scatter = np.zeros((3, *own.depth.shape), np.float32)
    for camera, estimate in zip(cameras[1:], estimates[1:], strict=True):
        other, tolerance = unchecked(camera, estimate), TOLERANCE / mine.spacing
        agrees, depth = compare_views(own, other, tolerance, where=support < ENOUGH_VIEWS)
        support += agrees
        gap = np.abs(depth - own.depth)
        scatter += gap * agrees
        roughly += (depth > 0) & (gap * mine.planes[..., DISPARITY] < ROUGH * own.depth)
    return own, support, roughly, scatter


def _without_specks(support: Array) -> Array:
    """One view may agree by chance, so it counts only among cells that are mostly confirmed."""
    crowd = cv2.blur((support > 0).astype(np.float32), (7, 7))
    enough = support >= np.where(crowd > 0.6, 1, 2)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(enough.view(np.uint8))
    return np.asarray(enough & (stats[:, cv2.CC_STAT_AREA] >= SPECK)[patches])


def _noise(own: DepthMap, support: Array, scatter: Array) -> Array:
    """The local mean gap to the agreeing views, along the normal and in footprints."""
    scale = np.abs(own.normals[..., 2]) * np.float32(own.camera.intrinsics.focal)
    gaps, counts = (
        cv2.blur(a, (15, 15)) for a in (scatter * scale / np.maximum(own.depth, 1e-30), support)
    )
    usual = np.float32(gaps.sum() / max(counts.sum(), 1))
    return np.asarray((np.maximum(gaps, 0) + usual / 16) / (counts + 1 / 16), np.float32)


def unchecked(camera: Camera, estimate: Estimate) -> DepthMap:
    """Depths and normals of planes that were found in the working image. It has no colours."""
    lens, shape = camera.intrinsics, estimate.planes.shape[:2]
    depth, normals = np.zeros(shape, np.float32), np.zeros((*shape, 3), np.float32)
    numbers = lens.fx, lens.fy, lens.cx, lens.cy, estimate.spacing, estimate.unit
    _depths_and_normals(estimate.planes, tuple(map(F, numbers)), depth, normals)
    grid = camera.with_intrinsics(every_nth(lens, estimate.spacing))
    nothing = np.zeros((*shape, 3), np.uint8)
    return DepthMap(grid, depth, normals, np.zeros_like(depth), nothing)


@kernel
def _depths_and_normals(
    planes: Array, numbers: tuple[float, ...], depth: Array, normals: Array
) -> None:
    fx, fy, cx, cy, spacing, unit = numbers
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            d, a, b = (
                planes[row, column, DISPARITY],
                planes[row, column, SLOPE_X],
                planes[row, column, SLOPE_Y],
            )
            if d > F(1e-3):
                x, y = F(column) * spacing + F(0.5) - cx, F(row) * spacing + F(0.5) - cy
                nx, ny, nz = a * fx, b * fy, d - a * x - b * y
                scale = F(-1) / np.sqrt(nx * nx + ny * ny + nz * nz)
                depth[row, column] = unit / d
                normals[row, column, 0], normals[row, column, 1] = nx * scale, ny * scale
                normals[row, column, 2] = nz * scale
