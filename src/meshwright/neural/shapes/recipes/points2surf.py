"""Points2Surf (Erler et al. 2020): the distance from a patch, the sign from the whole scan."""

from dataclasses import replace

import torch
from torch import Tensor

from meshwright.geometry import Mesh
from meshwright.neural.layers import Mlp
from meshwright.neural.priors.local import LocalRecipe, occupancy_loss
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.implicit import ImplicitOptions
from meshwright.neural.shapes.neighbours import gathered, several_nearest

PATCH, SUBSAMPLE = 24, 48


class Points2Surf(LocalRecipe):
    name, defaults = "points2surf", replace(LocalRecipe.defaults, batch=4)

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        width = options.width
        self.patch, self.whole = Mlp([4, width, 2 * width]), Mlp([4, width, 2 * width])
        self.size, self.sign = Mlp([2 * width, 2 * width, 1]), Mlp([4 * width, 4 * width, width, 1])

    def forward(self, cloud: Tensor, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, N) distances in radii of the patch, the radii, and logits of being inside.

        The cloud is in random order, so its first rows are an even sample. The subsample is of
        ever fewer of them, which makes it densest near the query.
        """

        def about(most: int, count: int) -> Tensor:
            rows = several_nearest(points, cloud[:, :most], count)
            return gathered(cloud, rows) - points[:, :, None]

        patch = about(cloud.shape[1], PATCH)
        radii = patch[:, :, -1].norm(dim=-1) + 1e-6
        local = _pooled(self.patch, 2 * patch / radii[..., None, None])
        subsample = torch.cat([about(most, SUBSAMPLE // 3) for most in (512, 96, 16)], 2)
        both = torch.cat([local, _pooled(self.whole, 5 * subsample)], -1)
        return self.size(local)[..., 0].float().abs(), radii, self.sign(both)[..., 0].float()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points, distances = batch.queries(96)
        sizes, radii, logits = self(batch.given.cloud, points)
        errors = sizes.tanh() - (distances.abs() / radii).tanh()
        return {"distance": 10 * errors.square().mean(), **occupancy_loss(logits, distances)}

    def reconstruct(self, given: Given) -> Mesh:
        def field(points: Tensor) -> Tensor:
            sizes, radii, logits = self(given.cloud, points[None])
            return -sizes * radii * logits.tanh()

        return self.mesh_near(given.cloud[0], field)


def _pooled(pointnet: Mlp, offsets: Tensor) -> Tensor:
    return pointnet(torch.cat([offsets, offsets.norm(dim=-1, keepdim=True)], -1)).max(2).values
