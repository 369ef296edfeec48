"""Which points are bare ground: the simple morphological filter (Pingel, Clarke, McBride 2013)."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from meshwright.geometry import Array
from meshwright.georef.cells import extreme_in, filled, grid_over

_CELL, _WINDOW, _SLOPE = 1.0, 18.0, 0.15
_TOLERANCE, _TOLERANCE_PER_SLOPE = 0.5, 1.25
_PIT_SLOPE = 5.0


def find_ground(points: Array) -> Array:
    """(N,) bool for (N, 3) points in metres with Z up.

    The lowest point of each cell makes a surface, which ever wider discs open. What a disc cuts off
    more steeply than land rises is an object. Points near the surface without those are ground.
    """
    origin = (0.0, 0.0)
    grid = grid_over(points, origin, np.full(2, _CELL))
    cell, cells = grid.cell[0], grid.cells(points, origin)
    lowest = extreme_in(grid, cells, points[:, 2], np.fmin)
    surface = filled(lowest)
    pits = _objects(-surface, 1, _PIT_SLOPE * cell)
    surface = filled(np.where(pits, np.nan, lowest))
    objects = _objects(surface, max(round(_WINDOW / cell), 1), _SLOPE * cell)
    bare = filled(np.where(pits | objects, np.nan, lowest))
    slopes = np.hypot(*np.gradient(np.pad(bare, 1, "edge"), cell))[1:-1, 1:-1]
    at = [axis - 0.5 for axis in grid.pixels(points, origin)[::-1]]
    below, slope = (map_coordinates(each, at, order=1, mode="nearest") for each in (bare, slopes))
    near = np.abs(points[:, 2] - below) <= _TOLERANCE + _TOLERANCE_PER_SLOPE * slope
    return near & (cells < grid.size)


def _objects(surface: Array, widest: int, rise: float) -> Array:
    """`widest` is a radius in cells, and `rise` the most that land rises in one."""
    found = np.zeros(surface.shape, bool)
    for radius in range(1, widest + 1):
        disc = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius
        opened = cv2.morphologyEx(surface, cv2.MORPH_OPEN, disc.view(np.uint8))
        found |= surface - opened > rise * radius
        surface = opened
    return found
