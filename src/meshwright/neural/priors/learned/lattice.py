"""The nodes near a scan on ever coarser lattices.

Coordinates are in voxels and positive. Each level ends in rows that stand for no node: they hold
zeros, and tables point at the last of them for a node that is absent.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from meshwright.geometry import Array
from meshwright.geometry.keys import distinct

_AXES = np.array([1 << 40, 1 << 20, 1])
_CORNERS = np.array(list(product((0, 1), repeat=3))) @ _AXES
_ROWS = 128
"""Rows come in multiples of this, so that the library meets few shapes of matrix."""


class Level(NamedTuple):
    ahead: Array
    """(N, 8) the corners of the cube that starts at each node."""
    behind: Array
    """(N, 8) the nodes at which the cubes about each node start."""
    children: Array
    """(8 M,) for each node of the next level, its nodes on this one."""
    places: Array
    """(N,) where each node is among the `children`."""


class Lattice:
    """The nodes within two voxels of (N, 3) points along each axis, and their ancestors."""

    def __init__(self, points: Array, depth: int) -> None:
        keys = distinct(_keys(points))
        for axis in _AXES:
            keys = distinct(np.concatenate([keys + step * axis for step in (-1, 0, 1, 2)]))
        self.keys, self.levels = keys, []
        for _ in range(depth):
            parents = distinct((keys & ~_CORNERS[-1]) >> 1)
            children = _table(keys, 2 * parents, _CORNERS).ravel()
            ahead, behind = _table(keys, keys, _CORNERS), _table(keys, keys, -_CORNERS)
            places = np.empty(len(ahead), int)
            places[children] = np.arange(len(children))
            places[len(keys) :] = len(children) - 1
            self.levels.append(Level(ahead, behind, children, places))
            keys = parents

    def corners(self, points: Array) -> tuple[Array, Array, Array]:
        """Which of (N, 3) points are in whole cubes; for those, (M, 8) nodes and their weights."""
        ahead = self.levels[0].ahead
        nodes = ahead[_find(self.keys, _keys(points), len(ahead) - 1)]
        within = nodes.max(axis=1) < len(self.keys)
        part = (points[within] % 1).astype(np.float32).T
        x, y, z = np.stack([1 - part, part], axis=1)
        weights = x[:, None, None] * y[:, None] * z
        return within, nodes[within], np.ascontiguousarray(weights.reshape(8, -1).T)

    def places(self) -> Array:
        """(N, 3) float64: where the nodes are."""
        return (self.keys[:, None] // _AXES % _AXES[1]).astype(float)


def _keys(points: Array) -> Array:
    return np.floor(points).astype(np.int64) @ _AXES


def _find(keys: Array, wanted: Array, absent: int) -> Array:
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, at, absent)


def _padded(count: int) -> int:
    step = _ROWS if count < 16 * _ROWS else 4 * _ROWS
    return (count // step + 1) * step


def _table(keys: Array, starts: Array, offsets: Array) -> Array:
    """The row in `keys` of each start plus each offset."""
    absent = _padded(len(keys)) - 1
    table = np.full((_padded(len(starts)), len(offsets)), absent)
    table[: len(starts)] = _find(keys, offsets[:, None] + starts, absent).T
    return table
