"""What to say of each photo: why it was not placed, or that it is too blurred for the surface."""

from collections.abc import Collection, Sequence

import numpy as np

from meshwright.geometry import Photo, SparseModel
from meshwright.geometry.view import in_view
from meshwright.sfm.graph import ViewGraph

_FEW_KEYPOINTS = 50
_BLURRED = 0.25
"""The share of its partners' sharpness below which a photo counts as blurred."""
_PARTNERS = 6
_COVERED = 0.9


def find_copies(photos: Sequence[Photo]) -> dict[str, str]:
    """Why each repeat of a file is left out. The one with the shortest name stays."""
    originals: dict[str, str] = {}
    for photo in sorted(photos, key=lambda photo: len(photo.name)):
        originals.setdefault(photo.digest, photo.name)
    return {
        p.name: f"is a copy of {originals[p.digest]}"
        for p in photos
        if originals[p.digest] != p.name
    }


def find_reasons(
    graph: ViewGraph, placed: Collection[str], apart: Sequence[SparseModel]
) -> dict[str, str]:
    """Why each other view is not placed. `apart` are the models that could not be joined."""
    groups = {camera.name: model.cameras for model in apart for camera in model.cameras}
    names = [view.name for view in graph.views]
    linked = {
        names[a]
        for pair in graph.pairs
        for a, b in ((pair.first, pair.second), (pair.second, pair.first))
        if names[b] in placed
    }
    usual = np.median([view.sharpness for view in graph.views if view.name in placed])
    reasons = {}
    for view in (view for view in graph.views if view.name not in placed):
        if group := groups.get(view.name):
            reasons[view.name] = (
                f"is in a separate group of {len(group)} photos, from {group[0].name}, that shares "
                "too little with the model"
            )
        elif view.sharpness < _BLURRED * usual and len(view.keypoints):
            reasons[view.name] = "is too blurred to be matched"
        elif len(view.keypoints) < _FEW_KEYPOINTS:
            reasons[view.name] = "shows too little detail: it is blank, dark or masked out"
        elif view.name in linked:
            reasons[view.name] = "matches other photos, but no camera position fits those matches"
        else:
            reasons[view.name] = "shares too little with the others"
    return reasons


def find_blurred(graph: ViewGraph, model: SparseModel) -> tuple[str, ...]:
    """Placed photos that are far less sharp than their partners, which can stand in for them."""
    sharpness_of = {view.name: view.sharpness for view in graph.views}
    sharpness = np.array([sharpness_of[camera.name] for camera in model.cameras])
    observations, blurred = model.observations(), []
    for number in np.flatnonzero(sharpness < _BLURRED * sharpness.max()):
        points = model.track_points[observations[number]]
        seeing = model.track_cameras[np.isin(model.track_points, points)]
        others, shared = np.unique(seeing[seeing != number], return_counts=True)
        partners = others[np.argsort(-shared, kind="stable")[:_PARTNERS]]
        sharp = partners[_BLURRED * sharpness[partners] > sharpness[number]]
        cameras = (model.cameras[i] for i in sharp)
        views = sum(in_view(camera, *camera.project(model.points[points])) for camera in cameras)
        if len(sharp) > len(partners) / 2 and np.mean(views >= 2) > _COVERED:
            blurred.append(model.cameras[number].name)
    return tuple(blurred)
