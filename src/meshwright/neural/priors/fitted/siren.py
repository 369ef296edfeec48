"""SIREN (Sitzmann et al. 2020): a network of sines whose gradient has unit length."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.geometry import Mesh
from meshwright.neural.data import REACH
from meshwright.neural.layers import Mlp
from meshwright.neural.priors.fitted.fitting import BATCH, FittedMethod, Fitting, with_gradient
from meshwright.neural.trainer import Step
from meshwright.surface.support import supported, without_specks

OMEGA = 30.0


class Siren(nn.Module):
    def __init__(self, frequency: float, width: int = 96) -> None:
        """The first layer has waves of up to `frequency` radians in a unit."""
        super().__init__()
        self.layers = Mlp([3, width, width, width, 1], lambda x: torch.sin(OMEGA * x))
        for i, layer in enumerate(self.layers.layers):
            bound = (math.sqrt(6 / width) if i else frequency) / OMEGA
            nn.init.uniform_(layer.get_parameter("weight"), -bound, bound)

    def forward(self, points: Tensor) -> Tensor:
        return self.layers(points)[:, 0]


@FittedMethod
def siren(scan: Fitting) -> Mesh:
    network = Siren(frequency=min(0.1 / scan.cell, 20))

    def losses(step: Step) -> dict[str, Tensor]:
        rows = step.rng.integers(len(scan.points), size=BATCH)
        anywhere = scan.tensor(step.rng.uniform(-REACH, REACH, (BATCH // 2, 3)))
        values, slopes = with_gradient(
            network, torch.cat([scan.tensor(scan.points[rows]), anywhere])
        )
        facing = functional.cosine_similarity(slopes[:BATCH], scan.tensor(scan.normals[rows]))
        return {
            "points": 30 * values[:BATCH].abs().mean(),
            "normals": (1 - facing).mean(),
            "eikonal": 0.5 * (slopes.norm(dim=1) - 1).abs().mean(),
            "elsewhere": (-100 * values[BATCH:].abs()).exp().mean(),
        }

    scan.fit(network, losses, rate=3e-4)
    mesh = without_specks(scan.zero_level(network))
    # Nothing holds the field far from the points, so the sheets that it makes there are cut off.
    return without_specks(supported(mesh, scan.cloud, scan.spacing + scan.noise, scan.run.workers))
