"""The box that a field fills, and the cube's coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meshwright.errors import InputError
from meshwright.geometry import Array, Box, Camera, DepthMap


@dataclass(frozen=True)
class Bounds:
    """The box's longest side goes from -1 to 1 in the cube."""

    box: Box
    footprint: float
    """The usual width of a pixel on the subject, in the world."""

    @property
    def centre(self) -> Array:
        return np.add(self.box.low, self.box.high) / 2

    @property
    def radius(self) -> float:
        return float(np.subtract(self.box.high, self.box.low).max() / 2)

    @property
    def corner(self) -> tuple[float, ...]:
        return tuple(self.to_cube(np.array(self.box.high)).tolist())

    def to_cube(self, points: Array) -> Array:
        return ((points - self.centre) / self.radius).astype(np.float32)

    def to_world(self, points: Array) -> Array:
        return np.asarray(points.astype(float) * self.radius + self.centre)


def find_bounds(depths: Sequence[DepthMap], cameras: Sequence[Camera], box: Box | None) -> Bounds:
    """Unless `box` is given, one about what fills the photos, without what is far beyond it."""
    found, widths = [], []
    for depth, camera in zip(depths, cameras, strict=True):
        step = max(int(np.sqrt(depth.depth.size / 10_000)), 1)
        found.append(depth.points(step))
        widths.append(camera.project(found[-1])[1] / camera.intrinsics.focal)
    points, footprints = np.concatenate(found), np.concatenate(widths)
    if box is None and len(points) >= 100:
        reach = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        near = points[reach < 1.5 * np.quantile(reach, 0.85)]
        low, high = np.quantile(near, [0.0002, 0.9998], axis=0)
        margin = 0.07 * (high - low).max()
        box = Box(tuple((low - margin).tolist()), tuple((high + margin).tolist()))
    if box is None or np.count_nonzero(box.contains(points)) < 100:
        raise InputError("stereo found too little surface to start a field from; check any --box")
    return Bounds(box, float(np.median(footprints[box.contains(points)])))
