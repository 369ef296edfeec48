"""Where a subject is, and cameras that circle it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meshwright.geometry import Array, Camera, Intrinsics
from meshwright.geometry.arrays import normalised

FIELD_OF_VIEW = math.radians(40)
"""Across a picture's shorter side."""


@dataclass(frozen=True, eq=False)
class Stance:
    """A ball about the subject, and the side from which it is best seen."""

    centre: Array
    """(3,) in the world."""
    radius: float
    axes: Array
    """(3, 3) rows: right, back and up, in the world."""
    elevation: float = 25.0
    """Degrees above the level."""

    @staticmethod
    def of(points: Array, up: Array | Sequence[float], cameras: Sequence[Camera] = ()) -> "Stance":
        """About most of these (N, 3) world points, seen from where the cameras were."""
        up = normalised(np.asarray(up, float))
        centre = np.percentile(points, (2, 25, 75, 98), axis=0).mean(axis=0)
        distances = np.linalg.norm(points - centre, axis=1)
        radius = float(min(distances.max(), 1.5 * np.percentile(distances, 90))) or 1.0
        front, elevation = np.array([0, -1.0, 0] if abs(up[2]) > 0.7 else [0, 0, 1.0]), 25.0
        if cameras:
            looks = np.array([camera.rotation for camera in cameras])
            # A camera that looks straight down has its front at the bottom of the picture.
            backs = -looks[:, 2] + looks[:, 1] * np.maximum(-looks[:, 2] @ up, 0)[:, None] / 4
            backs = normalised(backs - np.outer(backs @ up, up))
            front = backs.mean(axis=0) if np.linalg.norm(backs.mean(axis=0)) > 0.3 else backs[0]
            height = np.median(-looks[:, 2] @ up).clip(0.1, 0.7)
            elevation = math.degrees(math.asin(height))
        right = np.cross(up, front)
        right = normalised(right if right.any() else np.cross(up, np.eye(3)[abs(up).argmin()]))
        return Stance(centre, radius, np.array([right, np.cross(up, right), up]), elevation)

    def to_unit(self, points: Array) -> Array:
        """World points to a frame in which the ball is the unit ball, and z is up."""
        return (points - self.centre) @ (self.axes.T / self.radius)

    def to_world(self, points: Array) -> Array:
        return points @ (self.axes * self.radius) + self.centre

    def camera(
        self, size: tuple[int, int], azimuth: float = 0.0, elevation: float | None = None
    ) -> Camera:
        """One that has the whole ball in view. Degrees; azimuth 90 is on the subject's right."""
        turn, tilt = np.radians([azimuth, self.elevation if elevation is None else elevation])
        level = np.array([math.sin(turn), -math.cos(turn), 0]) @ self.axes
        way = level * math.cos(tilt) + self.axes[2] * math.sin(tilt)
        top = self.axes[2] * math.cos(tilt) - level * math.sin(tilt)
        focal = min(size) / 2 / math.tan(FIELD_OF_VIEW / 2)
        lens = Intrinsics(*size, focal, focal, size[0] / 2, size[1] / 2)
        place = self.centre + way * self.radius / math.sin(FIELD_OF_VIEW / 2)
        return Camera.looking_at(f"{azimuth:03.0f}", lens, place, self.centre, top)


def orbit(stance: Stance, views: int, size: tuple[int, int]) -> list[Camera]:
    """Evenly around the subject from its front, and named by their number."""
    cameras = (stance.camera(size, 360 * step / views) for step in range(views))
    return [Camera(f"{n:03}", c.intrinsics, c.cam_from_world) for n, c in enumerate(cameras)]


def some(points: Array, count: int = 50_000) -> Array:
    """At most `count` rows, evenly spaced."""
    return points[:: len(points) // count + 1]
