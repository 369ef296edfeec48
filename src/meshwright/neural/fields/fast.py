"""The operations of `plain` as Numba kernels behind autograd functions, for CPU tensors."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from meshwright.compute import spans
from meshwright.compute.kernels import F
from meshwright.geometry import Array
from meshwright.neural.fields import kernels, lattice
from meshwright.neural.fields.lattice import scratch
from meshwright.neural.fields.rays import Rays


def look_up(points: Tensor, table: Tensor, levels: Array) -> Tensor:
    """The table's gradient is added to `table.grad` in place: a new one would cost more."""
    return _LookUp.apply(points, table, levels)


def march(
    rays: Rays, near: Tensor, far: Tensor, step: float, clearance: Tensor, limit: int
) -> Tensor:
    steps = torch.full((len(rays), limit), -1, dtype=torch.int32)
    columns, grid = _arrays(rays.origins, rays.directions, near, far), clearance.numpy()

    def some(rows: slice) -> None:
        kernels.march(*(column[rows] for column in columns), F(step), grid, steps.numpy()[rows])

    _side_by_side(some, _shares(len(rays)))
    return steps


def transmit(rays: Tensor, alphas: Tensor) -> Tensor:
    return _Transmit.apply(rays, alphas)


def invert(rays: Tensor, masses: Tensor, wanted: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    rows, parts = torch.empty(shares.shape, dtype=torch.int64), torch.empty(shares.shape)
    kernels.invert(*_arrays(rays, masses, wanted, shares, rows, parts))
    return rows, parts


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, points: Tensor, table: Tensor, levels: Array) -> Tensor:
        features = torch.empty(len(points), len(levels), lattice.FEATURES)
        where, flat, out = _arrays(points, table.view(-1), features)
        context.inputs = where, table, levels
        _side_by_side(
            lambda rows: lattice.look_up(where[rows], flat, levels, out[rows], scratch()),
            _shares(len(where)),
        )
        return features

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[Tensor | None, None, None]:
        (points, table, levels), (pulls,) = context.inputs, _arrays(*outputs)
        if context.needs_input_grad[1]:
            if table.grad is None:
                table.grad = torch.from_numpy(np.full(table.shape, 0, F))  # In huge pages.
            flat = table.grad.view(-1).numpy()
            threads = min(torch.get_num_threads(), len(levels))
            _side_by_side(
                lambda some: lattice.table_gradient(points, pulls, levels, some, flat, scratch()),
                [np.arange(first, len(levels), threads) for first in range(threads)],
            )
        if not context.needs_input_grad[0]:
            return None, None, None
        moves = torch.zeros(points.shape)
        flat, out = _arrays(table.view(-1), moves)
        _side_by_side(
            lambda rows: lattice.point_gradient(
                points[rows], flat, levels, pulls[rows], out[rows], scratch()
            ),
            _shares(len(points)),
        )
        return moves, None, None


class _Transmit(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rays: Tensor, alphas: Tensor) -> Tensor:
        light = torch.empty(len(rays))
        context.arrays = _arrays(rays, alphas, light)
        kernels.transmit(*context.arrays)
        return light

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[None, Tensor]:
        gradient = torch.empty(len(outputs[0]))
        kernels.transmit_gradient(*context.arrays, *_arrays(*outputs, gradient))
        return None, gradient


def _arrays(*tensors: Tensor) -> list[Array]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _shares(count: int) -> list[slice]:
    return spans(count, max(count // torch.get_num_threads() + 1, 1024))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def _side_by_side(function: Callable[[Any], None], pieces: Sequence[Any]) -> None:
    """On as many threads as torch has. A step is too short to start threads for, so they stay."""
    waiting, helpers = iter(pieces), min(torch.get_num_threads(), len(pieces)) - 1

    def work() -> None:
        for piece in waiting:
            function(piece)

    running = [_pool(torch.get_num_threads()).submit(work) for _ in range(helpers)]
    work()
    for future in running:
        future.result()
