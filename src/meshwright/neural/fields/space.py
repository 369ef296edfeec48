"""The cells of the cube in which a surface may be. Rays skip all others."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from meshwright.geometry import Array
from meshwright.neural.fields import operations
from meshwright.neural.fields.rays import Rays, Samples

THIN = 0.02
"""A cell whose density stops less of the light than this is empty."""


class Space(nn.Module):
    """An occupancy grid (Müller et al. 2022) that keeps the field's value for each cell.

    Only open cells and their neighbours are asked about, so the field may be anything elsewhere.
    """

    def __init__(self, side: int, corner: tuple[float, ...], signed: bool) -> None:
        super().__init__()
        self.side, self.cell, self.signed = side, 2 / side, signed
        self.corner: Tensor
        self.values: Tensor
        self.clearance: Tensor
        self.register_buffer("corner", torch.tensor(corner), False)
        self.register_buffer("values", torch.ones((side,) * 3))
        self.register_buffer("clearance", torch.ones((side,) * 3, dtype=torch.uint8))

    def centres(self, cells: Tensor) -> Tensor:
        return (cells + 0.5) * self.cell - 1

    def cells(self, points: Tensor) -> tuple[Tensor, ...]:
        """The index into a grid of the cells of (N, 3) points."""
        return ((points + 1) / self.cell).long().clamp(0, self.side - 1).unbind(1)

    def start(self, distances: Array) -> None:
        """Open the cells about the surface that these signed distances guess."""
        solid = distances < self.cell
        self.values.copy_(
            torch.from_numpy(distances if self.signed else solid / np.float32(self.cell))
        )
        self._open()

    @torch.no_grad()
    def update(self, field: Callable[[Tensor], Tensor]) -> None:
        cells = (self.clearance <= 1).nonzero()
        points = self.centres(
            cells if self.signed else cells + torch.rand_like(cells.float()) - 0.5
        )
        values, index = torch.cat([field(part) for part in points.split(16384)]), cells.unbind(1)
        if not self.signed:  # One point may miss a thin part, so the densest fades slowly.
            values = torch.maximum(values.clamp_max(8).exp(), 0.7 * self.values[index])
        self.values[index] = values
        self._open()

    def march(
        self, rays: Rays, rows: Tensor, near: Tensor, far: Tensor, step: float, limit: int
    ) -> tuple[Samples, Tensor]:
        """Up to `limit` more samples on the rays at `rows`, and where each is to go on from."""
        march = operations.on(near).march
        steps = march(rays[rows], near[rows], far[rows], step, self.clearance, limit)
        row, column = (steps >= 0).nonzero().unbind(1)
        distances = near[rows[row]] + steps[row, column] * step
        onward = torch.where(steps[:, -1] < 0, far[rows], near[rows] + (steps[:, -1] + 1) * step)
        return Samples(rows[row], distances, torch.full_like(distances, step), len(rays)), onward

    def _open(self) -> None:
        within = (
            self.centres(torch.arange(self.side)).abs() < self.corner.cpu()[:, None] + self.cell
        )
        box = tuple(slice(int(axis[0]), int(axis[-1]) + 1) for axis in map(np.flatnonzero, within))
        values = self.values[box].cpu().numpy()
        if self.signed:
            is_open = np.abs(values) < 1.25 * self.cell
            for axis in range(3):
                crossed = np.moveaxis(np.diff(values < 0, axis=axis), axis, 0)
                np.moveaxis(is_open, axis, 0)[1:] |= crossed
                np.moveaxis(is_open, axis, 0)[:-1] |= crossed
        else:
            is_open = values * self.cell > THIN
        self.clearance.fill_(2)
        self.clearance[box] = torch.from_numpy(_clearance(is_open)).to(self.clearance.device)


def _clearance(is_open: Array, most: int = 8) -> Array:
    """How many cells away the nearest open one is, along any axis or diagonal."""
    reached, clearance = is_open.copy(), np.zeros(is_open.shape, np.uint8)
    for _ in range(most):
        clearance += ~reached
        for axis in range(3):
            layers = np.moveaxis(reached, axis, 0)
            layers[1:] |= layers[:-1]
            layers[:-1] |= layers[1:]
    return clearance
