"""SAL (Atzmon and Lipman 2020): a signed field from unsigned distances.

The loss is blind to the sign. The network starts as the signed distance to a sphere, and descent
keeps it signed.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.geometry import Mesh
from meshwright.neural.layers import Mlp, sinusoids
from meshwright.neural.priors.fitted.fitting import BATCH, FittedMethod, Fitting
from meshwright.neural.trainer import Step
from meshwright.surface.support import without_specks

_OCTAVES = 4


class Sphere(nn.Module):
    """A network that starts as about the signed distance to a sphere. Its sinusoids start mute."""

    def __init__(self, radius: float, width: int = 128) -> None:
        super().__init__()
        self.layers = Mlp([3 + 6 * _OCTAVES, width, width, width, 1], functional.relu)
        *hidden, last = (each for each in self.modules() if isinstance(each, nn.Linear))
        with torch.no_grad():
            for layer in hidden:
                nn.init.normal_(layer.weight, std=math.sqrt(2 / width))
                nn.init.zeros_(layer.bias)
            hidden[0].weight[:, 3:] = 0
            nn.init.constant_(last.weight, math.sqrt(math.pi / width))
            nn.init.constant_(last.bias, -radius)

    def forward(self, points: Tensor) -> Tensor:
        waves = sinusoids(points, _OCTAVES)[:, 3:]
        return self.layers(torch.cat([points, 0.1 * waves], 1))[:, 0]


@FittedMethod
def sal(scan: Fitting) -> Mesh:
    network = Sphere(radius=0.4)

    def losses(step: Step) -> dict[str, Tensor]:
        queries, distances, _ = scan.queries(step.rng, 2 * BATCH)
        sizes = network(scan.tensor(queries)).abs()
        return {"unsigned": (sizes - scan.tensor(distances)).abs().mean()}

    scan.fit(network, losses, rate=2e-3)
    return without_specks(scan.zero_level(network))
