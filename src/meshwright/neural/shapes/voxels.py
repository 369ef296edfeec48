"""Layers and look-ups for grids over the unit frame's cube, indexed by x, y and z."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.neural.data import REACH
from meshwright.neural.data.placement import cell_centres

SEED = 4
"""The side of the grid of features from which a decoder starts."""


@cache
def cell_points(side: int, device: torch.device) -> Tensor:
    """(side, side, side, 3) the centres."""
    cells = np.moveaxis(np.indices((side,) * 3), 0, -1)
    return torch.from_numpy(cell_centres(cells, side).astype(np.float32, order="C")).to(device)


def sample_grids(grids: Tensor, points: Tensor) -> Tensor:
    """(B, X, Y, Z) values at (B, N, 3) points, trilinearly: (B, N)."""
    places = points.flip(-1)[:, None, None] / REACH
    values = functional.grid_sample(grids[:, None].float(), places, "bilinear", "border", False)
    return values[:, 0, 0, 0]


def unfolded(patches: Tensor, step: int = 4) -> Tensor:
    """(B, step³, S, S, S) to (B, S step, S step, S step): each cell's channels are its subcells."""
    count, side = len(patches), patches.shape[-1]
    cells = patches.movedim(1, -1).reshape(count, side, side, side, step, step, step)
    return cells.permute(0, 1, 4, 2, 5, 3, 6).reshape(count, *[side * step] * 3)


def channels_last(grids: Tensor) -> Tensor:
    return grids.contiguous(memory_format=torch.channels_last_3d)


class Seed(nn.Module):
    """(B, code) to (B, channels, SEED, SEED, SEED)."""

    def __init__(self, code: int, channels: int) -> None:
        super().__init__()
        self.linear = nn.Linear(code, channels * SEED**3)

    def forward(self, codes: Tensor) -> Tensor:
        return self.linear(codes).view(len(codes), SEED, SEED, SEED, -1).movedim(-1, 1)


class Upsampler(nn.Module):
    """A seed of features to (B, 32, 32, 32) values.

    The last convolution works at 8³ and gives each cell's 64 subcells, which on a CPU is three
    times as fast as convolutions with few channels at 16³ and 32³.
    """

    def __init__(self, channels: int, start: float = -2.0) -> None:
        super().__init__()
        self.up = nn.ConvTranspose3d(channels, channels, 4, 2, 1)
        self.last = nn.Conv3d(channels, 64, 3, padding=1)
        with torch.no_grad():  # Subcells start alike, so that what is coarse is learned first.
            self.last.weight.copy_(self.last.weight[:1].clone())
        self.start = start

    def forward(self, seed: Tensor, skip: Tensor | float = 0.0) -> Tensor:
        hidden = self.up(channels_last(functional.leaky_relu(seed, 0.1))) + skip
        return unfolded(self.last(functional.leaky_relu(hidden, 0.1))).float() + self.start


def voxel_decoder(code: int, width: int) -> nn.Module:
    """(B, code) to (B, 32, 32, 32) logits of occupancy."""
    return nn.Sequential(Seed(code, width // 2), Upsampler(width // 2))


class GridEncoder(nn.Module):
    """(B, 32, 32, 32) to (B, size)."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.fine = nn.Conv3d(1, width // 2, 4, 4)
        self.coarse = nn.Conv3d(width // 2, width // 2, 3, 2, 1)
        self.linear = nn.Linear(width // 2 * SEED**3, size)

    def maps(self, grids: Tensor) -> tuple[Tensor, Tensor]:
        """Features at 8³ and at 4³."""
        fine = functional.leaky_relu(self.fine(channels_last(grids[:, None].float())), 0.1)
        return fine, functional.leaky_relu(self.coarse(channels_last(fine)), 0.1)

    def forward(self, grids: Tensor) -> Tensor:
        return self.linear(self.maps(grids)[1].flatten(1))


def occupancy_loss(logits: Tensor, full: Tensor) -> Tensor:
    """Cross entropy, and one less the soft IoU, by which thin shapes count as much as thick."""
    truth, belief = full.flatten(1).float(), logits.flatten(1).sigmoid()
    both = (truth * belief).sum(1)
    overlap = both / (truth.sum(1) + belief.sum(1) - both + 1)
    return functional.binary_cross_entropy_with_logits(logits.flatten(1), truth) + (
        0.3 * (1 - overlap.mean())
    )
