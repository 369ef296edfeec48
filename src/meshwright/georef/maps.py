"""An orthophoto, a surface model, a terrain model and a classified cloud."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import binary_fill_holes

from meshwright.compute import Workers
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.crs import metres_at, units_of
from meshwright.geometry.maps import Map
from meshwright.georef.cells import closed, filled, grid_over, mean_in, spacing_in_plan
from meshwright.georef.ground import find_ground
from meshwright.georef.overhead import cloud_top, mesh_colours, mesh_heights
from meshwright.georef.reproject import reprojected

_UNCLASSIFIED, _GROUND = 1, 2
"""Classes of the ASPRS."""
_GAP_CELLS = 4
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
    workers: Workers | None = None,
) -> Maps:
    """Map a cloud whose frame has a projected CRS, by default in that one.

    The top is the mesh's if there is one, with orthophoto pixels of `pixel` metres. Ground is what
    the cloud classifies so, or else what a filter finds.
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
    if mesh:
        top = mesh_heights(mesh, grid, workers) + np.float32(mesh.frame.origin[2] - origin[2])
        covered = closed(~np.isnan(top), _GAP_CELLS)
        orthophoto = Map(mesh_colours(mesh, grid.finer(2), workers), grid.finer(2), crs)
    else:
        top, colours = cloud_top(cloud, grid, cell / units_of(crs)[2])
        covered = closed(~np.isnan(top), _GAP_CELLS)
        alpha = np.uint8(255) * covered[..., None]
        orthophoto = (
            None if colours is None else Map(np.dstack([colours & alpha, alpha]), grid, crs)
        )
    ground = points[classes == _GROUND]
    bare = filled(mean_in(grid, grid.cells(ground, origin), ground[:, 2]))
    top = np.where(covered, filled(top), np.nan)
    bare = np.where(binary_fill_holes(covered) & ~np.isnan(bare), np.fmin(bare, top), np.nan)
    dsm, dtm = (Map(heights + np.float32(origin[2]), grid, crs) for heights in (top, bare))
    return Maps(orthophoto, dsm, dtm, cloud, grid.cell[1] * metres[1], len(ground) / len(points))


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
