"""Filling an orthophoto's holes, such as trees and water, straight from the photos."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates

from meshwright.compute import Workers
from meshwright.geometry import Array, Camera, Photo
from meshwright.geometry.arrays import normalised
from meshwright.geometry.crs import convert
from meshwright.geometry.maps import Map

_BLOCK = 16
"""The pixels in a square of this side all come from one photo."""
_MARGIN = 0.02
_LEAST_SINE = 0.5


def drape(
    orthophoto: Map,
    holes: Array,
    heights: Array,
    views: Sequence[tuple[Photo, Camera]],
    crs: str,
    workers: Workers,
) -> None:
    """Paint the (H, W) `holes` in place, each from the photo that sees it most steeply.

    `heights` are a guess for each pixel, on a grid half as fine. `crs` is the cameras'.
    """
    grid = orthophoto.grid

    def on_surface(rows: Array, columns: Array) -> Array:
        x, y = grid.west + (columns + 0.5) * grid.cell[0], grid.north - (rows + 0.5) * grid.cell[1]
        z = map_coordinates(heights, [rows / 2 - 0.25, columns / 2 - 0.25], order=1, mode="nearest")
        return convert(np.column_stack([x, y, z]), orthophoto.crs, crs)

    starts = [np.arange(0, side, _BLOCK) for side in grid.shape]
    blocks = np.logical_or.reduceat(np.logical_or.reduceat(holes, starts[0]), starts[1], axis=1)
    corners = np.argwhere(blocks) * _BLOCK
    if not len(corners):
        return
    chosen = _steepest([camera for _, camera in views], on_surface(*(corners + _BLOCK // 2).T))

    def paint(view: int) -> None:
        photo, camera = views[view]
        at = (corners[chosen == view, None] + np.argwhere(np.ones((_BLOCK, _BLOCK)))).reshape(-1, 2)
        at = at[(at < grid.shape).all(axis=1)]
        rows, columns = at[holes[tuple(at.T)]].T
        pixels = np.nan_to_num(camera.project(on_surface(rows, columns))[0]).T[::-1] - 0.5
        for k, channel in enumerate(photo.read().transpose(2, 0, 1)):
            colours = map_coordinates(channel, pixels, order=1, mode="nearest")
            orthophoto.values[rows, columns, k] = colours
        shown = map_coordinates(photo.read_mask(), pixels, order=0) if photo.read_mask else 1
        orthophoto.values[rows, columns, 3] = 255 * shown

    workers.run("Filling the orthophoto", paint, np.unique(chosen[chosen >= 0]).tolist())


def _steepest(cameras: Sequence[Camera], points: Array) -> Array:
    """(N,) indices of cameras, -1 where none sees the point from well above."""
    chosen, best = np.full(len(points), -1), np.full(len(points), _LEAST_SINE)
    for i, camera in enumerate(cameras):
        sines = normalised(camera.centre - points)[:, 2]
        rows = np.flatnonzero(sines > best)
        pixels, depths = camera.project(points[rows])
        shares = pixels / (camera.intrinsics.width, camera.intrinsics.height)
        rows = rows[(depths > 0) & np.all(np.abs(shares - 0.5) < 0.5 - _MARGIN, axis=1)]
        chosen[rows], best[rows] = i, sines[rows]
    return chosen
