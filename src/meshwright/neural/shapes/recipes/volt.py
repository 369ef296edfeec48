"""VolT (Wang et al. 2021): views attend to each other, and parts of the volume to the views."""

import torch
from torch import Tensor, nn

from meshwright.neural.shapes.batch import Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.occupancy import VoxelRecipe
from meshwright.neural.shapes.options import FROM_IMAGES, Options
from meshwright.neural.shapes.voxels import SEED, Seed, Upsampler

HEADS = 4


class Volt(VoxelRecipe):
    name, defaults, tasks = "volt", Options("multi-view", batch=12), FROM_IMAGES

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        code, channels = options.code // HEADS * HEADS, options.width // 2 // HEADS * HEADS
        self.encoder, self.front = encoder_for(options, code), nn.Parameter(torch.randn(code) / 2)
        self.among_views = nn.TransformerEncoderLayer(
            code, HEADS, code, dropout=0, batch_first=True, norm_first=True
        )
        self.queries = Seed(code, channels)
        self.to_views = nn.MultiheadAttention(channels, 1, kdim=code, vdim=code, batch_first=True)
        self.decoder = Upsampler(channels)

    def encode(self, given: Given) -> Tensor:
        """The first view is marked, as it says which side is the front. The rest have no order."""
        codes = self.encoder.look(given)[0]
        views = self.among_views(torch.cat([codes[:, :1] + self.front, codes[:, 1:]], 1))
        parts = self.queries(views.mean(1)).flatten(2).mT
        parts = parts + self.to_views(parts, views, views, need_weights=False)[0]
        return parts.mT.unflatten(2, (SEED,) * 3)
