"""What the recipes with an implicit decoder share."""

from dataclasses import dataclass

from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.layers import sinusoids
from meshwright.neural.shapes.meshing import mesh_of_field
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.recipe import Recipe

QUERIES = 512
_OCTAVES = 3
FEATURES = 3 + 6 * _OCTAVES


@dataclass(frozen=True)
class ImplicitOptions(Options):
    resolution: int = 64
    """Cells along the cube when the mesh is extracted."""


def features(points: Tensor) -> Tensor:
    """(..., FEATURES). With a few sinusoids, a small decoder learns in minutes."""
    return sinusoids(points, _OCTAVES)


class OccupancyRecipe(Recipe):
    """Its decoder takes (B, code) codes and (B, N, 3) points to (B, N) logits of being inside."""

    stage = "surface"
    decoder: nn.Module

    def mesh(self, code: Tensor) -> Mesh:
        def outside(points: Tensor) -> Tensor:
            return -self.decoder(code[None], points[None]) - 0.4

        return mesh_of_field(outside, code.device, self.options.resolution, margin=0.7)


class CodeLinear(nn.Module):
    """A linear layer on each point's features joined with its shape's code, without the copies."""

    def __init__(self, code: int, before: int, after: int) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(before, after, bias=False), nn.Linear(code, after)

    def forward(self, codes: Tensor, points: Tensor) -> Tensor:
        return self.own(points) + self.shared(codes)[:, None]
