"""A field put together from parts, and how it colours rays."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from meshwright.neural.fields import operations
from meshwright.neural.fields.backgrounds import contract
from meshwright.neural.fields.encodings import Cones, Encoding
from meshwright.neural.fields.networks import Colour, Geometry
from meshwright.neural.fields.rays import Rays, Samples
from meshwright.neural.fields.renderers import Renderer, weights_of
from meshwright.neural.fields.samplers import DARK, Probe, Sampler, probe_rays
from meshwright.neural.fields.space import Space


@dataclass(frozen=True, eq=False)
class Traced:
    """What became of R rays."""

    colours: Tensor
    """(R, 3) with the background, or else over black."""
    opacities: Tensor
    """(R,) of what is in the box."""
    samples: Samples
    weights: Tensor
    """(N,) at the samples."""
    hits: Tensor
    """(H,) the rays that the probe saw stopped."""
    distances: Tensor
    """(H,) how far they got."""
    gradients: Tensor | None
    """(H, 3) of a signed field there."""


class Model(nn.Module):
    def __init__(
        self,
        geometry: Geometry,
        colour: Colour,
        renderer: Renderer,
        sampler: Sampler,
        space: Space,
        background: nn.Module | None,
        *,
        step: float,
        cones: bool,
        contracted: bool,
        views: int,
    ) -> None:
        super().__init__()
        self.geometry, self.colour, self.renderer = geometry, colour, renderer
        self.sampler, self.space, self.background = sampler, space, background
        self.step, self.cones, self.contracted = step, cones, contracted
        self.progress: Tensor
        self.register_buffer("progress", torch.zeros(()))
        self.batch: Tensor
        self.register_buffer("batch", torch.tensor(1024.0))  # The rays that fill a step.
        self.exposures = nn.Parameter(torch.zeros(views, 3))

    def anneal(self, progress: float) -> None:
        """Signed fields go from coarse to fine, and their surfaces from soft to sharp."""
        self.progress.fill_(progress)
        self.renderer.anneal(progress)
        for part in self.geometry.modules() if self.renderer.signed else ():
            if isinstance(part, Encoding):
                part.detail.fill_(min(0.2 + progress / 0.4, 1))

    def value(self, points: Tensor) -> Tensor:
        """(N,) at points of the cube."""
        return self.geometry.value(self._warped(points))

    def gradient(self, points: Tensor) -> Tensor:
        return self.geometry.gradient(self._warped(points))

    def paint(self, points: Tensor, directions: Tensor) -> Tensor:
        """(N, 3) colours of single points, seen along `directions` and taken to face them."""
        points = self._warped(points)
        view = Colour.view(directions, -directions if self.renderer.signed else None)
        return self.colour(points, self.geometry(points), view)

    def place(self, rays: Rays, samples: Samples) -> tuple[Tensor, Cones | None]:
        """The samples as the networks take them."""
        where = samples.points(rays), samples.sizes(rays) if self.cones else None
        return contract(*where) if self.contracted else where

    @torch.no_grad()
    def probe(self, rays: Rays) -> Probe:
        def field(rays: Rays, samples: Samples) -> Tensor:
            return self.geometry(*self.place(rays, samples))[:, 0]

        return probe_rays(rays, self.space, field, self.renderer, self.step, float(self.progress))

    def surface(self, probe: Probe) -> tuple[Tensor, Tensor]:
        """The rays that are stopped, and where: at the zero level, or by half of their weight."""
        if self.renderer.signed:
            return probe.crossings()
        samples, opacities = probe.samples, probe.samples.total(probe.weights)
        hits = (opacities > 0.5).nonzero()[:, 0]
        halves = opacities.new_full((len(hits), 1), 0.5)
        rows, parts = operations.on(hits).invert(samples.rays, probe.weights, hits, halves)
        return hits, samples.distances[rows[:, 0]] + (parts[:, 0] - 0.5) * self.step

    def forward(self, rays: Rays) -> Traced:
        probe = self.probe(rays)
        samples, (hits, distances) = self.sampler(probe), self.surface(probe)
        gradients = normals = None
        if self.renderer.signed:  # One normal serves all the samples of a ray.
            gradients = self.gradient(rays[hits].at(distances))
            unit = nn.functional.normalize(gradients.detach())
            normals = torch.zeros_like(rays.origins).index_copy(0, hits, unit)
        points, cones = self.place(rays, samples)
        features = self.geometry(points, cones)
        weights = weights_of(self.renderer(features[:, 0], samples), samples)
        paints = self.colour(
            points, features, samples.spread(Colour.view(rays.directions, normals))
        )
        colours = torch.stack([samples.total(part) for part in (weights * paints.T)], 1)
        opacities = samples.total(weights)
        if self.background:
            colours = colours + (1 - opacities[:, None]) * self._beyond(rays, opacities, colours)
        return Traced(colours, opacities, samples, weights, hits, distances, gradients)

    def over_white(self, traced: Traced) -> Tensor:
        return traced.colours if self.background else traced.colours + 1 - traced.opacities[:, None]

    def _warped(self, points: Tensor) -> Tensor:
        return contract(points)[0] if self.contracted else points

    def _beyond(self, rays: Rays, opacities: Tensor, colours: Tensor) -> Tensor:
        """The background where it shows. Elsewhere it is taken to look like what hides it."""
        assert self.background
        rows = (opacities < 1 - 10 * DARK).nonzero()[:, 0]
        near, far = rays[rows].through(self.space.corner)
        nearest = -(rays.origins * rays.directions).sum(1)[rows].detach()
        leaving = torch.where(near < far, far, nearest.clamp_min(0))
        return colours.detach().index_copy(0, rows, self.background(rays[rows], leaving))
