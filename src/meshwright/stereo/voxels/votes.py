"""Each ray votes for the place at which the photos agree best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meshwright.geometry import Array, Camera
from meshwright.geometry.view import View
from meshwright.stereo.check import unchecked
from meshwright.stereo.cpu import CpuMatcher
from meshwright.stereo.levels import Estimate, Pyramid
from meshwright.stereo.matching import polish, search_planes
from meshwright.stereo.plan import Plan
from meshwright.stereo.schedule import Step
from meshwright.stereo.state import COST, DISPARITY
from meshwright.stereo.voxels.solid import Solid
from meshwright.stereo.voxels.sweep import sweep

BAND = 3
"""Pixels to either side of a coarser surface that are searched first."""
GOOD, POOR = 0.4, 0.7
"""A vote counts fully up to the first cost, and not at all from the second."""
LEAST_FACING = 0.15


@dataclass(frozen=True, eq=False)
class Ballot:
    """A view's votes. The arrays have the size of `camera`."""

    camera: Camera
    depth: Array
    facing: Array
    """The distance from the voted plane for each unit of depth before it."""
    weight: Array
    unmasked: Array


def vote(
    octave: int,
    coarser: Solid | None,
    seed: int,
    plan: Plan,
    views: Sequence[View],
    _: Sequence[Estimate],
) -> Ballot:
    """Search near the coarser surface, else along the whole ray; then fit the windows' slants."""
    pyramid, step = Pyramid(plan, list(views), []), Step(octave, 2, sweeps=3, nudges=3)
    level, unit = pyramid.level(octave, step.stride), pyramid.unit(octave)
    wanted = pyramid.unmasked(step.spacing)
    anywhere = np.zeros((*wanted.shape, 4), np.float32)
    anywhere[..., DISPARITY] = (level.nearest + level.farthest) / 2
    planes, lost = anywhere.copy(), np.ones_like(wanted)
    if coarser:
        met = coarser.planes(pyramid.camera, step.spacing, step.stride, unit)
        lost = met[..., DISPARITY] == 0
        planes[~lost] = met[~lost]
    trust = sweep(level, planes, wanted, BAND)

    lost = (trust > 0) & (lost | (planes[..., COST] > GOOD))
    lost[1::2] = lost[:, 1::2] = False  # One ray in four will do: its neighbours try its plane.
    sweep(level, anywhere, lost, int(level.nearest - level.farthest) // 2 + 1)
    better = lost & (anywhere[..., COST] < planes[..., COST])
    planes[better] = anywhere[better]

    matcher = CpuMatcher(level, planes.reshape(-1, 4))
    search_planes(matcher, trust > 0, step, seed)
    weight = trust * np.clip((POOR - planes[..., COST]) / (POOR - GOOD), 0, 1)
    polish(matcher, weight > 0)

    found = unchecked(pyramid.camera, Estimate(planes, step.spacing, unit))
    pixels = np.indices(wanted.shape)[::-1].reshape(2, -1).T + 0.5
    rays = found.camera.intrinsics.to_rays(pixels).reshape(found.normals.shape)
    facing = np.maximum(-(rays * found.normals).sum(axis=2), LEAST_FACING).astype(np.float32)
    return Ballot(found.camera, found.depth, facing, weight * (found.depth > 0), wanted)
