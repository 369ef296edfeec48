"""What a field is asked to agree with. Each loss is a function of the `Evidence` of one step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from meshwright.neural.fields.labels import BACKDROP, EMPTY, SUBJECT, UNMASKED
from meshwright.neural.fields.model import Model, Traced
from meshwright.neural.fields.pixels import Batch, Pixels


@dataclass(frozen=True, eq=False)
class Evidence:
    model: Model
    pixels: Pixels
    batch: Batch
    traced: Traced
    sparse: Tensor
    """(P, 3) the points of structure from motion."""

    @property
    def tolerance(self) -> float:
        """How near the surface a measured point should be by now: from a cell down to a pixel."""
        pixel = self.pixels.bounds.footprint / self.pixels.bounds.radius
        cell = max(self.model.space.cell, pixel)
        return cell * (pixel / cell) ** min(float(self.model.progress) / 0.4, 1)

    @cached_property
    def surface(self) -> Tensor:
        """(H, 3) where rays were stopped."""
        return self.batch.rays[self.traced.hits].at(self.traced.distances)

    @cached_property
    def nearby(self) -> tuple[Tensor, Tensor]:
        """The gradients a few fine cells from some of `surface`, and anywhere in its band."""
        starts, cell = self.surface[::4], self.model.geometry.encoding.cell()
        offsets = [
            1.5 * cell * torch.randn_like(starts),
            1.5 * self.model.space.cell * torch.randn_like(starts),
        ]
        close, far = self.model.geometry.gradient(
            torch.cat([starts + each for each in offsets])
        ).tensor_split(2)
        return close, far

    def mean(self, values: Tensor) -> Tensor:
        """Per ray of the batch, so that a loss on few rays counts for little."""
        return values.sum() / max(len(self.batch.rays), 1)


Loss = Callable[[Evidence], Tensor]


def colour_errors(model: Model, batch: Batch, traced: Traced) -> Tensor:
    """(R, 3), allowing for each photo's exposure; 0 where a mask says that there is nothing."""
    gains = (model.exposures - model.exposures.mean(0)).exp().index_select(0, batch.views)
    errors = traced.colours * gains - batch.colours
    errors = torch.where(batch.colours < 1, errors, errors.clamp_max(0))  # White may be brighter.
    return errors * (batch.kinds != EMPTY)[:, None]


def squared_colour(step: Evidence) -> Tensor:
    return step.mean(colour_errors(step.model, step.batch, step.traced).square().mean(1))


def absolute_colour(step: Evidence) -> Tensor:
    return step.mean(colour_errors(step.model, step.batch, step.traced).abs().mean(1))


def mask(step: Evidence) -> Tensor:
    """Rays stop within a mask and not outside it. Less surely, they reach a backdrop."""
    kinds = step.batch.kinds
    trust = (kinds != UNMASKED) * torch.where(kinds == BACKDROP, 0.15, 1)
    return step.mean((step.traced.opacities - (kinds == SUBJECT).float()).square() * trust)


def eikonal(step: Evidence) -> Tensor:
    """A distance has a gradient of length 1."""
    assert step.traced.gradients is not None
    gradients = torch.cat([step.traced.gradients, *step.nearby])
    return step.mean((gradients.norm(dim=1) - 1).square())


def smoothness(step: Evidence) -> Tensor:
    """UNISURF's: near points have like normals. Where stereo is blind, so do points further off."""
    assert step.traced.gradients is not None
    here, *there = map(functional.normalize, (step.traced.gradients[::4], *step.nearby))
    close, far = (((here - each).square().sum(1) + 1e-3).sqrt() for each in there)
    blind = step.batch.distances[step.traced.hits[::4]] == 0
    return 4 * step.mean(close + 5 * blind * (close + far))


def sparse_points(step: Evidence) -> Tensor:
    """Geo-NeuS's: the surface passes through the points of structure from motion."""
    if not len(step.sparse):
        return step.sparse.sum()
    points = step.sparse[torch.randint(len(step.sparse), (256,))]
    return _misfit(step.model.value(points) / step.tolerance).mean()


def stereo_points(step: Evidence) -> Tensor:
    """A signed field is zero at stereo's points, and stops no ray well before them."""
    batch, traced = step.batch, step.traced
    points = batch.rays.at(batch.distances)
    known = ((batch.distances > 0) & (points.abs() < step.model.space.corner).all(1)).nonzero()[
        :, 0
    ]
    early = (traced.distances < batch.distances[traced.hits] - 8 * step.tolerance).nonzero()[:, 0]
    values = step.model.value(torch.cat([points[known], step.surface[early]])) / step.tolerance
    on = _misfit(values[: len(known)]) * batch.confidence[known]
    before = (1 - values[len(known) :]).relu() * batch.confidence[traced.hits[early]]
    return step.mean(on) + 0.3 * step.mean(before)


def stereo_depths(step: Evidence) -> Tensor:
    """A density stops each ray about where stereo did, or not at all if that is beyond the box."""
    batch, traced, samples = step.batch, step.traced, step.traced.samples
    gaps = (samples.distances - samples.spread(batch.distances)).abs() / (3 * step.tolerance)
    inside = batch.distances < batch.rays.through(step.model.space.corner)[1]
    astray = samples.total(traced.weights * gaps / (1 + gaps)) + (1 - traced.opacities) * inside
    # Photos are the better witness in the end, as stereo errs on gloss and at edges.
    return step.mean(astray * batch.confidence) * 0.015 ** min(float(step.model.progress) / 0.8, 1)


def _misfit(errors: Tensor) -> Tensor:
    """It grows as the square near 0, and ever more slowly further out, where blunders are."""
    return torch.log1p((errors.square() + 0.04).sqrt() - 0.2)
