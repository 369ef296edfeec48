"""Votes, a minimum cut and rays into its surface, after Vogiatzis et al. (2007)."""

import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from meshwright.compute import Workers
from meshwright.geometry import Array, DepthMap, Photo, SparseModel
from meshwright.geometry.view import View
from meshwright.stereo.cpu import CpuMatcher
from meshwright.stereo.levels import Estimate, Pyramid
from meshwright.stereo.matching import polish
from meshwright.stereo.plan import Plan
from meshwright.stereo.rig import Rig
from meshwright.stereo.state import COST, DISPARITY
from meshwright.stereo.voxels.cut import minimum_cut
from meshwright.stereo.voxels.lattice import Lattice
from meshwright.stereo.voxels.solid import Solid
from meshwright.stereo.voxels.sweep import sweep
from meshwright.stereo.voxels.tally import count_votes, is_silhouette
from meshwright.stereo.voxels.votes import Ballot, vote

VOXELS = {"draft": 4e6, "default": 24e6, "high": 64e6}
FINEST = 2
"""The least width of a voxel, in working pixels."""
COARSE_ROUNDS, FINE_ROUNDS = 120, 30
TOLL, LEAST_TOLL = 2.0, 0.1
"""The toll for a voxel's face of surface: without any vote, and with very many."""
MARGIN, MASKED_MARGIN = 0.1, 0.25
"""Around the points, in their longest extent. Silhouettes find plain parts, which have no point."""
UNLIKE = 0.65
"""Where the cost around a pixel is higher it is dropped, unless silhouettes vouch for it."""


def carve_voxels(
    photos: Sequence[Photo],
    model: SparseModel,
    *,
    quality: str = "default",
    device: str = "auto",
    seed: int = 0,
    workers: Workers | None = None,
) -> Sequence[DepthMap]:
    """As `estimate_depths`, from one surface in a volume. It runs on the CPU."""
    workers, rig = workers or Workers(), Rig(photos, model, quality, workers)
    fine, octave = _lay_out(rig, VOXELS[quality])
    coarse = fine.halved()

    ballots = rig.each_view("Voting, coarse", partial(vote, octave + 1, None, seed))
    pairs = zip(rig.photos, ballots, strict=True)
    outlined = [bool(photo.read_mask and is_silhouette(ballot.unmasked)) for photo, ballot in pairs]
    occupancy = np.zeros(coarse.shape, np.float32)
    solid = _cut(coarse, ballots, outlined, occupancy, COARSE_ROUNDS, workers)
    ballots = rig.each_view("Voting, fine", partial(vote, octave, solid, seed))
    occupancy = occupancy.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    solid = _cut(fine, ballots, outlined, occupancy, FINE_ROUNDS, workers)

    look = partial(_look, solid, rig.work.passes[-1][-1].stride, 2 * sum(outlined) > len(outlined))
    return rig.checked(rig.each_view("Casting rays", look))


def _lay_out(rig: Rig, voxels: float) -> tuple[Lattice, int]:
    """The fine lattice, and the octave of the images whose cells are at most a voxel wide."""
    pairs = zip(rig.cameras, rig.plans, strict=True)
    widths = [np.median(c.project(plan.seeds)[1]) / c.intrinsics.focal for c, plan in pairs]
    pixel, points = float(np.median(widths)), np.concatenate([plan.seeds for plan in rig.plans])
    margin = MASKED_MARGIN if any(photo.read_mask for photo in rig.photos) else MARGIN
    lattice = Lattice.around(points, margin, voxels, FINEST * pixel)
    octave = int(math.log2(lattice.voxel / pixel / 2))
    return lattice, min(octave, rig.work.passes[0][0].octave - 1)


def _cut(
    lattice: Lattice,
    ballots: Sequence[Ballot],
    outlined: Sequence[bool],
    occupancy: Array,
    rounds: int,
    workers: Workers,
) -> Solid:
    toll, empty = count_votes(lattice, ballots, outlined, workers)
    for layer in toll:  # In place, as the volume is large.
        layer[:] = LEAST_TOLL + (TOLL - LEAST_TOLL) * np.exp(-layer)
    minimum_cut(toll, empty, occupancy, rounds, workers)
    return Solid.of(lattice, occupancy)


def _look(
    solid: Solid,
    stride: int,
    outlined: bool,
    plan: Plan,
    views: Sequence[View],
    _: Sequence[Estimate],
) -> Estimate:
    """The solid's planes in one view, polished to a fraction of a voxel."""
    pyramid = Pyramid(plan, list(views), [])
    level, unit = pyramid.level(0, stride), pyramid.unit(0)
    planes = solid.planes(pyramid.camera, stride, stride, unit)
    kept = pyramid.unmasked(stride) & (planes[..., DISPARITY] > 0)
    slid = planes.copy()
    marked = sweep(level, slid, kept, 1) > 0.5
    planes[marked] = slid[marked]
    polish(CpuMatcher(level, planes.reshape(-1, 4)), kept, 2)
    sweep(level, planes, kept, 0)
    result = Estimate(planes, stride, unit)
    if not outlined:
        excess = cv2.blur((planes[..., COST] - UNLIKE) * kept, (7, 7))
        kept &= (excess < 0) & ~pyramid.backdrop(result, stride)
    planes[~kept] = 0
    return result
