"""One pass of PatchMatch over one view."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from meshwright.compute.kernels import F
from meshwright.geometry import Array
from meshwright.geometry.view import View
from meshwright.stereo.devices import matcher_for
from meshwright.stereo.levels import Estimate, Pyramid, resampled
from meshwright.stereo.plan import Plan
from meshwright.stereo.schedule import Step
from meshwright.stereo.search import Visit
from meshwright.stereo.state import COST, DISPARITY

SETTLED_COST = 0.25
WIDE_FIT = 3


def match_view(
    steps: Sequence[Step],
    last: bool,
    device: str,
    seed: int,
    plan: Plan,
    views: Sequence[View],
    earlier: Sequence[Estimate],
) -> Estimate:
    """Match the first of `views` with the others. `earlier` has the last pass's result for each.

    After the `last` pass, cells that are masked or show the sky have no disparity.
    """
    pyramid = Pyramid(plan, list(views), list(earlier[1:]))
    known = earlier[0] if earlier else pyramid.seeded(steps[0].octave, steps[0].stride)
    for number, step in enumerate(steps):
        level, unit = pyramid.level(step.octave, step.stride), pyramid.unit(step.octave)
        shape, spacing = (level.rows, level.columns), step.spacing
        wanted = pyramid.unmasked(spacing)
        if step.octave == 0:
            wanted &= ~pyramid.backdrop(known, spacing)
        planes = resampled(known, shape, spacing, step.stride, unit)
        doubtful = wanted if step.guesses else wanted & _unsettled(planes)

        matcher = matcher_for(device)(level, planes.reshape(-1, 4))
        search_planes(matcher, doubtful, step, seed * 16 + number)
        polish(matcher, wanted, step.polishes)
        known = Estimate(matcher.results()[0].reshape(*shape, 4), spacing, unit)
    if last:
        known.planes[~wanted] = 0
    return known


def polish(matcher: Any, chosen: Array, times: int = 1) -> None:
    """Move the planes of a (rows, columns) mask of cells to their sub-pixel places."""
    cells = np.flatnonzero(chosen).astype(np.int32)
    for _ in range(times):
        matcher.measure(cells)
        matcher.fit(cells, min(WIDE_FIT, min(chosen.shape) // 4))
        matcher.fit(cells, 1)


def search_planes(matcher: Any, chosen: Array, step: Step, seed: int) -> None:
    """Let a (rows, columns) mask of cells try their neighbours' planes and changes to their own."""
    rows, columns = np.ogrid[: chosen.shape[0], : chosen.shape[1]]
    black = (rows % 2 == 0) ^ (columns % 2 == 0)
    halves = [np.flatnonzero(chosen & colour).astype(np.int32) for colour in (black, ~black)]
    nudge = F(2 if step.guesses else 1)
    for sweep in range(step.sweeps):
        reach = min(2 if sweep % 2 else 4, min(chosen.shape) // 4 - 1)
        draw = (seed * 16 + sweep) % 2**24
        for cells in halves:
            matcher.search(cells, Visit(draw, reach, step.guesses, step.nudges, nudge, sweep == 0))


def _unsettled(planes: Array) -> Array:
    """Cells that match poorly, or lie near a step or a crease."""
    rough = np.abs(cv2.Laplacian(np.ascontiguousarray(planes[..., DISPARITY]), -1)) > 1.5
    near_rough = cv2.dilate(rough.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    return (planes[..., COST] > SETTLED_COST) | near_rough
