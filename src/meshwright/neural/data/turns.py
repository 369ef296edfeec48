"""The eight symmetries of an upright cube: quarter turns about y, with or without a mirror."""

from dataclasses import dataclass

import numpy as np

from meshwright.geometry import Array, Mesh

_QUARTER = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])


@dataclass(frozen=True)
class Turn:
    quarters: int = 0
    """Each takes +z to +x."""
    mirrored: bool = False
    """Whether x is negated afterwards."""

    @staticmethod
    def to_front(azimuth: float) -> "Turn":
        """The one that brings a camera to within 45 degrees of +z."""
        return Turn(-round(azimuth / 90) % 4)

    def points(self, points: Array) -> Array:
        matrix = np.linalg.matrix_power(_QUARTER, self.quarters % 4)
        matrix = matrix * [[-1 if self.mirrored else 1], [1], [1]]
        return points.astype(np.float32) @ matrix.T.astype(np.float32)

    def mesh(self, mesh: Mesh) -> Mesh:
        faces = mesh.faces[:, ::-1].copy() if self.mirrored else mesh.faces
        return Mesh(self.points(mesh.vertices), faces)

    def grids(self, grids: Array) -> Array:
        """For (..., X, Y, Z)."""
        grids = np.rot90(grids, self.quarters, (-1, -3))
        return np.flip(grids, -3) if self.mirrored else grids

    def angles(self, angles: Array) -> Array:
        """For (..., 2) azimuths and elevations in degrees. Azimuths come out from -180 to 180."""
        azimuths = (angles[..., 0] + 90 * self.quarters) * (-1 if self.mirrored else 1)
        return np.stack([(azimuths + 180) % 360 - 180, angles[..., 1]], axis=-1)

    def pictures(self, pictures: Array) -> Array:
        """For (..., H, W), whose cameras turn with the shape."""
        return pictures[..., ::-1] if self.mirrored else pictures


TURNS = tuple(Turn(quarters, mirrored) for mirrored in (False, True) for quarters in range(4))
