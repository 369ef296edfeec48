"""Renderers say how opaque a sample is, given the field's value there."""

import torch
from torch import Tensor, nn

from meshwright.neural.fields import operations
from meshwright.neural.fields.rays import Samples


class Renderer(nn.Module):
    signed = True
    """Whether the value is positive outside the surface and negative inside."""

    def forward(self, values: Tensor, samples: Samples) -> Tensor:
        """(N,) alphas."""
        raise NotImplementedError

    def anneal(self, progress: float) -> None:
        """Told the share of the training that is done."""


class Density(Renderer):
    """NeRF's: the value is the logarithm of a density."""

    signed = False

    def forward(self, values: Tensor, samples: Samples) -> Tensor:
        capped = values + (values.clamp_max(12) - values).detach()
        return -torch.expm1(-capped.exp() * samples.widths)


class Soft(Renderer):
    """Draws a surface as a layer whose thickness is learned, under a cap that shrinks."""

    def __init__(self, first: float, last: float) -> None:
        super().__init__()
        self.first, self.last = first, last
        self.thinning = nn.Parameter(torch.zeros(()))
        self.cap: Tensor
        self.register_buffer("cap", torch.tensor(first))

    def anneal(self, progress: float) -> None:
        self.cap.fill_(self.first * (self.last / self.first) ** min(progress / 0.8, 1))

    def thickness(self) -> Tensor:
        return self.cap * (1 + torch.sigmoid(-self.thinning)) / 2


class Neus(Soft):
    """Wang et al. 2021: weights peak on the zero level, whatever the angle of the ray."""

    def forward(self, values: Tensor, samples: Samples) -> Tensor:
        # A sample's section ends halfway to the next. A ray that ends inside stays there.
        ends = torch.where(samples.has_next, (values + values.roll(-1)) / 2, values)
        behind = torch.sigmoid(ends / self.thickness()) * (samples.has_next | (values > 0))
        before = torch.where(samples.has_next.roll(1), behind.roll(1), 1)
        return ((before - behind) / (before + 1e-6)).clamp(0, 1)


class Laplace(Soft):
    """VolSDF (Yariv et al. 2021): density is the Laplace distribution function of the distance."""

    def density(self, values: Tensor) -> Tensor:
        scale = self.thickness()
        return (0.5 + 0.5 * values.sign() * torch.expm1(-values.abs() / scale)) / scale

    def forward(self, values: Tensor, samples: Samples) -> Tensor:
        return -torch.expm1(-self.density(values) * samples.widths)


class Occupancy(Soft):
    """UNISURF (Oechsle et al. 2021): a sample is as opaque as it is likely to be inside."""

    def forward(self, values: Tensor, samples: Samples) -> Tensor:
        return torch.sigmoid(-values / self.thickness())


def weights_of(alphas: Tensor, samples: Samples) -> Tensor:
    """(N,) how much of its pixel each sample paints."""
    return alphas * operations.on(alphas).transmit(samples.rays, alphas)
