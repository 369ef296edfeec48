"""PointFlow (Yang et al. 2019): continuous normalising flows, of points and of shapes' codes."""

import torch
from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.gates import Gated
from meshwright.neural.shapes.latents import drawn, gaussian
from meshwright.neural.shapes.meshing import mesh_of_points
from meshwright.neural.shapes.options import FROM_POINTS, SAMPLING, Options
from meshwright.neural.shapes.point_encoders import GAIN
from meshwright.neural.shapes.points import POINTS
from meshwright.neural.shapes.recipe import Recipe

SEEN = 64
"""Points of a shape whose likelihood is taken in a step."""
BLUR = 0.01
"""A surface has no density; one that is blurred by this much has."""


class Flow(nn.Module):
    """It carries data at time 0 to N(0, I) at time 1."""

    def __init__(self, size: int, context: int, width: int, steps: int) -> None:
        super().__init__()
        self.first, self.second = Gated(context + 1, size, width), Gated(context + 1, width, width)
        self.last, self.steps = nn.Linear(width, size), steps

    def velocity(self, context: Tensor, time: float, state: Tensor) -> Tensor:
        """Of (B, N, size + 1) places and log volumes. Two layers give the divergence exactly."""
        context = nn.functional.pad(context, (0, 1), value=2 * time - 1)
        early, early_gate = self.first(context, state[..., :-1])
        late, late_gate = self.second(context, early := early.tanh())
        loops = self.second.linear.weight.T * (self.first.linear.weight @ self.last.weight)
        slopes = ((1 - early.square()) * early_gate) @ loops * late_gate
        divergence = (slopes * (1 - (late := late.tanh()).square())).sum(-1, keepdim=True)
        return torch.cat([self.last(late), divergence], -1)

    def carry(self, context: Tensor, points: Tensor, forwards: bool) -> tuple[Tensor, Tensor]:
        """Where the points end, and the log of how much the volume about each has grown."""
        state, h = nn.functional.pad(points, (0, 1)), (1 if forwards else -1) / self.steps
        for step in range(self.steps):  # Runge and Kutta's rule.
            time = (not forwards) + step * h
            a = self.velocity(context, time, state)
            b = self.velocity(context, time + h / 2, state + h / 2 * a)
            c = self.velocity(context, time + h / 2, state + h / 2 * b)
            d = self.velocity(context, time + h, state + h * c)
            state = state + h / 6 * (a + 2 * (b + c) + d)
        return state[..., :-1], state[..., -1]

    def surprise(self, context: Tensor, points: Tensor) -> Tensor:
        """The mean negative log likelihood, but for a constant."""
        ends, growth = self.carry(context, points, forwards=True)
        return (ends.square().sum(-1) / 2 - growth).mean()


class PointFlow(Recipe):
    name, defaults = "pointflow", Options("sampling", code=16, points=256, batch=12, rate=4e-3)
    tasks, halved = (*SAMPLING, *FROM_POINTS), False

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.encoder = encoder_for(options, 2 * options.code)
        self.flow = Flow(3, options.code, 3 * options.width // 4, steps=2)
        self.prior = Flow(options.code, 0, options.width, steps=1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        moments, points = self.encoder(batch.given), batch.surface(SEEN)[0]
        codes, entropy = drawn(moments)[0], gaussian(moments)[1].sum(1).mean() / 2
        return {
            "points": self.flow.surprise(codes, GAIN * (points + BLUR * torch.randn_like(points))),
            "code": (self.prior.surprise(codes[:1, :0], codes[None]) - entropy) / SEEN,
        }

    def encode(self, given: Given) -> Tensor:
        return gaussian(self.encoder(given))[0]

    def sample(self, count: int) -> Tensor:
        noise = torch.randn(1, count, self.options.code, device=self.device)
        return self.prior.carry(noise[:, 0, :0], noise, forwards=False)[0][0]

    def mesh(self, code: Tensor) -> Mesh:
        noise = torch.randn(1, 2 * POINTS, 3, device=code.device)
        noise = noise[:, noise[0].norm(dim=1) < 2.8]  # The far tails would be specks.
        return mesh_of_points(self.flow.carry(code[None], noise, forwards=False)[0][0] / GAIN)
