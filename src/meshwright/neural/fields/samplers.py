"""Samplers choose where along its ray a pixel asks the field, after a pass without gradients."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from meshwright.neural.fields import operations
from meshwright.neural.fields.rays import Rays, Samples
from meshwright.neural.fields.renderers import Renderer, weights_of
from meshwright.neural.fields.space import Space

DARK = 2e-3
"""A ray with less light left is not followed further."""


@dataclass(frozen=True, eq=False)
class Probe:
    """Evenly spaced samples in open cells, up to where their rays go dark."""

    samples: Samples
    values: Tensor
    weights: Tensor
    training: bool
    progress: float

    def strata(self, rays: int, count: int) -> Tensor:
        """(rays, count) ascending shares, one in each equal part of 0 to 1."""
        shape, device = (rays, count), self.values.device
        within = torch.rand(shape, device=device) if self.training else 0.5
        return ((torch.arange(count, device=device) + within) / count).expand(shape)

    def crossings(self) -> tuple[Tensor, Tensor]:
        """The rays on which a signed value turns negative, and where it first does."""
        samples, values = self.samples, self.values
        rows = (samples.has_next & (values > 0) & (values.roll(-1) <= 0)).nonzero()[:, 0]
        rows = rows[samples.rays[rows].diff(prepend=rows.new_full((1,), -1)) > 0]
        part = values[rows] / (values[rows] - values[rows + 1])
        return samples.rays[rows], samples.distances[rows].lerp(samples.distances[rows + 1], part)


Sampler = Callable[[Probe], Samples]


def probe_rays(
    rays: Rays,
    space: Space,
    field: Callable[[Rays, Samples], Tensor],
    renderer: Renderer,
    step: float,
    progress: float,
) -> Probe:
    """March in waves, each as long as all before it, and drop the rays that have gone dark."""
    near, far = rays.through(space.corner)
    near += step * (torch.rand_like(near) if renderer.training else 0.5)
    parts: list[Samples] = []
    light, values, limit = torch.ones_like(near), [], 8
    while len(rows := ((near < far) & (light > DARK)).nonzero()[:, 0]) or not parts:
        wave, near[rows] = space.march(rays, rows, near, far, step, limit)
        parts.append(wave)
        values.append(field(rays, wave))
        light *= 1 - wave.total(weights_of(renderer(values[-1], wave), wave))
        limit = 4 << len(parts)
    samples, order = Samples.joined(parts)
    found = torch.cat(values)[order]
    weights = weights_of(renderer(found, samples), samples)
    return Probe(samples, found, weights, renderer.training, progress)


def marched(probe: Probe) -> Samples:
    """Instant-NGP's: the evenly spaced samples themselves, less those that paint nothing."""
    # While training a few of those stay, or else empty cells could never fill.
    floor = 2e-3 * torch.rand_like(probe.weights) ** 2 if probe.training else 2e-4
    return probe.samples[(probe.weights > floor).nonzero()[:, 0]]


@dataclass(frozen=True)
class Hierarchical:
    """NeRF's: a second set of samples, drawn where the first found weight."""

    count: int

    def __call__(self, probe: Probe) -> Samples:
        coarse, invert = probe.samples, operations.on(probe.weights).invert
        # The root keeps some samples in the tails, which the surface may yet move into.
        masses = probe.weights.sqrt() * (probe.weights > 1e-4)
        rays = (coarse.total(masses) > 0).nonzero()[:, 0]
        rows, parts = invert(coarse.rays, masses, rays, probe.strata(len(rays), self.count))
        distances = coarse.distances[rows] + (parts - 0.5) * coarse.widths[rows]
        edges = torch.linspace(0, 1, self.count + 1, device=rays.device).expand(len(rays), -1)
        rows, parts = invert(coarse.rays, masses, rays, edges)
        # Every coarse sample is as wide, and gaps between them do not count.
        covered = (masses > 0).cumsum(0)[rows]
        widths = (covered.diff() + parts.diff()) * coarse.widths[rows[:, 1:]]
        return Samples.regular(rays, distances, widths, coarse.count)


@dataclass(frozen=True)
class Narrowing:
    """UNISURF's: an interval about the first root, which shrinks from `first` to `last` wide."""

    count: int
    first: float
    last: float

    def __call__(self, probe: Probe) -> Samples:
        rays, roots = probe.crossings()
        width = self.first * (self.last / self.first) ** min(probe.progress / 0.8, 1)
        distances = roots[:, None] + width * (probe.strata(len(rays), self.count) - 0.5)
        widths = torch.full_like(distances, width / self.count)
        about = Samples.regular(rays, distances, widths, probe.samples.count)
        # The free space before the interval keeps the samples that paint anything.
        begins = roots.new_full((about.count,), torch.inf).index_put((rays,), roots - width / 2)
        free = (probe.samples.distances < probe.samples.spread(begins)) & (probe.weights > 1e-3)
        return Samples.joined([probe.samples[free], about])[0]
