"""Pictures and heights of land, as seen from straight above."""

import math
from dataclasses import dataclass

import numpy as np

from meshwright.geometry.arrays import Array


@dataclass(frozen=True)
class Grid:
    """Cells in rows from north to south. `west` and `north` are the outer edges, in the world."""

    west: float
    north: float
    cell: tuple[float, float]
    """Along x and y. The two differ in degrees."""
    shape: tuple[int, int]
    """Rows and columns."""

    @staticmethod
    def covering(low: Array, high: Array, cell: Array) -> "Grid":
        """With its edges at whole multiples of the (2,) cell."""
        first, last = np.floor(low[:2] / cell), np.floor(high[:2] / cell) + 1
        shape = int(last[1] - first[1]), int(last[0] - first[0])
        across, along = map(float, cell)
        return Grid(first[0] * across, last[1] * along, (across, along), shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def finer(self, times: int) -> "Grid":
        cell = self.cell[0] / times, self.cell[1] / times
        return Grid(self.west, self.north, cell, (self.shape[0] * times, self.shape[1] * times))

    def pixels(self, points: Array, origin: tuple[float, ...]) -> tuple[Array, Array]:
        """The (N,) float64 columns and rows of points about an origin. Centres are at 0.5."""
        columns = np.add(points[:, 0], origin[0] - self.west, dtype=float) / self.cell[0]
        return columns, np.subtract(self.north - origin[1], points[:, 1], dtype=float) / self.cell[
            1
        ]

    def cells(self, points: Array, origin: tuple[float, ...]) -> Array:
        """(N,) indices into the flattened grid, and `size` for points outside it."""
        columns, rows = (np.floor(values).astype(int) for values in self.pixels(points, origin))
        inside = (columns >= 0) & (columns < self.shape[1]) & (rows >= 0) & (rows < self.shape[0])
        return np.where(inside, rows * self.shape[1] + columns, self.size)


@dataclass(frozen=True, eq=False)
class Map:
    values: Array
    """(H, W) float32 heights, NaN where unknown; or (H, W, 4) uint8 colours with alpha."""
    grid: Grid
    crs: str
