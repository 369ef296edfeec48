"""Points gathered in the cells of a grid, and the gaps between them."""

import cv2
import numpy as np

from meshwright.geometry import Array
from meshwright.geometry.maps import Grid

_MOST_CELLS, _CELLS_PER_POINT = 2**27, 100
_SAMPLE = 1_000_000


def extent_of(points: Array) -> tuple[Array, Array]:
    """The (2,) corners of (N, 3) points in plan, without a few that lie far from the rest."""
    low, high = np.quantile(points[:: len(points) // _SAMPLE + 1, :2], (0.002, 0.998), axis=0)
    least, most = np.array([(axis.min(), axis.max()) for axis in points.T[:2]], float).T
    return np.maximum(least, low - (high - low) / 2), np.minimum(most, high + (high - low) / 2)


def grid_over(points: Array, origin: tuple[float, ...], cell: Array) -> Grid:
    """Its (2,) cell is larger than asked for only if the grid would be huge, or all but empty."""
    low, high = (corner + origin[:2] for corner in extent_of(points))
    most = min(_MOST_CELLS, _MOST_CELLS // 8 + _CELLS_PER_POINT * len(points))
    while (grid := Grid.covering(low, high, cell)).size > most:
        cell = cell * 2
    return grid


def spacing_in_plan(points: Array) -> float:
    """The side of the square that one point has to itself, where there are points."""
    low, high = extent_of(points)
    sample = (
        points[np.random.default_rng(0).integers(len(points), size=_SAMPLE)]
        if len(points) > _SAMPLE
        else points
    )
    area = float((high - low).max()) ** 2
    for _ in range(4):
        side = 5 * np.sqrt(area / len(sample))
        x, y = np.floor((sample[:, :2] - low) / side).astype(np.int64).T
        area = len(np.unique(x * 2**31 + y)) * side**2
    return float(np.sqrt(area / len(points)))


def extreme_in(grid: Grid, cells: Array, values: Array, pick: np.ufunc) -> Array:
    """(H, W) float32 by `np.fmin` or `np.fmax`, and NaN in empty cells."""
    found = np.full(grid.size + 1, np.nan, np.float32)
    pick.at(found, cells, np.ascontiguousarray(values, np.float32))
    return found[:-1].reshape(grid.shape)


def mean_in(grid: Grid, cells: Array, values: Array) -> Array:
    """(H, W) float32, NaN in empty cells."""
    sums, counts = (np.bincount(cells, weights, grid.size + 1)[:-1] for weights in (values, None))
    with np.errstate(invalid="ignore"):
        return (sums / counts).astype(np.float32).reshape(grid.shape)


def filled(values: Array) -> Array:
    """(H, W) float32 with a membrane stretched over its NaNs, relaxed from coarse to fine."""
    known = ~np.isnan(values)
    if known.all() or not known.any():
        return values
    height, width = values.shape
    half = (width + 1) // 2, (height + 1) // 2
    sums, shares = (
        cv2.resize(part, half, interpolation=cv2.INTER_AREA)
        for part in (np.nan_to_num(values), known.astype(np.float32))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        smooth = cv2.resize(filled(sums / shares), (width, height))
    fixed = known.view(np.uint8)
    for _ in range(12):
        smooth = cv2.blur(cv2.copyTo(values, fixed, smooth), (3, 3))
    return cv2.copyTo(values, fixed, smooth)


def closed(known: Array, reach: float) -> Array:
    """An (H, W) mask with the gaps up to twice `reach` cells wide."""
    pad = int(reach) + 1
    mask = np.pad(known, pad)
    for _ in range(2):  # It grows, and then what is not in it grows back.
        mask = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5) > reach
    return mask[pad:-pad, pad:-pad] | known
