"""Searches within batches of small clouds, by brute force. None passes gradients."""

import numpy as np
import torch
from torch import Tensor

from meshwright.compute.kernels import I32, F, inline, kernel
from meshwright.geometry import Array


def nearest(points: Tensor, others: Tensor) -> Tensor:
    """For (B, N, 3) points: (B, N) the index of the nearest of (B, M, 3) others."""
    if points.device.type != "cpu":
        return torch.cdist(points.detach().float(), others.detach().float()).argmin(-1)
    found = np.zeros(points.shape[:2], np.int32)
    _nearest(_lanes(points), _lanes(others), np.empty(points.shape[1], np.float32), found)
    return torch.from_numpy(found).long()


def several_nearest(points: Tensor, others: Tensor, count: int) -> Tensor:
    """(B, N, count), the nearest first."""
    found = np.zeros((*points.shape[:2], count), np.int32)
    scratch = np.empty(others.shape[1], np.float32), np.empty(count, np.float32)
    _several(_lanes(points), _lanes(others), *scratch, found)
    return torch.from_numpy(found).to(points.device, torch.long)


def farthest(points: Tensor, count: int) -> Tensor:
    """(B, count) indices: each point is the farthest from those before it."""
    found = np.zeros((len(points), count), np.int32)
    _farthest(_lanes(points), np.empty(points.shape[1], np.float32), found)
    return torch.from_numpy(found).to(points.device, torch.long)


def nearness_grids(points: Tensor, side: int, reach: float) -> Tensor:
    """(B, side, side, side) over a cube of ±reach: 1 at a point, falling to 0 at two cells."""
    squared = np.full((len(points), side, side, side), 4, np.float32)
    _splat(_lanes(((points / reach + 1) * side / 2 - 0.5).clamp(-4, side + 4)), squared)
    return 1 - torch.from_numpy(squared).to(points.device).sqrt() / 2


def gathered(values: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C) values at (B, ...) indices: (B, ..., C)."""
    firsts = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (indices.flatten(1) + firsts).ravel())
    return rows.view(*indices.shape, -1)


def _lanes(points: Tensor) -> Array:
    """(B, 3, N), so that points are the vector lanes."""
    return points.detach().float().nan_to_num(0, 0, 0).mT.contiguous().cpu().numpy()


@inline
def _squared(cloud: Array, i: int, x: float, y: float, z: float) -> float:
    a, b, c = cloud[0, i] - x, cloud[1, i] - y, cloud[2, i] - z
    return a * a + b * b + c * c


@kernel
def _nearest(clouds: Array, others: Array, best: Array, found: Array) -> None:
    for b in range(len(clouds)):
        cloud, own = clouds[b], found[b]
        for i in range(len(best)):
            best[i] = F(3e38)
        for j in range(others.shape[2]):
            x, y, z, index = others[b, 0, j], others[b, 1, j], others[b, 2, j], I32(j)
            for i in range(len(best)):
                squared, before = _squared(cloud, i, x, y, z), best[i]
                own[i] = max(own[i], I32(index * I32(squared < before)))
                best[i] = min(squared, before)


@kernel
def _several(clouds: Array, others: Array, squared: Array, best: Array, found: Array) -> None:
    for b in range(len(clouds)):
        other = others[b]
        for i in range(clouds.shape[2]):
            x, y, z = clouds[b, 0, i], clouds[b, 1, i], clouds[b, 2, i]
            for j in range(len(squared)):
                squared[j] = _squared(other, j, x, y, z)
            for k in range(len(best)):
                best[k] = F(3e38)
            for j in range(len(squared)):
                k = len(best) - 1
                if squared[j] < best[k]:
                    while k and squared[j] < best[k - 1]:
                        best[k], found[b, i, k] = best[k - 1], found[b, i, k - 1]
                        k -= 1
                    best[k], found[b, i, k] = squared[j], j


@kernel
def _farthest(clouds: Array, gaps: Array, found: Array) -> None:
    for b in range(len(clouds)):
        cloud, last = clouds[b], 0
        for i in range(len(gaps)):
            gaps[i] = F(3e38)
        for k in range(1, found.shape[1]):
            x, y, z, widest = cloud[0, last], cloud[1, last], cloud[2, last], F(-1)
            for i in range(len(gaps)):
                gaps[i] = min(gaps[i], _squared(cloud, i, x, y, z))
            for i in range(len(gaps)):
                if gaps[i] > widest:
                    last, widest = i, gaps[i]
            found[b, k] = last


@kernel
def _splat(clouds: Array, squared: Array) -> None:
    side = squared.shape[1]
    for b in range(len(clouds)):
        for n in range(clouds.shape[2]):
            x, y, z = clouds[b, 0, n], clouds[b, 1, n], clouds[b, 2, n]
            u, v, w = int(x + 8) - 8, int(y + 8) - 8, int(z + 8) - 8
            for i in range(max(u - 1, 0), min(u + 3, side)):
                for j in range(max(v - 1, 0), min(v + 3, side)):
                    for k in range(max(w - 1, 0), min(w + 3, side)):
                        own = (F(i) - x) ** 2 + (F(j) - y) ** 2 + (F(k) - z) ** 2
                        squared[b, i, j, k] = min(squared[b, i, j, k], own)
