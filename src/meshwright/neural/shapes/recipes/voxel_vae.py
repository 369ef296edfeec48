"""The voxel VAE (Brock et al. 2016): grids of occupancy from Gaussian codes."""

import torch
from torch import Tensor

from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.latents import drawn, gaussian
from meshwright.neural.shapes.occupancy import VoxelRecipe
from meshwright.neural.shapes.options import RECONSTRUCTION, SAMPLING, Options
from meshwright.neural.shapes.voxels import occupancy_loss, voxel_decoder

PRIOR = 3e-3


class VoxelVae(VoxelRecipe):
    name, defaults = "voxel-vae", Options("sampling", code=16, points=1024, batch=12)
    tasks = (*SAMPLING, *RECONSTRUCTION)

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.encoder = encoder_for(options, 2 * options.code)
        self.decoder = voxel_decoder(options.code, options.width)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        codes, divergence = drawn(self.encoder(batch.given))
        fit = occupancy_loss(self.decoder(codes), batch.voxels())
        return {"occupancy": fit, "prior": PRIOR * divergence}

    def encode(self, given: Given) -> Tensor:
        return gaussian(self.encoder(given))[0]

    def sample(self, count: int) -> Tensor:
        return torch.randn(count, self.options.code, device=self.device)
