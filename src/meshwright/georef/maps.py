"""An orthophoto, a surface model, a terrain model and a classified cloud."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from meshwright.compute import Workers
from meshwright.geometry import Array, Camera, Mesh, Photo, PointCloud
from meshwright.geometry.crs import metres_at, units_of
from meshwright.geometry.maps import Map
from meshwright.georef.cells import closed, filled, grid_over, mean_in, spacing_in_plan
from meshwright.georef.drape import drape
from meshwright.georef.ground import find_ground
from meshwright.georef.overhead import cloud_top, mesh_colours, mesh_heights
from meshwright.georef.reproject import reprojected

_UNCLASSIFIED, _GROUND = 1, 2
"""Classes of the ASPRS."""
_GAP_CELLS, _HOLE_CELLS = 4, 100
"""Half the width of the gaps that are closed in the heights, and in an orthophoto from photos."""
_BUMP_WIDTH, _BUMP_HEIGHT = 1.5, 0.15
_STEEPEST_GROUND = np.cos(np.radians(60))


@dataclass(frozen=True, eq=False)
class Maps:
    """All in one CRS."""

    orthophoto: Map | None
    """None if there are neither colours nor intensities."""
    dsm: Map
    dtm: Map
    cloud: PointCloud
    """With `classification`, in which 2 is ground."""
    cell: float
    """Of the two models, in metres."""
    ground_share: float


def make_maps(
    cloud: PointCloud,
    mesh: Mesh | None = None,
    *,
    crs: str | None = None,
    pixel: float | None = None,
    views: Sequence[tuple[Photo, Camera]] = (),
    workers: Workers | None = None,
) -> Maps:
    """Map a cloud whose frame has a projected CRS, by default in that one.

    The top is the mesh's if there is one, with orthophoto pixels of `pixel` metres; `views` fill
    its holes. Ground is what the cloud classifies so, or else what a filter finds.
    """
    workers, source = workers or Workers(), cloud.frame.crs
    if not source:
        raise ValueError("a cloud needs a CRS in its frame to be mapped")
    crs, in_metres = crs or source, cloud.points * units_of(source).astype(np.float32)
    workers.progress("Finding the ground", 0, 1)
    classes = _classes(cloud, in_metres)
    workers.progress("Finding the ground", 1, 1)
    cell = float(f"{2 * pixel if mesh and pixel else 1.2 * spacing_in_plan(in_metres):.2g}")
    cloud = replace(cloud, attributes={**cloud.attributes, "classification": classes})
    cloud, mesh = reprojected(cloud, crs), mesh and reprojected(mesh, crs)
    points, origin = cloud.points, cloud.frame.origin
    metres = metres_at(crs, cloud.frame.to_world(points[len(points) // 2]))
    grid = grid_over(points, origin, np.array([float(f"{side:.2g}") for side in cell / metres]))
    orthophoto = None
    if mesh:
        top = mesh_heights(mesh, grid, workers) + np.float32(mesh.frame.origin[2] - origin[2])
    else:
        top, colours = cloud_top(cloud, grid, cell / units_of(crs)[2])
    covered, wide = closed(~np.isnan(top), _GAP_CELLS), _HOLE_CELLS if views else 0
    outline, top = binary_fill_holes(closed(covered, wide)), filled(top) + np.float32(origin[2])
    if mesh:
        orthophoto = Map(mesh_colours(mesh, grid.finer(2), workers), grid.finer(2), crs)
        holes = outline.repeat(2, axis=0).repeat(2, axis=1) & (orthophoto.values[..., 3] == 0)
        drape(orthophoto, holes, top, views, source, workers)
    elif colours is not None:
        alpha = np.uint8(255) * covered[..., None]
        orthophoto = Map(np.dstack([colours & alpha, alpha]), grid, crs)
    ground, cell = points[classes == _GROUND], grid.cell[1] * metres[1]
    bare = mean_in(grid, grid.cells(ground, origin), ground[:, 2]) + np.float32(origin[2])
    bare = np.minimum(_terrain(bare, cell, units_of(crs)[2]), np.where(covered, top, np.inf))
    dsm = Map(np.where(covered, top, np.nan), grid, crs)
    dtm = Map(np.where(outline, bare, np.nan), grid, crs)
    return Maps(orthophoto, dsm, dtm, cloud, float(cell), len(ground) / len(points))


def _terrain(heights: Array, cell: float, unit: float) -> Array:
    """Without gaps, and without the narrow bumps that stones and the skirts of bushes leave."""
    square = np.ones((2 * int(_BUMP_WIDTH / 2 / cell) + 1,) * 2, np.uint8)
    whole = filled(heights)
    bumps = cv2.morphologyEx(whole, cv2.MORPH_TOPHAT, square) * unit > _BUMP_HEIGHT
    return filled(np.where(bumps, np.nan, heights)) if bumps.any() else whole


def _classes(cloud: PointCloud, in_metres: Array) -> Array:
    """(N,) uint8. Only a LAS file's classes are those of the ASPRS."""
    classes = np.full(len(in_metres), _UNCLASSIFIED, np.uint8)
    if {"number_of_returns", "classification"} <= cloud.attributes.keys():
        classes = np.maximum(cloud.attributes["classification"], classes).astype(np.uint8)
    if np.mean(classes == _GROUND) < 0.02:
        ground = find_ground(in_metres) & (classes == _UNCLASSIFIED)
        if cloud.normals is not None:  # The foot of a wall is as low as the ground.
            ground &= (np.abs(cloud.normals[:, 2]) > _STEEPEST_GROUND) | ~cloud.normals.any(axis=1)
        classes[ground] = _GROUND
    return classes
