"""A U-Net on the nodes near a scan, and a decoder from its features to signed distances.

A convolution gathers the 8 corners of a cube and is then one product of matrices. No layer on the
lattice has a bias, so the rows that stand for absent nodes stay zero.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from meshwright.geometry import Array
from meshwright.neural.devices import has_bfloat16
from meshwright.neural.layers import Mlp
from meshwright.neural.priors.learned.features import FEATURES, features
from meshwright.neural.priors.learned.lattice import Lattice

_ROWS = 2048
"""So many are gathered at a time, which keeps them in the cache."""


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], down: Sequence[int], up: Sequence[int]) -> None:
        """For each level, from the finest: its width, and its blocks on the way down and up."""
        super().__init__()
        self.stem = _Linear(FEATURES, widths[0])
        nn.init.normal_(self.stem.weight, std=0.15)
        self.down, self.up = (
            nn.ModuleList(
                nn.ModuleList(_Block(width) for _ in range(count))
                for width, count in zip(widths, counts, strict=True)
            )
            for counts in (down, up)
        )
        pairs = list(pairwise(widths))
        self.pools = nn.ModuleList(_Linear(8 * a, b) for a, b in pairs)
        self.spreads = nn.ModuleList(_Linear(b, 8 * a) for a, b in pairs)
        self.decoder = Mlp([widths[0], 64, 64, 1], skips=[2])

    def forward(self, points: Array, normals: Array) -> tuple[Lattice, Tensor]:
        """(N, 3) points in voxels, with rough normals, to their lattice and its features."""
        lattice, device = Lattice(points, len(self.down)), self.stem.weight.device
        levels = [[torch.from_numpy(t).to(device) for t in level] for level in lattice.levels]
        kind = torch.bfloat16 if has_bfloat16(device.type) else torch.float32
        x = torch.from_numpy(features(lattice, points, normals)).to(device, kind)
        return lattice, self._level(self.stem(x), levels, 0).float()

    def distances(self, encoded: Tensor, nodes: Array, weights: Array) -> Tensor:
        """(M,) in voxels and positive outside, from what `Lattice.corners` gives."""
        rows, shares = (torch.from_numpy(each).to(encoded.device) for each in (nodes, weights))
        mixed = nn.functional.embedding_bag(rows, encoded, mode="sum", per_sample_weights=shares)
        return self.decoder(mixed)[:, 0]

    def _level(self, x: Tensor, levels: list[list[Tensor]], depth: int) -> Tensor:
        ahead, behind, children, places = levels[depth]
        for block in self.down[depth].children():
            x = block(x, ahead, behind)
        if depth + 1 < len(levels):
            coarse = _Take.apply(x, children, places).view(-1, 8 * x.shape[1])
            coarse = self._level(self.pools[depth](coarse), levels, depth + 1)
            fine = self.spreads[depth](coarse).view(-1, x.shape[1])
            x = x + _Take.apply(fine, places, children)
        for block in self.up[depth].children():
            x = block(x, ahead, behind)
        return x


class _Linear(nn.Linear):
    """Without a bias, and at its input's precision."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__(before, after, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight.to(x.dtype).T


class _Block(nn.Module):
    """From the nodes to the cubes between them and back, so that it sees 3 x 3 x 3 nodes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.there = nn.Parameter(torch.randn(8 * width, width) / (8 * width) ** 0.5)
        self.back = nn.Parameter(torch.zeros(8 * width, width))

    def forward(self, x: Tensor, ahead: Tensor, behind: Tensor) -> Tensor:
        hidden = _Convolve.apply(x, self.there.to(x.dtype), ahead, behind)
        hidden = nn.functional.leaky_relu(hidden, 0.1, inplace=True)
        return x + _Convolve.apply(hidden, self.back.to(x.dtype), behind, ahead)


class _Take(torch.autograd.Function):
    """`x[rows]`, whose gradient is gathered too, as that is much faster than scattering it."""

    @staticmethod
    def forward(context: Any, x: Tensor, rows: Tensor, inverse: Tensor) -> Tensor:
        context.inverse = inverse
        return x.index_select(0, rows)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        return slope.index_select(0, context.inverse), None, None


class _Convolve(torch.autograd.Function):
    """`x[table].flatten(1) @ weight`. Node i has j in a column if j has i there in `inverse`."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, table: Tensor, inverse: Tensor) -> Tensor:
        context.save_for_backward(x, weight, inverse)
        return torch.cat([_gathered(x, rows) @ weight for rows in table.split(_ROWS)])

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, Tensor, None, None]:
        x, weight, inverse = context.saved_tensors
        width = x.shape[1]
        turned = weight.view(8, width, width).transpose(1, 2).reshape(-1, width)
        by_x, by_weight = [], weight.new_zeros(weight.shape, dtype=torch.float32)
        for part, rows in zip(x.split(_ROWS), inverse.split(_ROWS), strict=True):
            slopes = _gathered(slope, rows)
            by_x.append(slopes @ turned)
            by_weight += slopes.T @ part
        by_weight = by_weight.view(8, width, width).transpose(1, 2).reshape(-1, width)
        return torch.cat(by_x), by_weight.to(weight.dtype), None, None


def _gathered(x: Tensor, rows: Tensor) -> Tensor:
    return x.index_select(0, rows.view(-1)).view(len(rows), -1)
