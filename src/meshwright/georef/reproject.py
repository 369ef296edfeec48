"""Meshes and clouds in another coordinate reference system."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.arrays import normalised
from meshwright.geometry.crs import convert, frame_in, units_of

S = TypeVar("S", Mesh, PointCloud)

_LENGTHS = ("spacing", "noise", "uncertainty")


def reprojected(shape: S, crs: str) -> S:
    """Normals are kept only where the new system has lengths on all axes."""
    source = shape.frame.crs
    assert source
    if source == crs:
        return shape
    stored = shape.vertices if isinstance(shape, Mesh) else shape.points
    middle = shape.frame.to_world(np.median(stored[:: len(stored) // 1000 + 1], axis=0))
    origin, *beside = convert(middle + np.eye(4, 3, -1), source, crs)
    frame = replace(frame_in(crs), origin=tuple(origin.tolist()))

    def moved(points: Array) -> Array:
        return frame.to_local(convert(shape.frame.to_world(points), source, crs))

    factor = float(units_of(source)[2] / units_of(crs)[2])
    attributes = {k: v * factor if k in _LENGTHS else v for k, v in shape.attributes.items()}
    if isinstance(shape, Mesh):
        return replace(shape, vertices=moved(stored), attributes=attributes, frame=frame)
    normals = None
    if shape.normals is not None and np.isfinite(units_of(crs)).all():
        normals = normalised(shape.normals @ np.linalg.inv(beside - origin).T).astype(np.float32)
    viewpoints = None if shape.viewpoints is None else moved(shape.viewpoints)
    return PointCloud(moved(stored), normals, shape.colours, attributes, viewpoints, frame)
