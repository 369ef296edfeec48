"""Bundle adjustment that frees only the intrinsics that the photos determine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pycolmap

from meshwright.geometry import Camera
from meshwright.sfm.bridge import quiet, to_cameras
from meshwright.sfm.graph import ViewGraph
from meshwright.sfm.structure import drop_outliers, solve, triangulated

_TRACKS_PER_PAIR = 250
_MIN_OBSERVATIONS = 10
_VIEWS_FOR_CENTRE = 8
_MAX_CENTRE_SHIFT = 0.03
_FOCAL_DRIFT = 0.08
_CLEARLY_WORSE = 1.1


def adjust(graph: ViewGraph, cameras: Sequence[Camera], slack: float = 1.0) -> tuple[Camera, ...]:
    """Better poses and intrinsics. Matches may start `slack` times further off than usual.

    Cameras that too few points support are left out.
    """
    if len(cameras) < 2:
        return ()
    graph = graph.thinned(_TRACKS_PER_PAIR)
    with quiet():
        usual = triangulated(graph, cameras, slack)
        solve(usual, "poses", "distortion", "focal", slack=slack)
        drop_outliers(usual, slack)
        cost = solve(usual, "poses", "distortion", "focal")
        best = _with_known_focal(usual, graph, cost) or _with_free_centre(usual) or usual
    seen = {graph.views[n - 1].name: image.num_points3D for n, image in best.images.items()}
    return tuple(
        camera for camera in to_cameras(best, graph) if seen[camera.name] >= _MIN_OBSERVATIONS
    )


def _with_known_focal(usual: Any, graph: ViewGraph, cost: float) -> Any:
    """Where the focal length drifted far from a known one that fits about as well, go back.

    Photos that all look one way, as from a drone, trade it freely against depth.
    """
    held, drifted = pycolmap.Reconstruction(usual), False
    for number, image in held.images.items():
        view, lens = graph.views[number - 1], image.camera
        ratio = view.intrinsics.focal / view.pixel / lens.mean_focal_length()
        if view.focal_known and abs(ratio - 1) > _FOCAL_DRIFT:
            params, drifted = lens.params.copy(), True
            params[lens.focal_length_idxs()] *= ratio
            lens.params = params
    if drifted and solve(held, "poses", "distortion") < _CLEARLY_WORSE * cost:
        return held
    return None


def _with_free_centre(usual: Any) -> Any:
    """Fit the principal point, unless it wanders further than a real one lies from the middle."""
    if usual.num_reg_images() < _VIEWS_FOR_CENTRE:
        return None
    free = pycolmap.Reconstruction(usual)
    solve(free, "poses", "distortion", "focal", "centre")
    for number, lens in free.cameras.items():
        shift = (lens.params - usual.camera(number).params)[lens.principal_point_idxs()]
        if np.linalg.norm(shift) > _MAX_CENTRE_SHIFT * max(lens.width, lens.height):
            return None
    return free
