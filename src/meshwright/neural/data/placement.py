"""The unit frame, in which networks see shapes: y is up, and the longest side is 1."""

from dataclasses import dataclass, replace

import numpy as np

from meshwright.errors import InputError
from meshwright.geometry import Array, Frame, Mesh

REACH = 0.55
"""Grids and queries cover the cube from -REACH to REACH."""

UPRIGHT = {"y": np.eye(3), "z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])}
"""The rotations that bring an axis to y."""


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the unit frame lies among an input's coordinates."""

    centre: Array
    size: float
    up: str = "y"

    @staticmethod
    def about(points: Array, up: str = "y", side: float = 1.0) -> "Placement":
        """The one in which the box of (N, 3) points is centred, with this longest side."""
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        if not (high - low).max() > 0:
            raise InputError("all its points are in one place")
        return Placement((low + high) / 2, float((high - low).max()) / side, up)

    def to_unit(self, points: Array) -> Array:
        return self.directions((points - self.centre) / self.size)

    def directions(self, vectors: Array) -> Array:
        return (vectors @ UPRIGHT[self.up].T).astype(np.float32)

    def from_unit(self, mesh: Mesh, frame: Frame) -> Mesh:
        vertices = mesh.vertices @ UPRIGHT[self.up] * self.size + self.centre
        return replace(mesh, vertices=vertices.astype(np.float32), frame=frame, attributes={})


def cell_centres(cells: Array, side: int) -> Array:
    """Indices in a grid over the cube to unit coordinates."""
    return ((cells + 0.5) / side * 2 - 1) * REACH


def cells_of(points: Array, side: int) -> Array:
    return np.clip(((points / REACH + 1) / 2 * side).astype(int), 0, side - 1)
