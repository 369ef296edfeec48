"""Point diffusion (Luo and Hu 2021): noise is taken off each point, step by step, given a code."""

from collections.abc import Iterable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.geometry import Mesh
from meshwright.neural.layers import sinusoids
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.gates import Gated
from meshwright.neural.shapes.latents import Mixture
from meshwright.neural.shapes.meshing import mesh_of_points
from meshwright.neural.shapes.options import FROM_POINTS, SAMPLING, Options
from meshwright.neural.shapes.point_encoders import GAIN
from meshwright.neural.shapes.points import POINTS
from meshwright.neural.shapes.recipe import Recipe

STEPS = 32


def angles_at(times: Tensor) -> Tensor:
    """At a time from 0 to 1, a noisy point is cos(angle) point + sin(angle) noise."""
    return torch.pi / 2 * times**2


class PointDiffusion(Recipe):
    name = "point-diffusion"
    defaults = Options("sampling", code=32, points=256, batch=32, rate=4e-3)
    tasks = (*SAMPLING, *FROM_POINTS)

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        widths = pairwise([3, *[3 * options.width // 2] * 3])
        self.encoder, self.prior = encoder_for(options), Mixture(options.code)
        self.layers = nn.ModuleList(Gated(options.code + 5, a, b) for a, b in widths)
        self.last = nn.Linear(3 * options.width // 2, 3)

    def velocity(self, codes: Tensor, times: Tensor, points: Tensor) -> Tensor:
        """How noisy (B, N, 3) points change with the angle, which tells both point and noise."""
        context = torch.cat([codes.float(), sinusoids(times[:, None], 2)], 1)
        for layer in self.layers:
            points = functional.silu(layer(context, points)[0])
        return self.last(points).float()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        codes, points = self.encode(batch.given), GAIN * batch.surface(192)[0]
        times, noise = torch.rand_like(points[:, 0, 0]), torch.randn_like(points)
        angle = angles_at(times)[:, None, None]
        found = self.velocity(codes, times, angle.cos() * points + angle.sin() * noise)
        return {"denoising": functional.mse_loss(found, angle.cos() * noise - angle.sin() * points)}

    def denoised(self, code: Tensor) -> Tensor:
        """(POINTS, 3), by the reverse chain from pure noise."""
        points = torch.randn(1, POINTS, 3, device=code.device)
        for time, earlier in pairwise(torch.linspace(1, 0, STEPS + 1, device=code.device)):
            now, then = angles_at(time), angles_at(earlier)
            velocity = self.velocity(code[None], time[None], points)
            clean = now.cos() * points - now.sin() * velocity
            noise = now.sin() * points + now.cos() * velocity
            kept = (then.tan() / now.tan().abs()).clamp(0, 1)
            noise = kept * noise + (1 - kept**2).sqrt() * torch.randn_like(noise)
            points = then.cos() * clean + then.sin() * noise
        return points[0] / GAIN

    def mesh(self, code: Tensor) -> Mesh:
        return mesh_of_points(self.denoised(code))

    def conclude(self, batches: Iterable[Batch]) -> None:
        self.prior.fit(torch.cat([self.encode(batch.given) for batch in batches]))

    def sample(self, count: int) -> Tensor:
        return self.prior.sample(count)
