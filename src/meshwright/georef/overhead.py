"""The top of a mesh or of a cloud from straight above: its heights and its colours."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from meshwright.compute import Workers, spans
from meshwright.geometry import Array, Camera, Frame, Intrinsics, Mesh, PointCloud
from meshwright.geometry.maps import Grid
from meshwright.georef.cells import extreme_in, filled, mean_in
from meshwright.render import interpolate, rasterise, render

_TILE = 2048
_FAR = 1000.0
"""A tile's camera is this many times as high as the mesh."""
_SPIKE_CELLS = 50


def mesh_heights(mesh: Mesh, grid: Grid, workers: Workers) -> Array:
    """(H, W) float32 about the mesh's origin, NaN where it has no face."""

    def draw(part: Mesh, camera: Camera, out: Array) -> None:
        raster = rasterise(part, camera)
        heights = part.attributes["height"][part.faces, None]
        out[raster.faces >= 0] = interpolate(raster, part.faces, heights)[:, 0]

    return _by_tiles(mesh, grid, np.full(grid.shape, np.nan, np.float32), draw, workers)


def mesh_colours(mesh: Mesh, grid: Grid, workers: Workers) -> Array:
    """(H, W, 4) uint8, transparent where the mesh has no face."""

    def draw(part: Mesh, camera: Camera, out: Array) -> None:
        out[..., :3] = render(part, camera, background=(0, 0, 0))
        out[..., 3] = np.uint8(255) * (rasterise(part, camera).faces >= 0)

    return _by_tiles(mesh, grid, np.zeros((*grid.shape, 4), np.uint8), draw, workers)


def _by_tiles(
    mesh: Mesh,
    grid: Grid,
    out: Array,
    draw: Callable[[Mesh, Camera, Array], None],
    workers: Workers,
) -> Array:
    """Each tile's faces are warped so that a pinhole sees them in parallel projection."""
    pixels = np.column_stack(grid.pixels(mesh.vertices, mesh.frame.origin))
    heights = mesh.vertices[:, 2]
    depths = _FAR + (heights.max() - heights) / max(float(np.ptp(heights)), 1e-9)
    a, b, c = ((pixels // _TILE).astype(np.int32)[corner] for corner in mesh.faces.T)
    first, last = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    places = replace(
        mesh, vertices=np.column_stack([pixels, depths]), attributes={"height": heights}
    )

    def tile(rows: slice, columns: slice) -> None:
        corner = np.array([columns.start, rows.start])
        part = places.select(np.all((first <= corner // _TILE) & (corner // _TILE <= last), axis=1))
        if len(part.faces):
            depth = part.vertices[:, 2:]
            warped = np.hstack([(part.vertices[:, :2] - corner) * depth, depth])
            lens = Intrinsics(columns.stop - columns.start, rows.stop - rows.start, 1, 1, 0, 0)
            part = replace(part, vertices=warped, frame=Frame())
            draw(part, Camera("", lens, np.eye(3, 4)), out[rows, columns])

    tiles = product(*(spans(side, _TILE) for side in grid.shape))
    workers.run("Drawing maps", tile, *zip(*tiles, strict=True))
    return out


def cloud_top(cloud: PointCloud, grid: Grid, cell: float) -> tuple[Array, Array | None]:
    """(H, W) float32 heights about the origin, NaN in empty cells, and (H, W, 3) uint8 colours.

    `cell` is a cell's side in the heights' unit. Intensities stand in for missing colours.
    """
    cells, heights = grid.cells(cloud.points, cloud.frame.origin), cloud.points[:, 2]
    top = extreme_in(grid, cells, heights, np.fmax)
    ring = np.ones((5, 5), np.uint8)
    ring[2, 2] = 0
    beside = cv2.dilate(np.nan_to_num(top, nan=-np.inf), ring)
    top[np.isfinite(beside) & (top > beside + _SPIKE_CELLS * cell)] = np.nan  # Birds and haze.
    channels = _grey(cloud) if cloud.colours is None else cloud.colours
    if channels is None:
        return top, None
    seen = np.abs(heights - np.append(top, np.nan)[cells]) <= cell
    means = [filled(mean_in(grid, cells[seen], channel[seen])) for channel in channels.T]
    return top, np.broadcast_to(np.rint(np.dstack(means)).astype(np.uint8), (*grid.shape, 3))


def _grey(cloud: PointCloud) -> Array | None:
    values = np.nan_to_num(cloud.attributes.get("intensity", np.zeros(1))).astype(np.float32)
    dark, bright = np.quantile(values, (0.01, 0.99))
    return np.interp(values, (dark, bright), (0, 255))[:, None] if dark < bright else None
