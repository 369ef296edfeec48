"""Layers and look-ups for grids over the unit frame's cube, indexed by x, y and z."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.neural.data import REACH
from meshwright.neural.data.grids import SIDE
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


def resampled(grids: Tensor, places: Tensor) -> Tensor:
    """(B, S, S, S) grids on the lattice of (B or 1, 3, N) coordinates along x, y and z.

    Trilinear, as three products of matrices, which is many times as fast as `sample_grids`.
    """
    side = grids.shape[1]
    cells = ((places / REACH + 1) * side / 2 - 0.5).clamp(0, side - 1)
    weights = (1 - (cells[:, :, None] - torch.arange(side).to(cells)[:, None]).abs()).relu()
    for axis in range(3):  # Each product takes the first axis and puts it last.
        grids = (grids.flatten(2).mT @ weights[:, axis]).unflatten(1, grids.shape[2:])
    return grids


def unfolded(patches: Tensor, step: int) -> Tensor:
    """(B, step³, S, S, S) to (B, S step, S step, S step): each cell's channels are its subcells."""
    count, side = len(patches), patches.shape[-1]
    cells = patches.movedim(1, -1).reshape(count, side, side, side, step, step, step)
    return cells.permute(0, 1, 4, 2, 5, 3, 6).reshape(count, *[side * step] * 3)


def cell_axes(side: int, device: torch.device) -> Tensor:
    """(1, 3, side) the coordinates of the centres."""
    return cell_points(side, device)[:, 0, 0, 0].expand(1, 3, -1)


def normalised_head(before: int, size: int) -> nn.Module:
    """Pooled features are nearly the same for all shapes, until they are normalised."""
    return nn.Sequential(nn.BatchNorm1d(before), nn.Linear(before, size))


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

    The last layers work at 8³ and give each cell's subcells: smooth values at 16³, and details.
    On a CPU that is several times as fast as convolutions with few channels at 16³ and 32³.
    """

    def __init__(self, channels: int, start: float = -2.0, details: bool = True) -> None:
        super().__init__()
        self.up, self.start = nn.ConvTranspose3d(channels, channels, 4, 2, 1), start
        self.smooth = nn.Conv3d(channels, 8, 3, padding=1)
        self.details = nn.Linear(channels, 64, bias=False) if details else None
        nn.init.normal_(self.up.weight, std=(8 * channels) ** -0.5)
        with torch.no_grad():  # Subcells start alike, so that what is coarse is learned first.
            self.smooth.weight.copy_(self.smooth.weight[:1].clone())
            if self.details:
                self.details.weight.zero_()

    def forward(self, seed: Tensor, skip: Tensor | float = 0.0) -> Tensor:
        hidden = self.up(channels_last(functional.leaky_relu(seed, 0.1))) + skip
        hidden = functional.leaky_relu(hidden, 0.1)
        values = resampled(unfolded(self.smooth(hidden), 2), cell_axes(SIDE, seed.device))
        if self.details:
            values = values + unfolded(self.details(hidden.movedim(1, -1)).movedim(-1, 1), 4)
        return values.float() + self.start


def voxel_decoder(code: int, width: int, details: bool = True) -> nn.Module:
    """(B, code) to (B, 32, 32, 32) logits of occupancy."""
    return nn.Sequential(Seed(code, width // 2), Upsampler(width // 2, details=details))


class GridEncoder(nn.Module):
    """(B, 32, 32, 32) to (B, size)."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.fine = nn.Conv3d(1, width // 2, 4, 4)
        self.coarse = nn.Conv3d(width // 2, width // 2, 3, 2, 1)
        self.linear = nn.Linear(width // 2 * SEED**3, size)
        for layer in (self.fine, self.coarse):
            nn.init.kaiming_normal_(layer.weight)

    def maps(self, grids: Tensor) -> tuple[Tensor, Tensor]:
        """Features at 8³ and at 4³."""
        fine = functional.leaky_relu(self.fine(channels_last(grids[:, None].float())), 0.1)
        return fine, functional.leaky_relu(self.coarse(channels_last(fine)), 0.1)

    def forward(self, grids: Tensor) -> Tensor:
        return self.linear(self.maps(grids)[1].flatten(1))


def grid_embedding(size: int, width: int) -> nn.Module:
    """(B, 32, 32, 32) to (B, size) codes, which differ from the first step on."""
    return nn.Sequential(GridEncoder(2 * width, width), normalised_head(2 * width, size))


def occupancy_loss(logits: Tensor, full: Tensor) -> Tensor:
    """Cross entropy, and one less the soft IoU, by which thin shapes count as much as thick."""
    logits, truth = logits.flatten(1), full.flatten(1).float()
    belief = logits.sigmoid()
    both = (truth * belief).sum(1)
    overlap = (both / (truth.sum(1) + belief.sum(1) - both + 1)).mean()
    return functional.binary_cross_entropy_with_logits(logits, truth) + 0.3 * (1 - overlap)
