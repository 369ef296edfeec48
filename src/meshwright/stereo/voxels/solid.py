"""The carved volume, as the cameras see it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from meshwright.compute.kernels import I32, U32, F, inline, kernel, routine
from meshwright.geometry import Array, Camera
from meshwright.stereo.levels import every_nth
from meshwright.stereo.state import DISPARITY, SLOPE_X, SLOPE_Y
from meshwright.stereo.voxels.lattice import Lattice

HALF = F(127.5)
GRAZING = F(0.08)
"""The least cosine between a ray and the normal."""


@dataclass(frozen=True, eq=False)
class Solid:
    lattice: Lattice
    occupancy: Array
    """uint8, blurred so that its level at `HALF` is smooth."""

    @staticmethod
    def of(lattice: Lattice, occupancy: Array) -> "Solid":
        """From occupancies between 0 and 1."""
        levels = np.empty(occupancy.shape, np.uint8)
        for i, layer in enumerate(levels):
            before, after = occupancy[max(i - 1, 0)], occupancy[min(i + 1, len(levels) - 1)]
            blurred = cv2.GaussianBlur(before + 2 * occupancy[i] + after, (3, 3), 0)
            layer[:] = np.clip(80 * blurred - 32, 0, 255)  # Haze goes, so that rays pass quickly.
        return Solid(lattice, levels)

    def planes(self, camera: Camera, spacing: int, stride: int, unit: float) -> Array:
        """(rows, columns, 4) tangent planes where every `spacing`th pixel's ray enters, or zeros.

        Their slopes are for a level in which the cells are `stride` pixels apart.
        """
        lens = every_nth(camera.intrinsics, spacing)
        matrix = self.lattice.projection(camera.with_intrinsics(lens))
        rays = np.linalg.inv(matrix[:, :3])
        table = np.column_stack([rays, -rays @ matrix[:, 3]]).astype(np.float32)
        planes = np.zeros((lens.height, lens.width, 4), np.float32)
        _cast(self.occupancy, table, F(unit / self.lattice.voxel), F(stride), planes)
        return planes


@routine
def _sample(grid: Array, x: float, y: float, z: float) -> float:
    """Trilinear, at a point inside."""
    i, j, k = U32(I32(x)), U32(I32(y)), U32(I32(z))
    a, b, c, total = x - F(i), y - F(j), z - F(k), F(0)
    for n in range(4):
        row = grid[i + U32(n & 1), j + U32(n >> 1)]
        share = (a if n & 1 else F(1) - a) * (b if n >> 1 else F(1) - b)
        total += share * (F(row[k]) * (F(1) - c) + F(row[k + U32(1)]) * c)
    return total


@inline
def _clip(near: float, far: float, start: float, way: float, size: int) -> tuple[float, float]:
    """The part of a ray that stays two voxels from an axis's ends."""
    way = way if abs(way) > F(1e-9) else F(1e-9)
    a, b = (F(2) - start) / way, (F(size - 3) - start) / way
    return max(near, min(a, b)), min(far, max(a, b))


@kernel
def _cast(grid: Array, m: Array, unit: float, stride: float, planes: Array) -> None:
    """`m` has the ray of (x, y, 1) in its first three columns, and the camera in its last."""
    ox, oy, oz = m[0, 3], m[1, 3], m[2, 3]
    for row in range(planes.shape[0]):
        for column in range(planes.shape[1]):
            u, v = F(column) + F(0.5), F(row) + F(0.5)
            dx = m[0, 0] * u + m[0, 1] * v + m[0, 2]
            dy = m[1, 0] * u + m[1, 1] * v + m[1, 2]
            dz = m[2, 0] * u + m[2, 1] * v + m[2, 2]
            near, far = _clip(F(1), F(1e7), ox, dx, grid.shape[0])
            near, far = _clip(near, far, oy, dy, grid.shape[1])
            near, far = _clip(near, far, oz, dz, grid.shape[2])
            step = F(1) / math.sqrt(dx * dx + dy * dy + dz * dz)
            depth, before, here = near, HALF, F(0)
            for n in range(I32(max(far - near, F(0)) / step)):
                depth = near + F(n) * step
                x, y, z = ox + depth * dx, oy + depth * dy, oz + depth * dz
                touched = grid[U32(I32(x + F(0.5))), U32(I32(y + F(0.5))), U32(I32(z + F(0.5)))]
                here = _sample(grid, x, y, z) if touched else F(0)
                if here >= HALF:
                    break
                before = here
            if here < HALF or before >= HALF:  # It met nothing, or began inside.
                continue
            depth -= step * (here - HALF) / (here - before)
            x, y, z, one = ox + depth * dx, oy + depth * dy, oz + depth * dz, F(1)
            nx = _sample(grid, x + one, y, z) - _sample(grid, x - one, y, z)
            ny = _sample(grid, x, y + one, z) - _sample(grid, x, y - one, z)
            nz = _sample(grid, x, y, z + one) - _sample(grid, x, y, z - one)
            facing = nx * dx + ny * dy + nz * dz
            if facing * step > GRAZING * math.sqrt(nx * nx + ny * ny + nz * nz):
                plane, scale = planes[row, column], unit / (depth * facing * stride)
                plane[DISPARITY] = unit / depth
                plane[SLOPE_X] = scale * (nx * m[0, 0] + ny * m[1, 0] + nz * m[2, 0])
                plane[SLOPE_Y] = scale * (nx * m[0, 1] + ny * m[1, 1] + nz * m[2, 1])
