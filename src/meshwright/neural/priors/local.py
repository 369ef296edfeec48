"""What the trained recipes with local features share."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from meshwright.compute import Workers
from meshwright.geometry import Mesh
from meshwright.neural.data import REACH
from meshwright.neural.extraction import extract_field, on_tensors
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.implicit import ImplicitOptions
from meshwright.neural.shapes.meshing import CUBE, mesh_of_field
from meshwright.neural.shapes.recipe import Recipe
from meshwright.surface import close_holes, remove_floaters

CORNERS = torch.cartesian_prod(*[torch.arange(2)] * 3)


class LocalRecipe(Recipe):
    """It has no code for the whole shape, and takes only scans."""

    defaults = ImplicitOptions("scan", code=32, width=32, batch=2, points=3000, resolution=96)
    stage, tasks, point_encoders, image_encoders, checked = "surface", ("scan",), (), (), 1

    def mesh_near(self, cloud: Tensor, field: Callable[[Tensor], Tensor]) -> Mesh:
        """The parts of the zero level that come near (N, 3) points."""
        at, seeds = on_tensors(field, self.device, 2048), cloud.cpu().numpy()
        mesh = extract_field(at, CUBE, self.options.resolution, seeds=seeds, workers=Workers(1))
        if len(mesh.faces):
            return close_holes(remove_floaters(mesh, 0.002), 40, Workers(1))
        return mesh_of_field(lambda p: field(p).nan_to_num(1), self.device, 32, margin=0.01)


def corners_about(points: Tensor, side: int) -> tuple[Tensor, Tensor, Tensor]:
    """The 8 cells about (..., 3) points, in a grid over the cube.

    Returns their (..., 8) numbers and trilinear weights, and the (..., 8, 3) offsets of the points
    from their centres, in cells.
    """
    places = ((points / REACH + 1) * side / 2 - 0.5).clamp(0, side - 1.001)[..., None, :]
    cells = places.long() + CORNERS.to(points.device)
    offsets = places - cells
    return _numbers(cells, side), (1 - offsets.abs()).prod(-1), offsets


def cell_of(points: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The (...) cell that holds each of (..., 3) points, and the offsets from its centre."""
    places = ((points / REACH + 1) * side / 2).clamp(0, side - 0.001)
    return _numbers(places.long(), side), places.frac() - 0.5


def sample_features(grids: Tensor, points: Tensor) -> Tensor:
    """(B, C, S, S, S) at (B, N, 3) points: (B, N, C). On a CPU, `grid_sample` is much slower."""
    count, channels, side = grids.shape[:3]
    cells, weights, _ = corners_about(points, side)
    cells = cells + side**3 * torch.arange(count, device=cells.device)[:, None, None]
    table = grids.movedim(1, -1).reshape(-1, channels).float()
    found = functional.embedding_bag(
        cells.view(-1, 8), table, mode="sum", per_sample_weights=weights.view(-1, 8)
    )
    return found.view(count, -1, channels)


def occupancy_loss(logits: Tensor, distances: Tensor) -> dict[str, Tensor]:
    inside = (distances < 0).float()
    return {"occupancy": functional.binary_cross_entropy_with_logits(logits.float(), inside)}


def _numbers(cells: Tensor, side: int) -> Tensor:
    return (cells[..., 0] * side + cells[..., 1]) * side + cells[..., 2]


class GridRecipe(LocalRecipe):
    """Occupancy from features that are read out of grids."""

    queries: ClassVar[int]
    """For each shape of a batch."""

    def grids(self, cloud: Tensor) -> Any:
        raise NotImplementedError

    def logits(self, grids: Any, points: Tensor) -> Tensor:
        raise NotImplementedError

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points, distances = batch.queries(self.queries)
        return occupancy_loss(self.logits(self.grids(batch.given.cloud), points), distances)

    def reconstruct(self, given: Given) -> Mesh:
        grids = self.grids(given.cloud)
        return self.mesh_near(given.cloud[0], lambda points: -self.logits(grids, points[None]))
