"""A scan in pieces of bounded size, each with a voxel that suits its points."""

from dataclasses import dataclass

import numpy as np

from meshwright.geometry import Array, PointCloud
from meshwright.geometry.tree import CHILD, END, FIRST, partition

MOST = 40_000
"""About the most surface in a tile, in squared voxels."""


@dataclass(frozen=True, eq=False)
class Tile:
    rows: Array
    """Of the points whose surface it makes."""
    voxel: float
    area: float
    """In squared voxels."""


def cut(cloud: PointCloud, voxel: float | None = None) -> list[Tile]:
    """Of a prepared cloud. A given `voxel` is the least."""
    spacing, noise = cloud.attributes["spacing"], cloud.attributes["noise"]
    wanted = np.maximum(0.85 * spacing, 1.15 * noise).clip(voxel or 0)
    usual = float(np.median(wanted))
    levels, tiles = np.trunc(np.log2(wanted / usual)), []
    for level in np.unique(levels).tolist():
        rows, size = np.flatnonzero(levels == level), usual * 2**level
        areas = np.square(spacing[rows] / size, dtype=float)
        _, order, nodes = partition(cloud.points[rows], max(int(MOST / areas.mean()), 1))
        for first, end in nodes[nodes[:, CHILD] == 0][:, [FIRST, END]]:
            own = order[first:end]
            tiles.append(Tile(rows[own], size, float(areas[own].sum())))
    return tiles
