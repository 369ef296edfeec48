"""Convolutional Occupancy Networks (Peng et al. 2020): point features in a grid, then a U-Net."""

import torch
from torch import Tensor, nn

from meshwright.neural.layers import Mlp
from meshwright.neural.priors.local import GridRecipe, cell_of, sample_features
from meshwright.neural.shapes.implicit import ImplicitOptions

SIDE = 32


class UNet(nn.Module):
    def __init__(self, width: int, *coarser: int) -> None:
        super().__init__()
        self.last, self.inner = nn.Conv3d(width, width, 3, padding=1), None
        if coarser:
            down = nn.Conv3d(width, coarser[0], 2, 2)
            up = nn.ConvTranspose3d(coarser[0], width, 2, 2)
            self.inner = nn.Sequential(down, nn.ReLU(), UNet(*coarser), up)

    def forward(self, grids: Tensor) -> Tensor:
        grids = grids + self.inner(grids) if self.inner else grids
        return grids + self.last(grids).relu()


class ConvONet(GridRecipe):
    name = "convonet"
    queries = 4096

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        width = options.width
        self.first, self.second = Mlp([3, width, width]), Mlp([2 * width, width, width // 2])
        self.unet = UNet(width // 2, width, 3 * width // 2, 2 * width)
        self.decoder = Mlp([width // 2, 2 * width, width, 1])

    def grids(self, cloud: Tensor) -> Tensor:
        """(B, C, SIDE, SIDE, SIDE), from a PointNet that pools within each cell."""
        cells, offsets = cell_of(cloud, SIDE)
        cells = (cells + SIDE**3 * torch.arange(len(cloud)).to(cells)[:, None]).ravel()
        taken, members, counts = cells.unique(return_inverse=True, return_counts=True)

        def pooled(values: Tensor) -> Tensor:
            sums = torch.zeros(len(taken), values.shape[1], device=values.device)
            return sums.index_add(0, members, values.float()) / counts[:, None]

        own = self.first(4 * offsets.flatten(0, 1))
        means = pooled(self.second(torch.cat([own, pooled(own).index_select(0, members)], 1)))
        grids = means.new_zeros(len(cloud) * SIDE**3, means.shape[1]).index_copy(
            0, taken, 4 * means
        )
        return self.unet(grids.view(len(cloud), SIDE, SIDE, SIDE, -1).movedim(-1, 1))

    def logits(self, grids: Tensor, points: Tensor) -> Tensor:
        return self.decoder(sample_features(grids, points))[..., 0]
