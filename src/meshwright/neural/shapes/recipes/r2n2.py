"""3D-R2N2 (Choy et al. 2016): a grid of recurrent units takes in one view after another."""

import math

import torch
from torch import Tensor, nn

from meshwright.neural.shapes.batch import Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.occupancy import VoxelRecipe
from meshwright.neural.shapes.options import FROM_IMAGES, Options
from meshwright.neural.shapes.voxels import Seed, Upsampler, channels_last


class R2N2(VoxelRecipe):
    name, defaults, tasks = "3d-r2n2", Options("multi-view", batch=12), FROM_IMAGES

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        channels = options.width // 2
        self.encoder, self.inputs = encoder_for(options), Seed(options.code, 2 * channels)
        self.memory = nn.Conv3d(channels, 2 * channels, 3, padding=1)
        self.decoder = Upsampler(channels)

    def encode(self, given: Given) -> Tensor:
        """Units hear the view and their neighbours. The gates start at a running mean."""
        codes = self.encoder.look(given)[0]
        views = self.inputs(codes.flatten(0, 1)).unflatten(0, codes.shape[:2])
        state = views[:, 0].chunk(2, 1)[1].tanh()
        for i in range(1, codes.shape[1]):
            gate, news = (views[:, i] + self.memory(channels_last(state))).chunk(2, 1)
            state = torch.lerp(state, news.tanh(), (gate - math.log(i)).sigmoid())
        return state
