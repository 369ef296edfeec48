"""Which samples and blocks each level has."""

from dataclasses import dataclass

import numpy as np

from meshwright.compute.kernels import kernel
from meshwright.errors import InputError
from meshwright.geometry import Array
from meshwright.geometry.grid import SIDE, block_key, blocks_of, keys_of, parents_of
from meshwright.geometry.keys import distinct
from meshwright.geometry.thinning import voxel_labels
from meshwright.surface.poisson.blocks import AREA, Lists

MARGIN = 2.0
"""A level's blocks reach at least this many cells beyond its samples."""
MAX_BLOCKS = 1_000_000
"""On one level; about 12 GB."""


@dataclass(frozen=True, eq=False)
class Level:
    keys: Array
    """The sorted keys of its blocks."""
    lists: Lists
    own: int
    """The samples that no finer level has come first, and are this many."""


def lay_out(samples: Array, sample_levels: Array, top: int) -> list[Level]:
    """Levels 0 to `top`, from samples in cells of level 0.

    A sample is on its own level and, merged with the others in its cell, on all coarser ones.
    The top level has the eight blocks around the origin.
    """
    levels: list[Level] = []
    finer, needed = samples[:0], np.empty(0, np.int64)
    for level in range(top + 1):
        own = samples[sample_levels == level] * _shrink(0.5**level)
        finer = np.concatenate([own, _merged(finer * _shrink(0.5))])
        if level == top:
            needed = keys_of(np.array([(top, *at) for at in np.ndindex(2, 2, 2)]) - (0, 1, 1, 1))
        levels.append(_level(level, finer, len(own), needed))
        needed = keys_of(parents_of(levels[-1].lists.blocks))
    return levels


def _shrink(factor: float) -> Array:
    return np.array([factor] * 3 + [factor**2] * 4, np.float32)


def _merged(samples: Array) -> Array:
    if not len(samples):
        return samples
    labels, areas = voxel_labels(samples[:, :3].astype(float), 1.0), samples[:, AREA]
    sums = [np.bincount(labels, column) for column in samples[:, 3:].T]
    places = [np.bincount(labels, column * areas) / sums[-1] for column in samples[:, :3].T]
    return np.column_stack(places + sums).astype(np.float32)


def _level(level: int, samples: Array, own: int, needed: Array) -> Level:
    keys, rows = np.empty(8 * len(samples), np.int64), np.empty(8 * len(samples), np.int32)
    count = _touch(samples, level, keys, rows)
    near = np.union1d(distinct(keys[:count]), needed)
    if len(near) > MAX_BLOCKS:
        raise InputError(
            f"the surface needs {len(near) * SIDE**3:,} cells, past the limit of "
            f"{MAX_BLOCKS * SIDE**3:,}; give a larger --voxel, a --box or a lower --quality"
        )
    starts, filed = np.zeros(len(near) + 2, np.int64), np.empty(count, np.int32)
    _file(np.searchsorted(near, keys[:count]), rows, starts, filed)
    return Level(near, Lists(blocks_of(near), starts, filed, samples), own)


@kernel
def _touch(samples: Array, level: int, keys: Array, rows: Array) -> int:
    """List each sample with each block that it is near. Returns the number of pairs."""
    count, reach = 0, MARGIN / SIDE
    for n in range(len(samples)):
        x, y, z = samples[n, 0] / SIDE, samples[n, 1] / SIDE, samples[n, 2] / SIDE
        for i in range(int(np.floor(x - reach)), int(np.floor(x + reach)) + 1):
            for j in range(int(np.floor(y - reach)), int(np.floor(y + reach)) + 1):
                for k in range(int(np.floor(z - reach)), int(np.floor(z + reach)) + 1):
                    keys[count], rows[count] = block_key(level, i, j, k), n
                    count += 1
    return count


@kernel
def _file(blocks: Array, rows: Array, starts: Array, filed: Array) -> None:
    for block in blocks:
        starts[block + 2] += 1
    for block in range(2, len(starts)):
        starts[block] += starts[block - 1]
    for n in range(len(blocks)):
        filed[starts[blocks[n] + 1]] = rows[n]
        starts[blocks[n] + 1] += 1
