"""The layer with which flows and diffusion steer each point by its shape and the time."""

import torch
from torch import Tensor, nn


class Gated(nn.Module):
    """A linear layer that a (B, context) vector scales and shifts: `ConcatSquash` in FFJORD."""

    def __init__(self, context: int, before: int, after: int) -> None:
        super().__init__()
        self.linear, self.steer = nn.Linear(before, after), nn.Linear(context, 2 * after)

    def forward(self, context: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, after) values, and the (B, 1, after) scales."""
        gate, shift = self.steer(context)[:, None].chunk(2, -1)
        gate = 2 * gate.sigmoid()
        return torch.addcmul(shift, self.linear(points), gate), gate
