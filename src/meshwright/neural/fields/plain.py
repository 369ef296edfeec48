"""The hot operations of fields in plain PyTorch. They run on a GPU, and check the CPU's kernels."""

from itertools import product

import torch
from torch import Tensor

from meshwright.geometry import Array
from meshwright.neural.fields.lattice import PRIME_Y, PRIME_Z
from meshwright.neural.fields.rays import Rays


def look_up(points: Tensor, table: Tensor, levels: Array) -> Tensor:
    """(N, 3) points to the (N, L, 4) rows of `table`, interpolated on each level's lattice."""
    cells, rows, start, hashed = torch.from_numpy(levels).to(points.device).unbind(1)
    position = (points * 0.5 + 0.5).clamp(0, 1).T[..., None] * cells
    whole = torch.minimum(position.detach().long(), cells - 1)
    (x, y, z), (u, v, w) = whole, position - whole
    features = []
    for j, k in product((0, 1), repeat=2):
        row = torch.where(
            hashed > 0,
            ((y + j) * PRIME_Y ^ (z + k) * PRIME_Z) + x & rows - 1,
            ((z + k) * (cells + 1) + y + j) * (cells + 1) + x,
        )
        low, high = (table.index_select(0, (start + row + i).flatten()) for i in (0, 1))
        share = (v if j else 1 - v) * (w if k else 1 - w)
        features.append(share.reshape(-1, 1) * low.lerp(high, u.reshape(-1, 1)))
    return sum(features[1:], features[0]).view(len(points), len(levels), table.shape[1])


def march(
    rays: Rays, near: Tensor, far: Tensor, step: float, clearance: Tensor, limit: int
) -> Tensor:
    """(R, limit): the first whole steps from `near` that land in open cells, and then -1."""
    longest = int((far - near).max().clamp_min(0) / step) + 1
    steps = torch.arange(max(longest, limit), device=near.device)
    distances = near[:, None] + steps * step
    points = rays.origins[:, None] + distances[..., None] * rays.directions[:, None]
    cells = ((points * 0.5 + 0.5) * len(clearance)).long().clamp(0, len(clearance) - 1)
    is_open = (clearance[cells.unbind(-1)] == 0) & (distances < far[:, None])
    first = torch.where(is_open, steps, len(steps)).topk(limit, largest=False).values
    return torch.where(first < len(steps), first, -1).int()


def transmit(rays: Tensor, alphas: Tensor) -> Tensor:
    """The share of light that reaches each packed sample."""
    depths = torch.log1p(-alphas.double().clamp_max(1 - 1e-12))
    before = depths.cumsum(0) - depths
    return (before - before[torch.searchsorted(rays, rays)]).exp().float()


def invert(rays: Tensor, masses: Tensor, wanted: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """For (M,) rays and (M, K) shares of their mass: the samples, and how far through them."""
    held = masses.nonzero()[:, 0]
    rays, masses = rays[held], masses[held].double()
    after = masses.cumsum(0)
    first, last = (torch.searchsorted(rays, wanted + i)[:, None] - i for i in (0, 1))
    targets = (after - masses)[first].lerp(after[last], shares.double())
    rows = torch.searchsorted(after, targets, right=True).clamp(first, last)
    return held[rows], (1 + (targets - after[rows]) / masses[rows]).float()
