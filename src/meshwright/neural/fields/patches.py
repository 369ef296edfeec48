"""Geo-NeuS's photometric consistency (Fu et al. 2022): the surface's tangent plane should carry a
small patch of one photo onto like patches of others."""

import torch
from torch import Tensor
from torch.nn import functional

from meshwright.neural.fields.losses import Evidence
from meshwright.neural.fields.pixels import Pixels

RADIUS, STRIDE = 2, 2
"""A patch has 5 x 5 samples, 2 pixels apart."""
SOURCES, BEST = 4, 2
"""Of the photos that are compared, only the most alike count, as the others may be occluded."""
NOISE = 2 / 255
"""Patches that vary less than this say little."""
EVERY = 3
"""One ray in so many gets a patch."""


def patch_consistency(step: Evidence) -> Tensor:
    assert step.traced.gradients is not None
    hits, points = step.traced.hits[::EVERY], step.surface[::EVERY]
    gradients, directions = step.traced.gradients[::EVERY], step.batch.rays.directions[hits]
    slopes = (gradients * directions).sum(1).detach()
    # One Newton step, which barely moves the points but ties them to the field.
    points = points - (step.model.value(points) / slopes.clamp_max(-0.2))[:, None] * directions
    normals = functional.normalize(gradients)
    costs = patch_costs(
        step.pixels, step.batch.views[hits], step.batch.pixels[hits], points, normals
    )
    return EVERY * step.mean(costs * (slopes < -0.2))


def patch_costs(
    pixels: Pixels, views: Tensor, centres: Tensor, points: Tensor, normals: Tensor
) -> Tensor:
    """(N,) 1 - correlation, for patches about (N, 2) `centres` on planes through (N, 3) points."""
    lenses = pixels.lenses
    offsets = STRIDE * torch.arange(-RADIUS, RADIUS + 1.0, device=points.device)
    offsets = torch.cartesian_prod(offsets, offsets).T
    own = _grey(pixels, views[:, None], *(centres.T[..., None] + offsets[:, None]))

    # A step of one pixel in the photo is a step along the plane, here to first order.
    sight, rotations = points - lenses.centres[views], lenses.rotations[views]
    depths = (sight * rotations[:, 2]).sum(1, keepdim=True)
    steps = rotations[:, :2] * (depths / lenses.focals[views])[..., None]
    facing = (normals * functional.normalize(sight)).sum(1).clamp_max(-0.1) * sight.norm(dim=1)
    steps = (
        steps - ((steps * normals[:, None]).sum(2) / facing[:, None])[..., None] * sight[:, None]
    )

    sources = _sources(pixels, views, points.detach(), normals.detach())
    arms = points[:, None] - lenses.centres[sources]
    frames = torch.cat([arms[:, :, None], steps[:, None].expand(-1, sources.shape[1], -1, -1)], 2)
    frames = (frames[:, :, :, None] * lenses.rotations[sources][:, :, None]).sum(-1)
    middle, moves = frames[:, :, :1], frames[:, :, 1:]
    depths, focals = middle[..., 2:].clamp_min(1e-3), lenses.focals[sources][:, :, None]
    middle = middle[..., :2] / depths
    warps = focals * torch.cat([middle, (moves[..., :2] - middle * moves[..., 2:]) / depths], 2)
    x, y = (
        warps[..., axis] @ functional.pad(offsets, (0, 0, 1, 0), value=1)
        + lenses.principals[sources][..., axis, None]
        for axis in (0, 1)
    )
    theirs = _grey(pixels, sources[..., None], x, y)

    own, theirs = (each - each.mean(-1, keepdim=True) for each in (own[:, None], theirs))
    spreads = [each.square().mean(-1) + NOISE**2 for each in (own, theirs)]
    costs = 1 - (own * theirs).mean(-1) * (spreads[0] * spreads[1]).rsqrt()
    return costs.clamp_max(0.7).topk(min(BEST, sources.shape[1]), largest=False).values.mean(1)


def _sources(pixels: Pixels, views: Tensor, points: Tensor, normals: Tensor) -> Tensor:
    """(N, S) photos that face each point from about 25 degrees beside its own."""
    towards = functional.normalize(pixels.lenses.centres - points[:, None], dim=2)
    own = towards[torch.arange(len(views), device=views.device), views]
    angles = (towards * own[:, None]).sum(2).clamp(-1, 1).acos()
    scores = (towards * normals[:, None]).sum(2) - 2 * (angles - 0.45).abs()
    scores = (scores + 0.3 * torch.rand_like(scores)).scatter(1, views[:, None], -torch.inf)
    return scores.topk(min(SOURCES, scores.shape[1] - 1)).indices


def _grey(pixels: Pixels, views: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Interpolated grey levels from 0 to 1. Beyond its edge, a photo goes on as it ended."""
    width, height = pixels.lenses.sizes[views].unbind(-1)
    x, y = (
        (each - 0.5).clamp_min(0).minimum(side - 1.001) for each, side in ((x, width), (y, height))
    )
    column, row = x.detach().long(), y.detach().long()
    first, levels = pixels.starts[views] + row * width + column, pixels.greys
    a, b, c, d = (levels.take(first + shift).float() for shift in (0, 1, width, width + 1))
    return a.lerp(b, x - column).lerp(c.lerp(d, x - column), y - row) / 255
