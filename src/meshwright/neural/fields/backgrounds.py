"""What lies beyond the box. Each background gives the colours of the rays that get there."""

import torch
from torch import Tensor, nn

from meshwright.neural.fields.encodings import Cones
from meshwright.neural.fields.networks import Colour, Geometry
from meshwright.neural.fields.rays import Rays, Samples
from meshwright.neural.fields.renderers import Density, weights_of

SAMPLES = 12


class Sky(nn.Module):
    """Infinitely far: its colour depends on the direction alone."""

    def __init__(self, geometry: Geometry, colour: Colour) -> None:
        super().__init__()
        self.geometry, self.colour = geometry, colour

    def forward(self, rays: Rays, leaving: Tensor) -> Tensor:
        return self.colour(
            rays.directions, self.geometry(rays.directions), Colour.view(rays.directions)
        )


class Shell(nn.Module):
    """NeRF++ (Zhang et al. 2020): a field of its own, over direction and inverse distance."""

    def __init__(self, geometry: Geometry, colour: Colour) -> None:
        super().__init__()
        self.geometry, self.colour = geometry, colour

    def place(self, points: Tensor, cones: Cones) -> tuple[Tensor, Cones | None]:
        radii = points.norm(dim=1, keepdim=True).clamp_min(1e-6)
        return points / radii * (1 - 1 / (1 + 2 * radii)), None

    def forward(self, rays: Rays, leaving: Tensor) -> Tensor:
        """Samples are even in inverse distance from where each ray leaves the box."""
        shape, device = (len(rays), SAMPLES), leaving.device
        within = torch.rand(len(rays), 1, device=device) if self.training else 0.5
        shares = ((torch.arange(SAMPLES, device=device) + within) / SAMPLES).expand(shape)
        distances = leaving[:, None] + shares / (1.01 - shares)
        every = torch.arange(len(rays), device=device)
        samples = Samples.regular(
            every, distances, torch.full_like(distances, 1 / SAMPLES), len(rays)
        )
        points, cones = self.place(samples.points(rays), samples.sizes(rays))
        features = self.geometry(points, cones)
        alphas = torch.where(samples.has_next, Density()(features[:, 0], samples), 1)
        colours = self.colour(points, features, samples.spread(Colour.view(rays.directions)))
        return (weights_of(alphas, samples)[:, None] * colours).view(*shape, 3).sum(1)


class Contracted(Shell):
    """Mip-NeRF 360 (Barron et al. 2022): the subject's own field, on space drawn into the cube."""

    def place(self, points: Tensor, cones: Cones) -> tuple[Tensor, Cones | None]:
        return contract(points, cones)


def contract(points: Tensor, cones: Cones | None = None) -> tuple[Tensor, Cones | None]:
    """The cube goes to its own middle half, and all other space to the rest. Cones shrink too."""
    radii = points.abs().amax(1).clamp_min(1)
    scales = (1 - 0.5 / radii) / radii
    shrunk = cones and (cones[0] * scales, cones[1] * 0.5 / radii**2, cones[2])
    return points * scales[:, None], shrunk
