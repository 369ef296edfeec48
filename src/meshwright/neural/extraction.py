"""The zero level of a field that is given as a function, asked for only near that level.

Multiresolution extraction (Mescheder et al. 2019): a coarse lattice finds the surface, and each
finer one is filled in about the edges that the surface crosses. The surface is also followed
wherever it leaves what is known, so that what a coarse lattice missed leaves no holes.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor

from meshwright.compute import Workers, spans
from meshwright.errors import InputError
from meshwright.geometry import Array, Frame, Mesh
from meshwright.geometry.grid import SIDE, SparseGrid, blocks_of, keys_of
from meshwright.geometry.keys import distinct
from meshwright.geometry.volume import Volume
from meshwright.surface.marching import marching_cubes

Field = Callable[[Array], Array]
"""(N, 3) float32 points to (N,) values: positive outside, and NaN where there is no telling."""

MAX_BLOCKS = 500_000
"""About 4 GB."""
_BATCH = 1 << 16
_AROUND = np.array(list(product((-1, 0, 1), repeat=3)))
_STEPS = _AROUND[np.abs(_AROUND).sum(axis=1) == 1]
_ORIGIN = keys_of(np.zeros(4, int))
_AXES = keys_of(np.eye(4, dtype=int)[1:]) - _ORIGIN


def extract_field(
    field: Field,
    box: Array,
    resolution: int = 128,
    *,
    coarse: int = 32,
    seeds: Array | None = None,
    closed: bool = True,
    workers: Workers | None = None,
) -> Mesh:
    """The mesh in a (2, 3) box, with `resolution` cells along its longest side. It may be empty.

    The search starts on a lattice of at least `coarse` cells, or else about (N, 3) `seeds` that
    are within a cell of the surface. If `closed`, all beyond the box is outside; else the surface
    ends there. Vertices have the cell's size as their `spacing`.
    """
    lattice = _Lattice(field, np.asarray(box, float), resolution, closed)
    if seeds is None:
        stride = 1 << max(int(np.log2(resolution / coarse)), 0)
        start = stride * (np.argwhere(np.ones(lattice.last // stride + 3)) - 1)
    else:
        stride, start = 1, _nodes(_about(lattice.nearest(seeds), _AROUND))
    while True:
        edges = lattice.follow(start, stride)
        if stride == 1:
            return lattice.mesh(workers)
        stride //= 2
        start = _nodes(_about(edges, stride * _AROUND))


def on_tensors(
    function: Callable[[Tensor], Tensor], device: torch.device, batch: int = 8192
) -> Field:
    """A network as a field: it is given (N, 3) tensors on its device, `batch` rows at most."""

    @torch.no_grad()
    def field(points: Array) -> Array:
        parts = torch.from_numpy(points).to(device).split(batch)
        return torch.cat([function(part).float().reshape(-1) for part in parts]).cpu().numpy()

    return field


def _keys(nodes: Array) -> Array:
    return np.asarray(nodes @ _AXES + _ORIGIN)


def _about(nodes: Array, offsets: Array) -> Array:
    """The keys of the nodes at those offsets from each of the given ones."""
    return np.ravel((offsets @ _AXES)[:, None] + distinct(_keys(nodes)))


def _nodes(keys: Array) -> Array:
    return blocks_of(distinct(keys))[:, 1:]


class _Lattice:
    """The field's values at integer nodes, in blocks. Those not yet asked for are infinite."""

    def __init__(self, field: Field, box: Array, resolution: int, closed: bool) -> None:
        self.field, self.cell = field, float(np.ptp(box, axis=0).max()) / resolution
        self.last = np.ceil(np.ptp(box, axis=0) / self.cell - 1e-6).astype(int)
        self.origin = box.mean(axis=0) - self.last * self.cell / 2
        self.beyond = np.finfo(np.float32).max / 4 if closed else np.nan
        self.keys, self.rows = np.array([np.iinfo(np.int64).max]), np.zeros(1, int)
        self.values = np.full((1, SIDE**3), np.inf, np.float32)

    def nearest(self, points: Array) -> Array:
        return np.clip(np.rint((points - self.origin) / self.cell), 0, self.last).astype(int)

    def follow(self, nodes: Array, stride: int) -> Array:
        """Know the cubes about every crossed edge that leads on from these nodes.

        Returns the edges' middles, rounded down.
        """
        middles = [nodes[:0]]
        self._learn(nodes[np.isinf(self._at(nodes))])
        while len(nodes):
            values, found = self._at(nodes), []
            for step in _STEPS:
                others = self._at(nodes + stride * step)
                crossed = nodes[((values < 0) != (others < 0)) & np.isfinite(values + others)]
                middles.append(crossed + stride * step // 2)
                found.append(_about(crossed, stride * _AROUND[_AROUND @ step >= 0]))
            nodes = _nodes(np.concatenate(found))
            nodes = nodes[np.isinf(self._at(nodes))]
            self._learn(nodes)
        return np.vstack(middles)

    def mesh(self, workers: Workers | None) -> Mesh:
        grid = SparseGrid.covering(self.cell, self.keys[:-1])
        values = self.values[self._rows(keys_of(grid.blocks))]
        known = np.isfinite(values)
        values[~known] = 0
        volume = Volume(grid, values, known.astype("f4"), np.zeros(values.shape, "i4"), Frame())
        mesh = marching_cubes(volume, workers)
        vertices = (mesh.vertices + (self.origin - self.cell / 2)).astype(np.float32)
        return replace(mesh, vertices=vertices, colours=None).select(np.arange(len(mesh.faces)))

    def _rows(self, keys: Array) -> Array:
        """Row 0 stands for every absent block."""
        at = np.searchsorted(self.keys, keys)
        return np.where(self.keys[at] == keys, self.rows[at], 0)

    def _places(self, nodes: Array) -> tuple[Array, Array]:
        return self._rows(_keys(nodes >> 3)), (nodes & 7) @ (64, 8, 1)

    def _at(self, nodes: Array) -> Array:
        return np.asarray(self.values[self._places(nodes)])

    def _learn(self, nodes: Array) -> None:
        self._add_blocks(distinct(_keys(nodes >> 3)))
        values = np.full(len(nodes), self.beyond, np.float32)
        within = np.flatnonzero(((nodes >= 0) & (nodes <= self.last)).all(axis=1))
        for span in spans(len(within), _BATCH):
            points = (self.origin + self.cell * nodes[within[span]]).astype(np.float32)
            values[within[span]] = np.clip(self.field(points), -1e30, 1e30)
        self.values[self._places(nodes)] = values

    def _add_blocks(self, keys: Array) -> None:
        keys = keys[self._rows(keys) == 0]
        count = len(self.keys) + len(keys)
        if count > MAX_BLOCKS:
            raise InputError(
                f"the surface needs over {MAX_BLOCKS * SIDE**3:,} cells; ask for fewer"
            )
        if count > len(self.values):
            self.values = np.pad(self.values, ((0, count), (0, 0)), constant_values=np.inf)
        at = np.searchsorted(self.keys, keys)
        self.rows = np.insert(self.rows, at, np.arange(len(self.keys), count))
        self.keys = np.insert(self.keys, at, keys)
