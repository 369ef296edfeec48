"""From (B, N, 3) points, in any order, to (B, size) codes."""

import torch
from torch import Tensor, nn

from meshwright.neural.data import REACH
from meshwright.neural.data.grids import SIDE
from meshwright.neural.layers import Mlp
from meshwright.neural.shapes.batch import Given
from meshwright.neural.shapes.neighbours import farthest, gathered, nearness_grids, several_nearest
from meshwright.neural.shapes.voxels import grid_embedding, normalised_head

GAIN = 4.0
"""Unit coordinates are multiplied by this, which gives them about unit variance."""


class PointNet(nn.Module):
    """One network for every point, then the greatest of each feature (Qi et al. 2017)."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.shared = Mlp([3, width // 2, width, 2 * width])
        self.head = normalised_head(2 * width, size)

    def forward(self, given: Given) -> Tensor:
        return self.head(self.shared(GAIN * given.cloud).max(1).values)


class SetAbstraction(nn.Module):
    """A PointNet on the ball about each of some points that lie far apart."""

    def __init__(self, centres: int, radius: float, widths: list[int], members: int = 16) -> None:
        super().__init__()
        self.centres, self.radius, self.members = centres, radius, members
        self.shared = Mlp([widths[0] + 3, *widths[1:]])

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        centres = gathered(points, farthest(points, self.centres))
        groups = several_nearest(centres, points, self.members)
        beyond = (gathered(points, groups) - centres[:, :, None]).norm(dim=-1) > self.radius
        groups = groups.where(~beyond, groups[..., :1])
        offsets = (gathered(points, groups) - centres[:, :, None]) / self.radius
        members = torch.cat([offsets.to(features.dtype), gathered(features, groups)], -1)
        return centres, self.shared(members).max(2).values.relu()


class PointNetPlusPlus(nn.Module):
    """Two levels of set abstraction, then one PointNet over all."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.fine = SetAbstraction(64, 0.2, [3, width // 2, width // 2])
        self.coarse = SetAbstraction(16, 0.4, [width // 2, width, width])
        self.whole = Mlp([width + 3, 2 * width, 2 * width])
        self.head = normalised_head(2 * width, size)

    def forward(self, given: Given) -> Tensor:
        centres, features = self.coarse(*self.fine(given.cloud, GAIN * given.cloud))
        return self.head(self.whole(torch.cat([GAIN * centres, features], -1)).max(1).values)


class GraphEncoder(nn.Module):
    """FoldingNet's: local covariances, and pooling over the graph of nearest neighbours."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.first, self.second = Mlp([12, width // 2, width // 4]), nn.Linear(width // 4, width)
        self.third, self.head = nn.Linear(width, 2 * width), normalised_head(2 * width, size)

    def forward(self, given: Given) -> Tensor:
        points = GAIN * given.cloud
        graph = several_nearest(points, points, 6)
        offsets = gathered(points, graph) - points[:, :, None]
        covariances = (offsets[..., None] * offsets[..., None, :]).sum(2).flatten(2)
        features = self.first(torch.cat([points, covariances], -1))
        features = self.second(gathered(features, graph).max(2).values)
        return self.head(self.third(features.relu()).max(1).values)


class VoxelEncoder(nn.Module):
    """Convolutions over a grid of how near each cell is to the points."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.grid = grid_embedding(size, width)

    def forward(self, given: Given) -> Tensor:
        return self.grid(nearness_grids(given.cloud, SIDE, REACH))
