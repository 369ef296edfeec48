"""The winding number of points that are dipoles, and its gradient, summed over a tree."""

import math
from functools import partial

import numpy as np

from meshwright.compute import Workers, spans
from meshwright.compute.kernels import F, inline, kernel
from meshwright.geometry import Array
from meshwright.geometry.tree import CHILD, END, FIRST, STACK, partition
from meshwright.geometry.triples import dot, minus, row

LANES = 32
"""Points that share one list of sources."""
FAR = 2.0
"""A node counts as one source from this many of its radii away."""
_VALUE, _ADJOINT, _FALL = 0, 1, 2


class Dipoles:
    """Sums over all points, at each point. Values are in the order of `self.points`."""

    def __init__(self, points: Array, workers: Workers) -> None:
        ordered, self.order, self._nodes = partition(points, 6)
        self.points, self._workers = ordered.astype(np.float32), workers
        running = np.vstack([np.zeros(3), np.cumsum(ordered, axis=0)])
        first, end = self._nodes[:, FIRST], self._nodes[:, END]
        centres = (running[end] - running[first]) / (end - first)[:, None]
        self._places = np.vstack([ordered, centres]).astype(np.float32)
        self._starts = np.zeros(math.ceil(len(points) / LANES) + 1, np.int64)
        lists = partial(_list, self._places, self._nodes, np.empty(len(centres)), self._starts)
        stack = np.empty(STACK, np.int32)
        lists(stack, np.empty(0, np.int32))
        self._sources = np.empty(self._starts[-1], np.int32)
        lists(stack, self._sources)

    def winding(self, moments: Array, widths: Array) -> Array:
        """(N,) from (N, 3) moments, blurred at each point over its width."""
        return self._sum(_VALUE, moments, widths)[:, 0]

    def adjoint(self, values: Array, widths: Array) -> Array:
        """(N, 3) the transpose of `winding`."""
        return self._sum(_ADJOINT, values[:, None], widths)

    def fall(self, moments: Array, widths: Array) -> Array:
        """(N, 3) minus the gradient of the winding number, which points outward."""
        return self._sum(_FALL, moments, widths)

    def _sum(self, kind: int, values: Array, widths: Array) -> Array:
        count = len(self.points)
        strengths, sums = np.empty_like(self._places), np.empty((count, 3), np.float32)
        strengths[:count] = values / np.float32(4 * np.pi)
        _add_up(self._nodes, strengths)

        def add(span: slice) -> None:
            lists, lanes = (self._starts, self._sources), np.empty(7 * LANES, np.float32)
            _sum(kind, self._places, strengths, widths, *lists, span.start, span.stop, lanes, sums)

        if len(pieces := spans(len(self._starts) - 1, 128)) == 1:
            add(pieces[0])  # Starting a thread would take as long.
        else:
            self._workers.run("", add, pieces)
        return sums


@kernel
def _list(
    places: Array, nodes: Array, radii: Array, starts: Array, stack: Array, sources: Array
) -> None:
    """For each run of points, the points and nodes that act on it. With no room, only count."""
    count, total = len(places) - len(nodes), 0
    for node in range(len(nodes)):
        radii[node] = 0
        for i in range(nodes[node, FIRST], nodes[node, END]):
            arm = minus(row(places, i), row(places, count + node))
            radii[node] = max(radii[node], dot(arm, arm))
    for run in range(len(starts) - 1):
        stack[0], top = 0, 1
        while top > 0:
            top -= 1
            node, near = stack[top], False
            for i in range(LANES * run, min(LANES * (run + 1), count)):
                arm = minus(row(places, i), row(places, count + node))
                near |= dot(arm, arm) <= FAR * FAR * radii[node]
            if near and nodes[node, CHILD]:
                stack[top], stack[top + 1] = nodes[node, CHILD], nodes[node, CHILD] + 1
                top += 2
                continue
            first = nodes[node, FIRST] if near else count + node
            for source in range(first, nodes[node, END] if near else first + 1):
                if len(sources):
                    sources[total] = source
                total += 1
        starts[run + 1] = total


@kernel
def _add_up(nodes: Array, strengths: Array) -> None:
    count = len(strengths) - len(nodes)
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, CHILD]
        first = count + child if child else nodes[node, FIRST]
        for k in range(3):
            total = F(0)
            for i in range(first, first + 2 if child else nodes[node, END]):
                total += strengths[i, k]
            strengths[count + node, k] = total


@inline
def _ray(lanes: Array, i: int, x: float, y: float, z: float) -> tuple[float, ...]:
    """From a lane's point to a source, with the blurred 1 / r**2 and 1 / r**3."""
    x, y, z = x - lanes[i], y - lanes[LANES + i], z - lanes[2 * LANES + i]
    inverse = F(1) / (x * x + y * y + z * z + lanes[3 * LANES + i])
    return x, y, z, inverse, inverse * math.sqrt(inverse)


@kernel
def _sum(
    kind: int,
    places: Array,
    strengths: Array,
    widths: Array,
    starts: Array,
    sources: Array,
    first: int,
    last: int,
    lanes: Array,
    sums: Array,
) -> None:
    """`lanes` holds a run's x, y, z, squared widths and three sums."""
    for run in range(first, last):
        for i in range(LANES):
            point = min(LANES * run + i, len(sums) - 1)
            lanes[3 * LANES + i] = widths[point] * widths[point]
            for k in range(3):
                lanes[k * LANES + i], lanes[(4 + k) * LANES + i] = places[point, k], 0
        for source in sources[starts[run] : starts[run + 1]]:
            (px, py, pz), (u, v, w) = row(places, source), row(strengths, source)
            if kind == _VALUE:
                for i in range(LANES):
                    x, y, z, _, cube = _ray(lanes, i, px, py, pz)
                    lanes[4 * LANES + i] += (x * u + y * v + z * w) * cube
            elif kind == _ADJOINT:
                for i in range(LANES):
                    x, y, z, _, cube = _ray(lanes, i, px, py, pz)
                    lanes[4 * LANES + i] -= x * u * cube
                    lanes[5 * LANES + i] -= y * u * cube
                    lanes[6 * LANES + i] -= z * u * cube
            else:
                for i in range(LANES):
                    x, y, z, square, cube = _ray(lanes, i, px, py, pz)
                    along = F(3) * (x * u + y * v + z * w) * square
                    lanes[4 * LANES + i] += (u - along * x) * cube
                    lanes[5 * LANES + i] += (v - along * y) * cube
                    lanes[6 * LANES + i] += (w - along * z) * cube
        for i in range(min(LANES, len(sums) - LANES * run)):
            for k in range(3):
                sums[LANES * run + i, k] = lanes[(4 + k) * LANES + i]
