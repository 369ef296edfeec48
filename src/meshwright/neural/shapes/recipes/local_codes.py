"""Priors on small parts of shapes, whose codes are fitted to a scan on a grid.

Local Implicit Grids (Jiang et al. 2020) and Deep Local Shapes (Chabra et al. 2020).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from meshwright.clouds import prepared
from meshwright.compute import Workers
from meshwright.geometry import Mesh, PointCloud
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.tree import Tree
from meshwright.neural.data import REACH, samples
from meshwright.neural.layers import Mlp
from meshwright.neural.priors.local import LocalRecipe, cell_of, corners_about, occupancy_loss
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.implicit import ImplicitOptions
from meshwright.neural.shapes.neighbours import gathered, several_nearest
from meshwright.neural.shapes.options import Options

SIDE = 16
CELL = 2 * REACH / SIDE
PARTS, PRIOR, FITTING_STEPS = 16, 1e-2, 120


class CodeGrid(LocalRecipe):
    """Its decoder takes a code and an offset in cells, and is negative inside."""

    defaults = replace(LocalRecipe.defaults, code=24, width=48, batch=4)
    all_points = True

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        self.decoder = Mlp([options.code + 3, *[options.width] * 3, 1], skips=[2])

    def decode(self, codes: Tensor, offsets: Tensor) -> Tensor:
        codes = codes.expand(*offsets.shape[:-1], -1)
        return self.decoder(torch.cat([codes, 2 * offsets], -1))[..., 0].float()

    def misfit(self, values: Tensor, distances: Tensor) -> Tensor:
        """Of decoded values from distances in cells."""
        raise NotImplementedError

    def cells(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The (N, K) cells that make the field at (N, 3) points, their weights, and the offsets."""
        raise NotImplementedError

    def parts(self, batch: Batch, centres: Tensor) -> tuple[Tensor, Tensor]:
        """(B, P, K, 3) offsets and (B, P, K) distances, in cells, about (B, P, 3) centres."""
        points, distances = batch.queries(samples.POOL // 2)
        near = several_nearest(centres, points, 48)
        offsets = (gathered(points, near) - centres[:, :, None]) / CELL
        return offsets, gathered(distances[..., None], near)[..., 0] / CELL

    def reconstruct(self, given: Given) -> Mesh:
        """The decoder stays as it is. The codes learn from steps along the scan's normals."""
        points, normals = _oriented(given)
        codes = torch.zeros(SIDE**3, self.options.code, device=self.device, requires_grad=True)
        optimiser = torch.optim.Adam([codes], fused=True)

        def field(places: Tensor) -> tuple[Tensor, Tensor]:
            cells, weights, offsets = self.cells(places)
            own = codes.index_select(0, cells.ravel()).view(*cells.shape, -1)
            return (weights * self.decode(own, offsets)).sum(1), own

        with torch.enable_grad():
            for step in range(FITTING_STEPS):
                rows = torch.randint(len(points), (2048,)).to(self.device)
                heights = 0.25 * torch.randn(len(rows)).to(points)
                places = points[rows] + CELL * heights[:, None] * normals[rows]
                values, own = field(places)
                loss = self.misfit(values, heights) + PRIOR * own.square().mean()
                (codes.grad,) = torch.autograd.grad(loss, codes)
                optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / FITTING_STEPS)
                optimiser.step()

        tree = Tree.of(points.cpu().numpy())

        def near_scan(places: Tensor) -> Tensor:
            """Nothing holds the field elsewhere, and it makes surfaces behind the true ones."""
            gaps = torch.from_numpy(nearest(places.cpu().numpy(), tree)[0]).to(places)
            return field(places)[0].where(gaps < 0.55 * CELL, torch.nan)

        return self.mesh_near(points, near_scan)


class Lig(CodeGrid):
    """An autoencoder learns the parts. They overlap by half, and the field is their blend."""

    name = "lig"

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        self.samples = Mlp([4, options.width, 2 * options.width])
        self.head = nn.Linear(2 * options.width, options.code)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        centres = batch.surface(PARTS)[0]
        offsets, distances = self.parts(batch, centres + CELL * (2 * torch.rand_like(centres) - 1))
        seen = torch.cat([offsets, (4 * distances[..., None]).clamp(-1, 1)], -1)[:, :, ::2]
        codes = self.head(self.samples(seen).max(2, keepdim=True).values).float()
        misfit = self.misfit(self.decode(codes, offsets), distances)
        return {"occupancy": misfit, "prior": PRIOR * codes.square().mean()}

    def misfit(self, values: Tensor, distances: Tensor) -> Tensor:
        return occupancy_loss(-4 * values, distances)["occupancy"]

    def cells(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return corners_about(points, SIDE)


class DeepLs(CodeGrid):
    """Each part has a free code, and must hold beyond its cell, so that neighbours agree."""

    name = "deepls"

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        self.codes = nn.Parameter(0.01 * torch.randn(shapes, PARTS, 1, options.code))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        places = batch.tensor(batch.of(samples.surface_points)["points"][:, :PARTS])
        offsets, distances = self.parts(batch, places - CELL * cell_of(places, SIDE)[1])
        codes = self.codes[batch.chosen]
        misfit = self.misfit(self.decode(codes, offsets), distances)
        return {"distance": misfit, "prior": PRIOR * codes.square().mean()}

    def misfit(self, values: Tensor, distances: Tensor) -> Tensor:
        return (values - distances.clamp(-1, 1)).abs().mean()

    def cells(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """While fitting, a point also teaches a cell that it is near. After, only its own."""
        aside = CELL * (torch.rand_like(points) - 0.5) * torch.is_grad_enabled()
        cells, offsets = cell_of(points + aside, SIDE)
        return cells[:, None], torch.ones_like(points[:, :1]), (offsets - aside / CELL)[:, None]

    def optimisers(self) -> Sequence[Optimizer]:
        rate = self.options.rate
        groups = [{"params": self.decoder.parameters()}, {"params": [self.codes], "lr": 5 * rate}]
        return [torch.optim.Adam(groups, rate, fused=True)]

    @classmethod
    def choose(cls, changes: Mapping[str, Any]) -> Options:
        """A part's own code stands for one pose."""
        return replace(super().choose(changes), turns=False)


def _oriented(given: Given) -> tuple[Tensor, Tensor]:
    points = given.cloud[0]
    if given.normals is not None:
        return points, given.normals[0]
    cloud = prepared(PointCloud(points.cpu().numpy()), Workers(torch.get_num_threads()))
    return torch.tensor(cloud.points).to(points), torch.tensor(cloud.normals).to(points)
