"""How to show a shape: upright, centred, and from the side that was seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from meshwright.formats.shapes import positions
from meshwright.geometry import Array, Camera, Frame, Mesh, PointCloud, SparseModel
from meshwright.geometry.arrays import transformed
from meshwright.render.orbit import Stance, some

Shape = TypeVar("Shape", bound=Mesh | PointCloud)
_SNAP = np.cos(np.radians(5))


def stance_of(
    shape: Mesh | PointCloud,
    cameras: Sequence[Camera] = (),
    up: Array | None = None,
    otherwise: Sequence[float] = (0.0, 0.0, 1.0),
) -> Stance:
    """Up is the one given, or the frame's, or how the cameras were held, or else `otherwise`."""
    points = shape.frame.to_world(some(positions(shape)))
    if up is None and shape.frame.up is not None:
        up = np.array(shape.frame.up)
    if up is None and cameras:
        up = up_of(cameras, some(points, 5000))
    return Stance.of(points, otherwise if up is None else up, cameras)


def up_of(cameras: Sequence[Camera], points: Array | None = None) -> Array:
    """An axis of the world, if the cameras were held nearly along one."""
    from meshwright.sfm.up import estimate_up

    up = estimate_up(cameras, points)
    return np.round(up) if np.abs(up).max() > _SNAP else up


def in_unit_ball(shape: Shape, stance: Stance) -> Shape:
    """The shape in the coordinates of `stance.to_unit`. Its attributes keep their units."""
    turn = stance.axes / stance.radius
    unit_from_local = np.column_stack([turn, turn @ (shape.frame.origin - stance.centre)])
    points = transformed(unit_from_local.astype(np.float32), positions(shape))
    frame = Frame(unit=shape.frame.unit)
    if isinstance(shape, Mesh):
        return replace(shape, vertices=points, frame=frame)
    normals = None if shape.normals is None else shape.normals @ stance.axes.T.astype(np.float32)
    return replace(shape, points=points, normals=normals, viewpoints=None, frame=frame)


def sparse_cloud(model: SparseModel) -> PointCloud:
    """The model's points, or its cameras' centres if it has none."""
    if not len(model.points):
        points, colours = np.array([camera.centre for camera in model.cameras]), None
    else:
        points, colours = model.points, model.colours
    frame = Frame.about(points)
    return PointCloud(frame.to_local(points), colours=colours, frame=frame)


def frustum_size(cameras: Sequence[Camera], stance: Stance) -> float:
    """How deep to draw cameras in the unit ball's frame, so that neighbours barely overlap."""
    centres = stance.to_unit(np.array([camera.centre for camera in cameras]))
    gaps = np.sort(np.linalg.norm(centres[:, None] - centres, axis=2), axis=1)[:, :2]
    return float(np.clip(0.6 * np.median(gaps[:, -1]), 0.04, 0.2))
