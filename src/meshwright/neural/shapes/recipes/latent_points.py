"""Latent 3D points (Achlioptas et al. 2018): a point autoencoder, and a mixture over its codes."""

from collections.abc import Iterable

import torch
from torch import Tensor

from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.latents import Mixture
from meshwright.neural.shapes.options import FROM_POINTS, SAMPLING, Options
from meshwright.neural.shapes.points import PointAutoencoder


class LatentPoints(PointAutoencoder):
    name, defaults = "latent-points", Options("sampling", code=32)
    tasks = (*SAMPLING, *FROM_POINTS)

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.prior = Mixture(options.code)

    def conclude(self, batches: Iterable[Batch]) -> None:
        self.prior.fit(torch.cat([self.encode(batch.given) for batch in batches]))

    def sample(self, count: int) -> Tensor:
        return self.prior.sample(count)
