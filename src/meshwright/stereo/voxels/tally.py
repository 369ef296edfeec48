"""Adds the views' votes up in the voxels."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from meshwright.compute import Workers
from meshwright.compute.kernels import I32, U32, F, kernel
from meshwright.geometry import Array
from meshwright.stereo.voxels.lattice import Lattice, slabs
from meshwright.stereo.voxels.votes import Ballot

THICKNESS = F(4)
"""Voxels behind a vote that are taken to be solid."""
BALLOON = 0.3
"""A voxel within all silhouettes gets this many votes for solid, times the root of their number."""


def is_silhouette(mask: Array) -> bool:
    """Whether a mask outlines an object. Others hide a passer-by, or set the whole photo aside."""
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(mask.any() and rim.mean() < 0.5)


def count_votes(
    lattice: Lattice, ballots: Sequence[Ballot], outlined: Sequence[bool], workers: Workers
) -> tuple[Array, Array]:
    """For each voxel, the votes that the surface passes through it, and that it is empty.

    The masks of `outlined` views are silhouettes. What lies outside one is empty, and what lies
    inside most of them leans to solid, which gives a plain object the shape of its visual hull.
    """
    surface, empty = np.zeros((2, *lattice.shape), np.float32)
    balloon = BALLOON * math.sqrt(sum(outlined))
    inside, outside = -2 * balloon / max(sum(outlined), 1), 3 * balloon
    empty += balloon
    for ballot, is_outlined in zip(ballots, outlined, strict=True):
        bias = np.where(ballot.unmasked, inside, outside) * is_outlined
        rays = np.dstack([ballot.depth / lattice.voxel, ballot.facing, ballot.weight, bias])
        matrix = lattice.projection(ballot.camera)
        add = partial(_add_votes, matrix.astype("f4"), rays.astype("f4"), surface, empty)
        workers.run("", add, *slabs(empty))
    return surface, empty


@kernel
def _add_votes(m: Array, rays: Array, surface: Array, empty: Array, first: int, last: int) -> None:
    height, width = F(rays.shape[0]), F(rays.shape[1])
    for i in range(first, last):
        for j in range(empty.shape[1]):
            x0 = m[0, 0] * F(i) + m[0, 1] * F(j) + m[0, 3]
            y0 = m[1, 0] * F(i) + m[1, 1] * F(j) + m[1, 3]
            z0 = m[2, 0] * F(i) + m[2, 1] * F(j) + m[2, 3]
            votes, air = surface[i, j], empty[i, j]
            for k in range(len(air)):
                x, y, z = x0 + m[0, 2] * F(k), y0 + m[1, 2] * F(k), z0 + m[2, 2] * F(k)
                if (x >= F(0)) & (y >= F(0)) & (x < width * z) & (y < height * z):
                    row = U32(I32(min(y / z, height - F(1))))
                    column = U32(I32(min(x / z, width - F(1))))
                    ahead = (rays[row, column, 0] - z) * rays[row, column, 1]
                    weight = rays[row, column, 2] if ahead > -THICKNESS else F(0)
                    votes[k] += weight * max(F(1) - abs(ahead), F(0))
                    air[k] += weight * min(max(ahead, F(-1)), F(1)) + rays[row, column, 3]
