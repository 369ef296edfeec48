"""Cameras with the points that tie them together."""

from dataclasses import dataclass, field, replace

import numpy as np

from meshwright.geometry.arrays import Array, transformed
from meshwright.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class SparseModel:
    """Tracks are rows of observations: which point, in which camera, at which pixel."""

    cameras: tuple[Camera, ...]
    points: Array = field(default_factory=lambda: np.empty((0, 3)))
    """(P, 3) float64, in the world."""
    colours: Array = field(default_factory=lambda: np.empty((0, 3), np.uint8))
    """(P, 3) uint8."""
    track_points: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """(T,) int32 indices into `points`."""
    track_cameras: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """(T,) int32 indices into `cameras`."""
    track_pixels: Array = field(default_factory=lambda: np.empty((0, 2)))
    """(T, 2) float64, in the photo as taken, so with distortion."""

    def observations(self) -> list[Array]:
        """For each camera, its rows in the `track_` arrays."""
        order = np.argsort(self.track_cameras, kind="stable")
        counts = np.bincount(self.track_cameras, minlength=len(self.cameras))
        return np.split(order, np.cumsum(counts)[:-1])

    def reprojection_errors(self) -> Array:
        """(T,) pixels between each observation and its projected point."""
        errors = np.empty(len(self.track_points))
        for camera, rows in zip(self.cameras, self.observations(), strict=True):
            pixels, _ = camera.project(self.points[self.track_points[rows]])
            errors[rows] = np.linalg.norm(pixels - self.track_pixels[rows], axis=1)
        return errors

    def moved(self, new_from_old: Array) -> "SparseModel":
        """After a 4x4 similarity of the world."""
        turn = new_from_old[:3, :3] / np.cbrt(np.linalg.det(new_from_old[:3, :3]))
        cameras = []
        for camera in self.cameras:
            rotation, centre = camera.rotation @ turn.T, transformed(new_from_old, camera.centre)
            pose = np.column_stack([rotation, -rotation @ centre])
            cameras.append(replace(camera, cam_from_world=pose))
        return replace(self, cameras=tuple(cameras), points=transformed(new_from_old, self.points))
