"""TL-embedding (Girdhar et al. 2016): an image is regressed into a voxel autoencoder's code."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.occupancy import VoxelRecipe
from meshwright.neural.shapes.options import FROM_IMAGES, Options
from meshwright.neural.shapes.voxels import GridEncoder, occupancy_loss, voxel_decoder

AUTOENCODER_ENDS, REGRESSION_ENDS = 0.35, 0.65
"""Shares of the budget. After them, all learns together."""


class TlEmbedding(VoxelRecipe):
    name, defaults, tasks = "tl-embedding", Options("single-view", code=32, batch=12), FROM_IMAGES

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        code, width = options.code, options.width
        self.encoder, self.decoder = encoder_for(options), voxel_decoder(code, width)
        self.embed = nn.Sequential(GridEncoder(code, width), nn.BatchNorm1d(code, affine=False))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        full = batch.voxels()
        if batch.progress < AUTOENCODER_ENDS:
            return {"occupancy": occupancy_loss(self.decoder(self.embed(full)), full)}
        with torch.no_grad():
            wanted = self.embed(full)
        codes = self.encode(batch.given)
        losses = {"code": 0.2 * functional.mse_loss(codes.float(), wanted.float())}
        if batch.progress >= REGRESSION_ENDS:
            losses["occupancy"] = occupancy_loss(self.decoder(codes), full)
        return losses
