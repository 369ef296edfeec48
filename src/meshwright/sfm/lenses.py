"""Which photos share a lens, where EXIF does not tell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from meshwright.geometry import Camera
from meshwright.sfm.bridge import quiet, to_cameras
from meshwright.sfm.graph import ViewGraph
from meshwright.sfm.structure import solve, triangulated

_TRACKS_PER_PAIR = 60
_SLACK = 4.0
_GAP = 0.05
"""The least step between the focal lengths of two lenses, as a share."""
_CLEARLY_BETTER = 0.85


def with_zooms(graph: ViewGraph, cameras: Sequence[Camera]) -> Sequence[Camera]:
    """The cameras, with the same intrinsics for each lens and zoom.

    Photos of one size without a focal length are taken to share a lens, unless they fall into
    groups by their own focal lengths that fit clearly better.
    """
    views = {view.name: view for view in graph.views}
    shared = _shared(cameras, [views[camera.name].lens for camera in cameras])
    if len(cameras) < 4 or all(views[camera.name].focal_known for camera in cameras):
        return shared
    graph = graph.thinned(_TRACKS_PER_PAIR)
    numbered = enumerate(graph.views, len(graph.views))
    apart = tuple(view if view.focal_known else replace(view, lens=n) for n, view in numbered)
    own, _ = _fitted(replace(graph, views=apart), cameras)
    lenses = np.array([views[camera.name].lens for camera in own])
    zooms = np.log([max(camera.intrinsics.focal, 1) for camera in own])
    order, groups = np.lexsort((zooms, lenses)), np.zeros(len(own), int)
    groups[order[1:]] = np.cumsum((np.diff(zooms[order]) > _GAP) | (np.diff(lenses[order]) > 0))
    if groups.max() < len(set(lenses)):
        return shared
    split, cost = _fitted(graph, _shared(own, groups.tolist()))
    return split if cost < _CLEARLY_BETTER * _fitted(graph, shared)[1] else shared


def _shared(cameras: Sequence[Camera], groups: Sequence[int]) -> list[Camera]:
    """Each group takes the intrinsics of its member with the median focal length."""
    members: dict[int, list[Camera]] = {}
    rows = list(zip(cameras, groups, strict=True))
    for camera, group in sorted(rows, key=lambda row: row[0].intrinsics.focal):
        members.setdefault(group, []).append(camera)
    return [c.with_intrinsics(members[g][len(members[g]) // 2].intrinsics) for c, g in rows]


def _fitted(graph: ViewGraph, cameras: Sequence[Camera]) -> tuple[tuple[Camera, ...], float]:
    """The cameras with their poses and focal lengths adjusted, and the cost of an observation."""
    with quiet():
        model = triangulated(graph, cameras, _SLACK)
        cost = solve(model, "poses", "focal")
    return to_cameras(model, graph), cost / max(1, model.compute_num_observations())
