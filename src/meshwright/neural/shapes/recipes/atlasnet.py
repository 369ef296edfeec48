"""AtlasNet (Groueix et al. 2018): several squares, each laid on the surface by its own network."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.meshing import mesh_of_patches, square
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.points import POINTS, chamfer
from meshwright.neural.shapes.projection import bearings
from meshwright.neural.shapes.recipe import Recipe


@dataclass(frozen=True)
class AtlasOptions(Options):
    patches: int = 12


class PerPatch(nn.Module):
    """A linear layer for each patch, on (K, B, N, before)."""

    def __init__(self, patches: int, before: int, after: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(patches, before, after) / before**0.5)
        self.bias = nn.Parameter(0.3 * torch.randn(patches, 1, after))

    def forward(self, values: Tensor) -> Tensor:
        return self.bias.baddbmm(values.flatten(1, 2), self.weight).unflatten(1, values.shape[1:3])


def _tiles(count: int) -> PerPatch:
    """The layer that lays the squares evenly about a ball of radius 1, where they start."""
    layer, steps = PerPatch(count, 2, 3).requires_grad_(False), torch.arange(count) + 0.5
    rise, turn = (2 * steps / count - 1).asin(), torch.pi * (3 - 5**0.5) * steps
    east, south, out = bearings(turn, rise)
    layer.weight[:] = torch.stack([east, south], 1) * (torch.pi / count) ** 0.5
    layer.bias[:] = out[:, None]
    return layer


class AtlasNet(Recipe):
    name, defaults = "atlasnet", AtlasOptions("autoencoding")

    def __init__(self, options: AtlasOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        patches, width = options.patches, options.width
        self.encoder, self.steer = encoder_for(options), nn.Linear(options.code, patches * width)
        self.first, self.second = PerPatch(patches, 2, width), PerPatch(patches, width, width)
        self.last, self.start = PerPatch(patches, width, 3), _tiles(patches)

    def placed(self, codes: Tensor, flat: Tensor) -> Tensor:
        """(K, B, N, 2) places on the squares to (K, B, N, 3) on the surfaces."""
        steer = self.steer(codes).view(len(codes), len(flat), 1, -1).transpose(0, 1)
        start = self.start(flat).float()
        hidden = self.second((self.first(flat) + steer).relu()).relu()
        return 0.3 * start + 0.1 * self.last(hidden).float()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        codes, patches = self.encode(batch.given), self.options.patches
        flat = 2 * torch.rand(patches, len(codes), POINTS // patches, 2, device=codes.device) - 1
        points = self.placed(codes, flat).transpose(0, 1).flatten(1, 2)
        return {"chamfer": chamfer(points, batch.surface(POINTS)[0])}

    def mesh(self, code: Tensor) -> Mesh:
        flat = square(14, code.device).view(1, 1, -1, 2).expand(self.options.patches, 1, -1, 2)
        return mesh_of_patches(self.placed(code[None], flat).view(-1, 14, 14, 3))
