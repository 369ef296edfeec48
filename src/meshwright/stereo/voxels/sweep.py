"""Photo-consistency along rays."""

import numpy as np

from meshwright.compute.kernels import U32, F, kernel
from meshwright.geometry import Array
from meshwright.stereo.cost import load_window, score_trial
from meshwright.stereo.cpu import fill_lanes, new_scratch
from meshwright.stereo.search import load_planes
from meshwright.stereo.state import COST, DISPARITY, LANES, Level

PLAIN, MARKED = 0.5, 2.0
"""The standard deviations of a window's grey levels at which trust begins, and is full."""


def sweep(level: Level, planes: Array, chosen: Array, reach: int) -> Array:
    """Slide the chosen cells' planes to their best place within `reach` whole pixels, in place.

    Returns how far each cost is to be trusted, from 0 to 1: a plain window matches at any depth.
    """
    variance, cells = np.zeros(chosen.shape, np.float32), np.flatnonzero(chosen).astype(np.int32)
    _sweep(new_scratch(), cells, level, planes.reshape(-1, 4), reach, variance.reshape(-1))
    return np.clip((np.sqrt(variance) - PLAIN) / (MARKED - PLAIN), 0, 1)


@kernel
def _sweep(
    scratch: Array, cells: Array, level: Level, planes: Array, reach: int, variance: Array
) -> None:
    s, least = scratch[0], F(0.3) * level.farthest
    for first in range(0, len(cells), LANES):
        fill_lanes(s, cells, first, level.columns)
        load_window(s, level)
        load_planes(s, planes)
        for offset in range(-reach, reach + 1):
            for i in range(LANES):
                s.trial[0, i] = max(s.best[0, i] + F(offset), least)
            score_trial(s, level)
            for i in range(LANES):
                if s.cost[i] < s.best_total[i]:
                    s.best_total[i], s.here[i] = s.cost[i], s.trial[0, i]
        for i in range(LANES):
            cell = U32(s.cell[i])
            planes[cell, DISPARITY], planes[cell, COST] = s.here[i], s.best_total[i]
            variance[cell] = s.variance[i]
