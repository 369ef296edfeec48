"""Joining a photo or a separate model to the main one, where no single pair of photos could.

Matches with many photos are pooled, and verified together against the main model's points.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pycolmap

from meshwright.compute import Workers, select
from meshwright.geometry import Array, Camera, SparseModel
from meshwright.geometry.arrays import transformed
from meshwright.sfm.bridge import from_lens, quiet, to_lens
from meshwright.sfm.features import Features
from meshwright.sfm.graph import Pair, ViewGraph
from meshwright.sfm.matching import DescriptorIndex
from meshwright.sfm.poses import carried
from meshwright.sfm.structure import points_of

_PARTNERS = 30
_MAX_PAIRS = 3000
_MIN_POINTS = 20
_MIN_SHARE = 0.05
_PIXELS = 4.0
_SAME_FOCAL = 0.06


@dataclass(frozen=True, eq=False)
class Links:
    """Unverified matches, from views that are not placed to keypoints that have a point."""

    views: Array
    """(M, 2): the view that is not placed, and the one that is."""
    rows: Array
    """(M, 2): their keypoints."""
    points: Array
    """(M, 3) in the main model."""

    def pairs(self, kept: Array) -> list[Pair]:
        views, rows = self.views[kept], self.rows[kept].astype(np.int32)
        groups = (
            (*ends, rows[(views == ends).all(axis=1)]) for ends in np.unique(views, axis=0).tolist()
        )
        return [Pair(a, b, m) if a < b else Pair(b, a, m[:, ::-1].copy()) for a, b, m in groups]


def find_links(
    loose: Sequence[int],
    placed: dict[int, Array],
    features: Sequence[Features],
    likeness: Array,
    workers: Workers,
) -> Links:
    """Match each loose view with the placed ones that look most like it."""
    numbers, count = np.array(list(placed)), np.clip(_MAX_PAIRS // len(loose), 3, _PARTNERS)
    groups = [
        [i, *numbers[np.argsort(-likeness[i, numbers], kind="stable")[:count]]] for i in loose
    ]
    matches = workers.keep("Joining", _match_loosely, [select(features, g) for g in groups])
    parts = [
        (np.tile((first, other), (len(rows), 1)), rows, placed[other][rows[:, 1]])
        for (first, *others), found in zip(groups, matches, strict=True)
        for other, rows in zip(others, found, strict=True)
    ]
    views, rows, points = (np.concatenate(column) for column in zip(*parts, strict=True))
    known = ~np.isnan(points[:, 0])
    return Links(views[known], rows[known], points[known])


def _match_loosely(features: Sequence[Features]) -> tuple[Array, ...]:
    index = DescriptorIndex(features[0].descriptors)
    return tuple(index.match(other.descriptors) for other in features[1:])


def join_model(
    graph: ViewGraph, model: SparseModel, links: Links
) -> tuple[list[Camera], list[Pair]]:
    """A model's cameras in the main frame, by a similarity between points, and the matches that
    agree with it. Nothing, if too few do."""
    own, sources = points_of(graph, model), np.full_like(links.points, np.nan)
    for number, points in own.items():
        mine = links.views[:, 0] == number
        sources[mine] = points[links.rows[mine, 0]]
    rows = np.flatnonzero(~np.isnan(sources[:, 0]))
    both = np.unique(np.hstack([links.points[rows], sources[rows]]), axis=0)
    if len(both) < _MIN_POINTS:
        return [], []
    first = model.cameras[0]
    depth = np.median(np.linalg.norm(model.points - first.centre, axis=1))
    # Points are less sure in depth than across.
    tolerance = 2 * _PIXELS * graph.views[min(own)].pixel * depth / first.intrinsics.focal
    options = pycolmap.RANSACOptions(
        max_error=tolerance, min_inlier_ratio=_MIN_SHARE, random_seed=0
    )
    with quiet():
        fit: Any = pycolmap.estimate_sim3d_robust(both[:, :3], both[:, 3:], options)
    if fit is None:
        return [], []
    own_from_main = fit["tgt_from_src"]
    misfits = transformed(own_from_main.matrix(), links.points[rows]) - sources[rows]
    kept = rows[np.linalg.norm(misfits, axis=1) < tolerance]
    if not _convincing(sources[kept], sources[rows], 2 * tolerance):
        return [], []
    return carried(model.cameras, own_from_main.inverse().matrix()), links.pairs(kept)


def join_photo(
    graph: ViewGraph, number: int, links: Links, shared: Camera | None
) -> tuple[list[Camera], list[Pair]]:
    """As `join_model`, for one view by its pose. `shared` is a placed camera with the same lens."""
    view, rows = graph.views[number], np.flatnonzero(links.views[:, 0] == number)
    pixels = view.keypoints[links.rows[rows, 0]].astype(float) / view.pixel
    if len(np.unique(pixels, axis=0)) < _MIN_POINTS:
        return [], []
    lens = to_lens(replace(view, intrinsics=shared.intrinsics) if shared else view)
    search = pycolmap.AbsolutePoseEstimationOptions(estimate_focal_length=not view.focal_known)
    search.ransac.max_error, search.ransac.random_seed = _PIXELS, 0
    polish = pycolmap.AbsolutePoseRefinementOptions(refine_focal_length=not view.focal_known)
    with quiet():
        pose = pycolmap.estimate_and_refine_absolute_pose(
            pixels, links.points[rows], lens, search, polish
        )
    if pose is None or not _convincing(pixels[pose["inlier_mask"]], pixels, 2 * _PIXELS):
        return [], []
    intrinsics = from_lens(lens, view)
    if shared and abs(intrinsics.focal / shared.intrinsics.focal - 1) < _SAME_FOCAL:
        intrinsics = shared.intrinsics
    camera = Camera(view.name, intrinsics, pose["cam_from_world"].matrix())
    return [camera], links.pairs(rows[pose["inlier_mask"]])


def _convincing(agreeing: Array, everything: Array, cell: float) -> bool:
    """Places count and not matches, which one mark that recurs would supply in plenty."""
    good, found = (len(np.unique(places // cell, axis=0)) for places in (agreeing, everything))
    return good >= max(_MIN_POINTS, _MIN_SHARE * found)
