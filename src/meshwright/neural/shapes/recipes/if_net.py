"""IF-Net (Chibane et al. 2020): grids of features at several scales, read about the query.

The decoder never sees a coordinate.
"""

import torch
from torch import Tensor, nn

from meshwright.neural.data import REACH
from meshwright.neural.layers import Mlp
from meshwright.neural.priors.local import GridRecipe, sample_features
from meshwright.neural.shapes.implicit import ImplicitOptions
from meshwright.neural.shapes.neighbours import nearness_grids
from meshwright.neural.shapes.voxels import channels_last

SIDE = 64
PROBES = 0.02 * torch.cat([torch.zeros(1, 3), torch.eye(3), -torch.eye(3)])
"""The query, and a step each way along each axis."""


class IfNet(GridRecipe):
    name = "if-net"
    queries = 768

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        fine, width = options.width // 2, options.width
        self.scales = nn.ModuleList(
            [nn.Conv3d(1, fine, 4, 2, 1), _halving(fine, width), _halving(width, width)]
        )
        self.decoder = Mlp([len(PROBES) * (1 + fine + 2 * width), 2 * width, 2 * width, 1])

    def grids(self, cloud: Tensor) -> list[Tensor]:
        """The voxels of the scan, then features at a half, a quarter and an eighth of its side."""
        grids = [nearness_grids(cloud, SIDE, REACH)[:, None]]
        for scale in self.scales:
            grids.append(scale(channels_last(grids[-1])).relu())
        return grids

    def logits(self, grids: list[Tensor], points: Tensor) -> Tensor:
        probes = (points[:, :, None] + PROBES.to(points)).flatten(1, 2)
        features = torch.cat([sample_features(grid, probes) for grid in grids], -1)
        return self.decoder(features.view(*points.shape[:2], -1))[..., 0]


def _halving(before: int, after: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(before, after, 2, 2), nn.ReLU(), nn.Conv3d(after, after, 3, 1, 1)
    )
