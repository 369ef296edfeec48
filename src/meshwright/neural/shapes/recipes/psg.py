"""Point set generation (Fan et al. 2017): two branches make points, under Chamfer or EMD."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from meshwright.errors import InputError
from meshwright.geometry import Mesh
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.meshing import mesh_of_points
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.points import POINTS, PointDecoder, chamfer, earth_movers
from meshwright.neural.shapes.recipe import Recipe

MATCHED = 128
"""Points that are matched in a step under EMD, whose cost is cubic."""


@dataclass(frozen=True)
class PsgOptions(Options):
    loss: str = "chamfer"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loss not in ("chamfer", "emd"):
            raise InputError(f"loss is chamfer or emd, not {self.loss!r}")


class PointSetGeneration(Recipe):
    name, defaults = "psg", PsgOptions("single-view", batch=24)

    def __init__(self, options: PsgOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        width = options.width
        self.encoder, self.free = encoder_for(options), PointDecoder(options.code, width, 256)
        self.smooth = nn.Sequential(
            *(nn.Linear(options.code, 16 * width), nn.Unflatten(1, (width, 4, 4)), nn.ReLU()),
            *(nn.ConvTranspose2d(width, width // 2, 4, 2, 1), nn.ReLU()),
            nn.ConvTranspose2d(width // 2, 9, 4, 2, 1),
        )

    def points(self, codes: Tensor) -> Tensor:
        """A quarter is free, for fine parts. The rest are three images of coordinates."""
        images = self.smooth(codes).float().movedim(1, -1)
        return torch.cat([self.free(codes), 0.5 * images.reshape(len(codes), -1, 3)], 1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points = self.points(self.encode(batch.given))
        if self.options.loss == "emd":
            some = points[:, batch.rng.permutation(POINTS)[:MATCHED]]
            return {"emd": earth_movers(some, batch.surface(MATCHED)[0])}
        return {"chamfer": chamfer(points, batch.surface(POINTS)[0])}

    def mesh(self, code: Tensor) -> Mesh:
        return mesh_of_points(self.points(code[None])[0])
