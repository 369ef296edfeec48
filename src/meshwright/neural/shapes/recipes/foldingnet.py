"""FoldingNet (Yang et al. 2018): a graph encoder, and one square that is folded twice."""

import torch
from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.layers import Mlp
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.implicit import CodeLinear
from meshwright.neural.shapes.meshing import mesh_of_patches, square
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.points import POINTS, chamfer
from meshwright.neural.shapes.projection import bearings
from meshwright.neural.shapes.recipe import Recipe


class Fold(nn.Module):
    def __init__(self, code: int, before: int, width: int) -> None:
        super().__init__()
        self.first, self.rest = CodeLinear(code, before, width), Mlp([width, width, 3])

    def forward(self, codes: Tensor, points: Tensor) -> Tensor:
        return self.rest(self.first(codes, 3 * points).relu()).float()


class FoldingNet(Recipe):
    name, defaults = "foldingnet", Options("autoencoding", points=256, rate=1e-3)
    point_encoders = ("graph", "pointnet", "pointnet++", "voxels")

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.encoder = encoder_for(options)
        self.first, self.second = (Fold(options.code, n, options.width) for n in (2, 3))

    def folded(self, codes: Tensor, side: int) -> Tensor:
        """(B, side², 3). The first fold starts by wrapping the square about a ball."""
        flat = square(side, codes.device).view(1, -1, 2)
        turn, rise = torch.pi * flat[..., 0], torch.pi / 2 * flat[..., 1]
        ball = bearings(turn, rise)[2]
        once = ball + self.first(codes, flat)
        return 0.3 * (once + self.second(codes, once))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points = self.folded(self.encode(batch.given), 28)
        return {"chamfer": chamfer(points, batch.surface(POINTS)[0])}

    def mesh(self, code: Tensor) -> Mesh:
        return mesh_of_patches(self.folded(code[None], 45).view(1, 45, 45, 3))
