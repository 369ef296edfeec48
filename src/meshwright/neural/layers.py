"""Layers that recipes of every stage share."""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Mlp(nn.Module):
    """Linear layers of the given widths. The input joins again at the layers in `skips`."""

    def __init__(
        self,
        widths: Sequence[int],
        activation: Callable[[Tensor], Tensor] = torch.relu,
        skips: Collection[int] = (),
    ) -> None:
        super().__init__()
        self.activation, self.skips = activation, skips
        self.layers = nn.ModuleList(
            nn.Linear(width + widths[0] * (i in skips), after)
            for i, (width, after) in enumerate(pairwise(widths))
        )

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.layers[0](inputs)
        for i, layer in enumerate(self.layers[1:], 1):
            hidden = self.activation(hidden)
            if i in self.skips:
                hidden = torch.cat([hidden, inputs.to(hidden.dtype)], -1)
            hidden = layer(hidden)
        return hidden


def sinusoids(points: Tensor, octaves: int) -> Tensor:
    """NeRF's positional encoding: (..., D) to (..., D + 2 D octaves), the points coming first."""
    angles = points[..., None, :] * (torch.pi * 2.0 ** torch.arange(octaves).to(points))[:, None]
    return torch.cat([points, torch.cat([angles.sin(), angles.cos()], -1).flatten(-2)], -1)
