"""Runs the stereo kernels on a CPU thread, with cells as the vector lanes."""

from typing import Any

import numpy as np

from meshwright.compute.kernels import kernel, routine
from meshwright.geometry import Array
from meshwright.stereo.polish import fit, measure
from meshwright.stereo.search import Visit, search
from meshwright.stereo.state import LANES, Level, scratch_type


class CpuMatcher:
    """Improves a (cells, 4) table of planes. Each method takes the int32 cells to work on."""

    def __init__(self, level: Level, planes: Array) -> None:
        self._level, self._planes = level, planes
        self._measurements = np.zeros((len(planes), 2), np.float32)
        self._scratch = new_scratch()

    def search(self, cells: Array, visit: Visit) -> None:
        _search(self._scratch, cells, self._level, self._planes, visit)

    def measure(self, cells: Array) -> None:
        _measure(self._scratch, cells, self._level, self._planes, self._measurements)

    def fit(self, cells: Array, spacing: int) -> None:
        _fit(self._scratch, cells, self._level, self._planes, self._measurements, spacing)

    def results(self) -> tuple[Array, Array]:
        """The planes and the last measurements."""
        return self._planes, self._measurements


def new_scratch() -> Array:
    """One scratch record, aligned to a cache line."""
    kind = scratch_type(LANES)
    memory = np.zeros(kind.itemsize + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: kind.itemsize].view(kind)


@routine
def fill_lanes(s: Any, cells: Array, first: int, columns: int) -> None:
    """Spare lanes repeat the last cell."""
    for i in range(LANES):
        cell = cells[min(first + i, len(cells) - 1)]
        s.cell[i], s.column[i], s.row[i] = cell, cell % columns, cell // columns


@kernel
def _search(scratch: Array, cells: Array, level: Level, planes: Array, visit: Visit) -> None:
    for first in range(0, len(cells), LANES):
        fill_lanes(scratch[0], cells, first, level.columns)
        search(scratch[0], level, planes, visit)


@kernel
def _measure(
    scratch: Array, cells: Array, level: Level, planes: Array, measurements: Array
) -> None:
    for first in range(0, len(cells), LANES):
        fill_lanes(scratch[0], cells, first, level.columns)
        measure(scratch[0], level, planes, measurements)


@kernel
def _fit(
    scratch: Array, cells: Array, level: Level, planes: Array, measurements: Array, spacing: int
) -> None:
    for first in range(0, len(cells), LANES):
        fill_lanes(scratch[0], cells, first, level.columns)
        fit(scratch[0], level, planes, measurements, spacing)
