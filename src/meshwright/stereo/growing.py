"""Patch growing: match, expand and filter, after Furukawa and Ponce (2010).

A patch is a small oriented plane in one cell of a view's grid. Matched features give the first
ones, and every other one starts as a copy of a neighbour. No depth is ever guessed.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from meshwright.compute import Workers
from meshwright.compute.kernels import F
from meshwright.geometry import Array, DepthMap, Photo, SparseModel
from meshwright.geometry.view import View
from meshwright.stereo.check import confirmed
from meshwright.stereo.cpu import CpuMatcher
from meshwright.stereo.levels import Estimate, Pyramid, resampled
from meshwright.stereo.matching import polish
from meshwright.stereo.plan import Plan
from meshwright.stereo.rig import Rig
from meshwright.stereo.search import Visit
from meshwright.stereo.state import COST, DISPARITY, Level

LIMITS = (0.2, 0.4, 0.6, 0.8)
"""The costs up to which patches are accepted, in turn, so that the best claim the space first."""
NUDGES, SEED_NUDGES = 3, 6


def grow_patches(
    photos: Sequence[Photo],
    model: SparseModel,
    *,
    quality: str = "default",
    device: str = "auto",
    seed: int = 0,
    workers: Workers | None = None,
) -> Sequence[DepthMap]:
    """As `estimate_depths`, by growing patches from the sparse points. It runs on the CPU."""
    rig = Rig(photos, model, quality, workers)
    stride = rig.work.passes[-1][-1].stride
    rounds = [(1, 2), (0, 2), (0, stride)]
    estimates: Sequence[Estimate] = []
    for number, scale in enumerate(rounds, 1):
        grow = partial(_grow_view, *scale, number == len(rounds), seed * 16 + number)
        estimates = rig.each_view(f"Growing, round {number} of {len(rounds)}", grow, estimates)
    return rig.checked(estimates)


def _grow_view(
    octave: int,
    stride: int,
    last: bool,
    seed: int,
    plan: Plan,
    views: Sequence[View],
    earlier: Sequence[Estimate],
) -> Estimate:
    """One round: keep the patches that other views confirm, add the seeds, and expand them."""
    views, earlier, spacing = list(views), list(earlier), 2**octave * stride
    pyramid = Pyramid(plan, views, earlier[1:])
    level, unit = pyramid.level(octave, stride), pyramid.unit(octave)
    free = pyramid.unmasked(spacing)
    planes = np.zeros((*free.shape, 4), np.float32)
    if earlier:
        sound = confirmed([view.camera for view in views], earlier)
        known = Estimate(earlier[0].planes * sound[..., None], earlier[0].spacing, earlier[0].unit)
        planes = resampled(known, free.shape, spacing, stride, unit) * free[..., None]
    depth = pyramid.seeds(spacing)
    seeds = (depth > 0) & free & (planes[..., DISPARITY] <= 0)
    planes[seeds, DISPARITY] = unit / depth[seeds]

    _Growth(level, planes, free, seed).expand(seeds)
    polish(CpuMatcher(level, planes.reshape(-1, 4)), planes[..., DISPARITY] > 0, 2)
    result = Estimate(planes, spacing, unit)
    if last:
        planes[pyramid.backdrop(result, spacing)] = 0
    return result


class _Growth:
    """Fills (rows, columns, 4) `planes` in place. Cells without a patch hold zeros."""

    def __init__(self, level: Level, planes: Array, free: Array, seed: int) -> None:
        self.shape, self.planes, self.draw = free.shape, planes.reshape(-1, 4), seed * 4096
        self.matcher = CpuMatcher(level, self.planes)
        self.empty = (free & (planes[..., DISPARITY] <= 0)).ravel()
        self.offers = np.full_like(self.planes, np.inf)
        """For each empty cell, the best patch that was tried there."""

    def expand(self, seeds: Array) -> None:
        """Grow in waves from the seeds and from the rim of the patches that there are."""
        first = np.flatnonzero(seeds)
        self.empty[first] = True
        self._try(first, SEED_NUDGES)
        taken = (self.planes[:, DISPARITY] > 0).reshape(self.shape).view(np.uint8)
        beside = cv2.dilate(taken, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        self._try(np.flatnonzero(self.empty & beside.ravel().view(bool)), NUDGES)
        for limit in LIMITS:
            wave = np.flatnonzero(self.empty)
            while len(wave := wave[self.offers[wave, COST] < limit]):
                self.planes[wave], self.empty[wave] = self.offers[wave], False
                wave = self._empty_neighbours(wave)
                self._try(wave, NUDGES)

    def _try(self, cells: Array, nudges: int) -> None:
        """Fit a patch to each cell, starting from its own plane, if any, and its neighbours'."""
        self.draw = (self.draw + 1) % 2**24
        own = bool(self.planes[cells, DISPARITY].any())
        self.matcher.search(cells.astype(np.int32), Visit(self.draw, 0, 0, nudges, F(2), own))
        tried = self.planes[cells]
        better = (tried[:, DISPARITY] > 0) & (tried[:, COST] < self.offers[cells, COST])
        self.offers[cells[better]], self.planes[cells] = tried[better], 0

    def _empty_neighbours(self, cells: Array) -> Array:
        columns = self.shape[1]
        x = cells % columns
        near = np.r_[cells[x > 0] - 1, cells[x < columns - 1] + 1, cells - columns, cells + columns]
        near = near[(near >= 0) & (near < len(self.empty))]
        return np.unique(near[self.empty[near]])
