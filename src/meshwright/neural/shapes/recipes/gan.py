"""3D-GAN (Wu et al. 2016): a generator of grids against a critic. With images, 3D-VAE-GAN."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus
from torch.optim import Adam, Optimizer

from meshwright.neural.data.grids import SIDE
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.latents import drawn, frozen, gaussian
from meshwright.neural.shapes.occupancy import VoxelRecipe
from meshwright.neural.shapes.options import FROM_IMAGES, SAMPLING, Options
from meshwright.neural.shapes.voxels import (
    GridEncoder,
    cell_axes,
    occupancy_loss,
    resampled,
    voxel_decoder,
)

AHEAD = 0.8
"""The critic rests while it is right more often than this."""


def blurred(grids: Tensor) -> Tensor:
    """Or the critic would know the real grids by their sharp edges alone."""
    coarse = resampled(grids, cell_axes(SIDE // 2, grids.device))
    return resampled(coarse, cell_axes(SIDE, grids.device)).float()


def moments_gap(made: Tensor, real: Tensor) -> Tensor:
    """Along lines between their members, two batches should spread alike, and not collapse."""
    both = torch.cat([made, real])[:, ::2, ::2, ::2].flatten(1)
    directions = normalize(both.detach() - both.detach().roll(len(real) + 1, 0))
    ours, theirs = (both @ directions.T).float().chunk(2)
    return (ours.sort(0).values - theirs.sort(0).values).abs().mean()


class Gan(VoxelRecipe):
    name, defaults = "3d-gan", Options("sampling", code=16, batch=12, rate=1e-3)
    tasks, point_encoders = (*SAMPLING, *FROM_IMAGES), ()

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.decoder = voxel_decoder(options.code, options.width, details=False)
        self.critic = GridEncoder(1, options.width)
        if options.from_images:
            self.encoder = encoder_for(options, 2 * options.code)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        full = batch.voxels()
        real, made = blurred(full.float()), blurred(self.decoder(self.sample(len(full))).sigmoid())
        on_real, on_made = self.critic(torch.cat([real, made.detach()])).float().chunk(2)
        critic = softplus(-on_real).mean() + softplus(on_made).mean()
        is_ahead = torch.cat([on_real > 0, on_made < 0]).float().mean() > AHEAD
        fooling = softplus(-frozen(self.critic, made).float()).mean()
        losses = {"critic": critic.detach() if is_ahead else critic, "generator": fooling}
        losses["moments"] = moments_gap(made, real)
        if self.options.from_images:
            codes, divergence = drawn(self.encoder(batch.given))
            fit = occupancy_loss(self.decoder(codes), full)
            losses |= {name: 0.01 * losses[name] for name in ("generator", "moments")}
            losses |= {"occupancy": fit, "prior": 1e-3 * divergence}
        return losses

    def encode(self, given: Given) -> Tensor:
        return gaussian(self.encoder(given))[0]

    def sample(self, count: int) -> Tensor:
        return torch.randn(count, self.options.code, device=self.device)

    def optimisers(self) -> Sequence[Optimizer]:
        moving = [weights for weights in self.parameters() if weights.requires_grad]
        return [Adam(moving, self.options.rate, (0.5, 0.99), fused=True)]
