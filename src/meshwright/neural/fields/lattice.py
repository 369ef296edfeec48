"""Kernels that interpolate the rows of a hash table, and their gradients.

They wait on memory, not on arithmetic. So one loop finds the rows for many points, and a second, of
a few instructions, fetches them: the processor then has dozens of fetches under way at once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from meshwright.compute.kernels import I32, U32, F, inline, kernel, routine
from meshwright.geometry.arrays import Array

FEATURES = 4
"""In a row. The row of the node at x + 1 follows that at x, so the two are fetched as a pair."""
PAIR = 2 * FEATURES
PRIME_Y, PRIME_Z = 73856093, 19349663
CELLS, ROWS, START, HASHED = range(4)
"""The columns of a table of levels."""
LANES = 256

Scratch = tuple[Array, Array, Array, Array]


def scratch() -> Scratch:
    """For each lane: where its cell's four pairs start, and then the cell; the pairs' shares; the
    fractions of the cell, and then the point; and a pair."""
    shares, fractions = np.empty((4, LANES), F), np.empty((6, LANES), F)
    return np.empty((7, LANES), U32), shares, fractions, np.empty(LANES * PAIR, F)


@intrinsic
def _add_pair(_: Any, target: Any, i: Any, source: Any, j: Any, factor: Any) -> Any:
    """`target[i : i + 8] += factor * source[j : j + 8]` as vectors, which Numba would not use."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), PAIR)

        def place(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(builder.gep(data, [values[array + 1]]), vector.as_pointer())

        factors = vector(ir.Undefined)
        for lane in range(PAIR):
            factors = builder.insert_element(factors, values[4], ir.IntType(32)(lane))
        old, new = (builder.load(place(array), align=4, typ=vector) for array in (0, 2))
        builder.store(builder.fadd(old, builder.fmul(factors, new)), place(0), align=4)

    return types.void(target, types.intp, source, types.intp, types.float32), emit


@inline
def locate(coordinate: float, cells: int) -> tuple[int, float]:
    """The cell along one axis of the cube, and how far through it."""
    position = min(max(coordinate * F(0.5) + F(0.5), F(0)), F(1)) * F(cells)
    whole = min(I32(position), I32(cells - 1))
    return whole, position - F(whole)


@inline
def _share(fraction: float, high: int) -> float:
    return fraction if high else F(1) - fraction


@routine
def _load(points: Array, room: Scratch) -> None:
    for n in range(len(points)):
        for axis in range(3):
            room[2][3 + axis, n] = points[n, axis]


@routine
def _find(count: int, level: Array, room: Scratch) -> None:
    places, shares, fractions, _ = room
    cells, last, start = I32(level[CELLS]), U32(level[ROWS] - 1), U32(level[START])
    hashed, side = level[HASHED] > 0, U32(level[CELLS] + 1)
    for n in range(count):
        x, fractions[0, n] = locate(fractions[3, n], cells)
        y, fractions[1, n] = locate(fractions[4, n], cells)
        z, fractions[2, n] = locate(fractions[5, n], cells)
        places[4, n], places[5, n], places[6, n] = x, y, z
    for edge in range(4):
        for n in range(count):
            x, y, z = places[4, n], U32(places[5, n] + (edge & 1)), U32(places[6, n] + (edge >> 1))
            mixed = U32(U32(y * U32(PRIME_Y) ^ z * U32(PRIME_Z)) + x) & last
            row = mixed if hashed else U32(U32(U32(z * side) + y) * side) + x
            places[edge, n] = U32(start + row) * U32(FEATURES)
        for n in range(count):
            shares[edge, n] = _share(fractions[1, n], edge & 1) * _share(fractions[2, n], edge >> 1)


@kernel
def look_up(points: Array, table: Array, levels: Array, features: Array, room: Scratch) -> None:
    """Fill (N, L, 4) `features` from the flat `table`."""
    places, shares, fractions, pairs = room
    for first in range(0, len(points), LANES):
        count = min(LANES, len(points) - first)
        _load(points[first : first + count], room)
        for level in range(len(levels)):
            _find(count, levels[level], room)
            for n in range(len(pairs)):
                pairs[n] = 0
            for edge in range(4):
                for n in range(count):
                    _add_pair(pairs, PAIR * n, table, places[edge, n], shares[edge, n])
            for n in range(count):
                for i in range(FEATURES):
                    low, high = pairs[U32(PAIR * n + i)], pairs[U32(PAIR * n + i + FEATURES)]
                    features[U32(first + n), level, i] = low + fractions[0, n] * (high - low)


@kernel
def table_gradient(
    points: Array, pulls: Array, levels: Array, some: Array, table: Array, room: Scratch
) -> None:
    """Add `some` levels' gradient to `table`. No two share a row, so threads may split them."""
    places, shares, fractions, pairs = room
    for first in range(0, len(points), LANES):
        count = min(LANES, len(points) - first)
        _load(points[first : first + count], room)
        for level in some:
            _find(count, levels[level], room)
            for n in range(count):
                for i in range(FEATURES):
                    pull = pulls[U32(first + n), level, i]
                    pairs[U32(PAIR * n + i)] = pull * (F(1) - fractions[0, n])
                    pairs[U32(PAIR * n + i + FEATURES)] = pull * fractions[0, n]
            for n in range(count):
                for edge in range(4):
                    _add_pair(table, places[edge, n], pairs, PAIR * n, shares[edge, n])


@kernel
def point_gradient(
    points: Array, table: Array, levels: Array, pulls: Array, out: Array, room: Scratch
) -> None:
    places, shares, fractions, _ = room
    for first in range(0, len(points), LANES):
        count = min(LANES, len(points) - first)
        _load(points[first : first + count], room)
        for level in range(len(levels)):
            _find(count, levels[level], room)
            scale = F(levels[level, CELLS]) * F(0.5)
            for edge in range(4):
                j, k = edge & 1, edge >> 1
                for n in range(count):
                    at, low, high = U32(first + n), F(0), F(0)
                    for i in range(FEATURES):
                        low += pulls[at, level, i] * table[places[edge, n] + U32(i)]
                        high += pulls[at, level, i] * table[places[edge, n] + U32(i + FEATURES)]
                    value = scale * (low + fractions[0, n] * (high - low))
                    out[at, 0] += scale * (high - low) * shares[edge, n]
                    out[at, 1] += value * F(2 * j - 1) * _share(fractions[2, n], k)
                    out[at, 2] += value * F(2 * k - 1) * _share(fractions[1, n], j)
