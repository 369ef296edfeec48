"""A box of voxels around the sparse points."""

from dataclasses import dataclass

import numpy as np

from meshwright.compute import spans
from meshwright.geometry import Array, Camera

STRAYS = 0.5
"""The percentage of the points that may lie beyond each face, before the margin is added."""


def slabs(volume: Array) -> tuple[list[int], list[int]]:
    """Where the pieces of work begin and end, along the first axis."""
    pieces = spans(len(volume), 8)
    return [piece.start for piece in pieces], [piece.stop for piece in pieces]


@dataclass(frozen=True, eq=False)
class Lattice:
    """Voxel centres lie at whole coordinates, which are an array's indices."""

    corner: Array
    """(3,) the box's first corner, in the world."""
    axes: Array
    """(3, 3) a unit vector in each column."""
    voxel: float
    shape: tuple[int, ...]

    @staticmethod
    def around(points: Array, margin: float, most_voxels: float, least_voxel: float) -> "Lattice":
        """Along the points' principal axes, the longest last, with an even count on each.

        `margin` is added on every side, as a share of the longest edge.
        """
        centre = np.median(points, axis=0)
        reach = np.linalg.norm(points - centre, axis=1)
        axes = np.linalg.eigh(np.cov(points[reach <= np.percentile(reach, 90)].T))[1]
        low, high = np.percentile((points - centre) @ axes, [STRAYS, 100 - STRAYS], axis=0)
        margin = max(margin * (high - low).max(), 8 * least_voxel)
        edges = high - low + 2 * margin
        voxel = max(least_voxel, float(np.cbrt(edges.prod() / most_voxels)))
        shape = tuple(2 * int(np.ceil(edge / voxel / 2)) for edge in edges)
        return Lattice(centre + axes @ (low - margin), axes, voxel, shape)

    def halved(self) -> "Lattice":
        return Lattice(self.corner, self.axes, 2 * self.voxel, tuple(n // 2 for n in self.shape))

    def projection(self, camera: Camera) -> Array:
        """The 3x4 matrix from voxel coordinates to (x z, y z, z), with z in voxels."""
        matrix = camera.projection(self.corner + self.axes.sum(axis=1) * self.voxel / 2)
        return np.column_stack([matrix[:, :3] @ self.axes, matrix[:, 3] / self.voxel])
