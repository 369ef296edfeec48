"""DeepSDF (Park et al. 2019): no encoder, but a free code for each shape."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from meshwright.geometry import Mesh
from meshwright.neural.data import REACH
from meshwright.neural.layers import Mlp
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.implicit import (
    FEATURES,
    QUERIES,
    CodeLinear,
    ImplicitOptions,
    features,
)
from meshwright.neural.shapes.meshing import mesh_of_field
from meshwright.neural.shapes.neighbours import gathered, nearest, several_nearest
from meshwright.neural.shapes.options import FROM_IMAGES, Options
from meshwright.neural.shapes.recipe import Recipe

CLAMP, PRIOR, FITTING_STEPS = 0.1, 1e-3, 60


def unsigned_samples(cloud: Tensor) -> tuple[Tensor, Tensor]:
    """Points on, near and about a cloud in turn, and their clamped distances from its surface."""
    near, around = cloud + 0.05 * torch.randn_like(cloud), REACH * (2 * torch.rand_like(cloud) - 1)
    points = torch.stack([cloud, near, around], 2).flatten(1, 2)
    gaps = gathered(cloud, several_nearest(cloud, cloud, 2)[..., 1]) - cloud
    squares = (gathered(cloud, nearest(points, cloud)) - points).square().sum(-1)
    return points, (squares - gaps.square().sum(-1).mean()).clamp(0, CLAMP**2).sqrt()


class DeepSdf(Recipe):
    name, defaults = "deepsdf", ImplicitOptions("scan", code=64, batch=32)
    stage, tasks, point_encoders = "surface", ("scan", "autoencoding", *FROM_IMAGES), ()

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        code, width = options.code, 3 * options.width // 2
        self.codes = nn.Parameter(0.01 * torch.randn(shapes, code))
        self.first = CodeLinear(code, FEATURES, width)
        self.again = CodeLinear(code, FEATURES, width)
        self.early, self.late = nn.Linear(width, width), Mlp([width, width, 1])
        if options.from_images:
            self.encoder = encoder_for(options)

    def distances(self, codes: Tensor, points: Tensor) -> Tensor:
        place = features(points)
        hidden = self.early(self.first(codes, place).relu()) + self.again(codes, place)
        return CLAMP * self.late(hidden.relu())[..., 0].float()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points, truth = batch.queries(QUERIES // 2)
        codes = self.encoder(batch.given) if self.options.from_images else self.codes[batch.chosen]
        errors = self.distances(codes, points) - truth.clamp(-CLAMP, CLAMP)
        errors = errors * ((truth.abs() < CLAMP) | (errors * truth < 0))
        return {"distance": errors.abs().mean(), "prior": PRIOR * codes.square().mean()}

    def encode(self, given: Given) -> Tensor:
        """Fit a code to the unsigned distances from the points, which need no normals."""
        if self.options.from_images:
            return self.encoder(given)
        (points, sizes), tried = unsigned_samples(given.cloud), self.codes[:512]

        def misfit(codes: Tensor, rows: Tensor | slice) -> Tensor:
            found = self.distances(codes, points[:, rows]).abs().clamp(max=CLAMP)
            return (found - sizes[:, rows]).abs().mean(1) + PRIOR * codes.square().mean(1)

        code = tried[misfit(tried, slice(96)).argmin(), None].clone().requires_grad_()
        optimiser, rate = torch.optim.Adam([code]), 0.3 * float(tried.detach().std())
        with torch.enable_grad():
            for left in range(FITTING_STEPS, 0, -1):
                optimiser.param_groups[0]["lr"] = rate * left / FITTING_STEPS
                rows = torch.randint(points.shape[1], (384,)).to(points.device)
                (code.grad,) = torch.autograd.grad(misfit(code, rows).sum(), code)
                optimiser.step()
        return code.detach()

    def mesh(self, code: Tensor) -> Mesh:
        def field(points: Tensor) -> Tensor:
            return self.distances(code[None], points[None])

        return mesh_of_field(field, code.device, self.options.resolution, margin=0.005)

    def optimisers(self) -> Sequence[Optimizer]:
        rate = self.options.rate
        shared = [p for p in self.parameters() if p.requires_grad and p is not self.codes]
        groups = [{"params": shared}, {"params": [self.codes], "lr": 4 * rate}]
        return [torch.optim.Adam(groups, rate, fused=True)]

    @classmethod
    def choose(cls, changes: Mapping[str, Any]) -> Options:
        """A shape's own code stands for one pose."""
        options = super().choose(changes)
        return replace(options, turns=options.turns and options.from_images)
