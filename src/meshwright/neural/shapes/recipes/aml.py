"""Amortised maximum likelihood (Stutz and Geiger 2018): completion without complete targets.

A variational autoencoder first learns what shapes are like. Then it is frozen, and an encoder
learns to give the codes under which the scans themselves are likely.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from meshwright.neural.data import REACH
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.latents import drawn, frozen
from meshwright.neural.shapes.occupancy import VoxelRecipe
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.voxels import (
    grid_embedding,
    occupancy_loss,
    sample_grids,
    voxel_decoder,
)

PRIOR_ENDS = 0.6
"""A share of the budget."""
_PIXELS = 20


def seen_through(places: Tensor, scans: Tensor, viewpoints: Tensor) -> Tensor:
    """(B, N) whether places lie before a scan as its scanner saw it, or beside it."""
    back = normalize(viewpoints)[:, None]
    right = normalize(back.cross(back.roll(1, -1) * back.new_tensor([1, -2, 3]), -1), dim=-1)

    def pixels_and_depths(points: Tensor) -> tuple[Tensor, Tensor]:
        rays, distance = points - viewpoints[:, None], viewpoints.norm(dim=1, keepdim=True)
        depths = -(rays * back).sum(-1)
        across = torch.stack([(rays * axis).sum(-1) for axis in (right, back.cross(right, -1))])
        x, y = ((across * distance / depths + 1) * _PIXELS / 2).long().clamp(0, _PIXELS - 1)
        return x * _PIXELS + y, depths

    nothing = scans.new_full((len(scans), _PIXELS**2), torch.inf)
    surface = nothing.scatter_reduce(1, *pixels_and_depths(scans), "amin")
    pixels, depths = pixels_and_depths(places)
    return depths < surface.gather(1, pixels)


class AmortisedLikelihood(VoxelRecipe):
    name = "aml-completion"
    defaults = Options("completion", code=32, batch=12)
    tasks = ("completion",)

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.embed = grid_embedding(2 * options.code, options.width)
        self.encoder = encoder_for(options)
        self.decoder = voxel_decoder(options.code, options.width)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if batch.progress < PRIOR_ENDS:
            codes, divergence = drawn(self.embed(full := batch.voxels()))
            return {
                "occupancy": occupancy_loss(self.decoder(codes), full),
                "prior": 1e-3 * divergence,
            }
        scans, viewpoints, codes = batch.given.cloud, batch.viewpoints(), self.encode(batch.given)
        logits = frozen(self.decoder, codes)
        behind = scans + 0.015 * normalize(scans - viewpoints[:, None], dim=-1)
        places = REACH * (2 * torch.rand(len(scans), 1024, 3, device=scans.device) - 1)
        free = seen_through(places, scans, viewpoints)
        return {
            "full": 0.05 * softplus(-sample_grids(logits, behind)).mean(),
            "free": (softplus(sample_grids(logits, places)) * free).mean(),
            "prior": 5e-4 * codes.float().square().sum(1).mean(),
        }
