"""Points for posed cameras."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pycolmap
from scipy.spatial import KDTree

from meshwright.compute import Workers
from meshwright.geometry import Array, Camera, SparseModel
from meshwright.sfm.bridge import quiet, to_model, to_reconstruction
from meshwright.sfm.graph import ViewGraph
from meshwright.sfm.poses import centred
from meshwright.sfm.strays import without_strays

_MIN_DEGREES = 1.0
_LOOSE_PIXELS = 4.0
_TIGHT_PIXELS = 2.0


def with_points(graph: ViewGraph, cameras: tuple[Camera, ...], workers: Workers) -> SparseModel:
    """Triangulate every match, with the cameras held fixed."""
    local, middle = centred(cameras)
    model = workers.keep("Placing points", _place_points, [graph], [local])[0]
    return replace(model, cameras=cameras, points=model.points + middle)


def matches_explained(model: SparseModel) -> int:
    """A better judge of a model than the number of cameras, which misplaced ones raise too."""
    return len(model.track_points) - len(model.points)


def points_of(graph: ViewGraph, model: SparseModel) -> dict[int, Array]:
    """For each placed view the (N, 3) points of its keypoints, NaN where there is none."""
    number, found = {view.name: i for i, view in enumerate(graph.views)}, {}
    for camera, rows in zip(model.cameras, model.observations(), strict=True):
        keypoints = graph.views[number[camera.name]].keypoints
        nearest = KDTree(model.track_pixels[rows]).query(keypoints, distance_upper_bound=0.01)[1]
        points = np.vstack([model.points[model.track_points[rows]], np.full(3, np.nan)])
        found[number[camera.name]] = points[nearest]
    return found


def _place_points(graph: ViewGraph, cameras: Sequence[Camera]) -> SparseModel:
    with quiet():
        reconstruction = triangulated(graph, cameras)
        solve(reconstruction, iterations=3)
        drop_outliers(reconstruction)
        return without_strays(to_model(reconstruction, graph))


def triangulated(graph: ViewGraph, cameras: Sequence[Camera], slack: float = 1.0) -> Any:
    """A `pycolmap.Reconstruction`. Matches may be `slack` times further off than usual."""
    pycolmap.set_random_seed(0)
    reconstruction = to_reconstruction(graph, cameras)
    numbers = sorted(reconstruction.reg_image_ids())
    links = pycolmap.CorrespondenceGraph()
    for number in numbers:
        links.add_image(number, len(graph.views[number - 1].keypoints))
    for pair in graph.pairs:
        if links.exists_image(pair.first + 1) and links.exists_image(pair.second + 1):
            geometry = pycolmap.TwoViewGeometry(inlier_matches=pair.matches.astype(np.uint32))
            links.add_two_view_geometry(pair.first + 1, pair.second + 1, geometry)
    links.finalize()
    tolerance = _LOOSE_PIXELS * slack
    focals = [reconstruction.image(number).camera.mean_focal_length() for number in numbers]
    degrees = np.degrees(tolerance / np.median(focals))
    options = pycolmap.IncrementalTriangulatorOptions(
        create_max_angle_error=degrees,
        continue_max_angle_error=degrees,
        merge_max_reproj_error=tolerance,
        complete_max_reproj_error=tolerance,
        min_angle=_MIN_DEGREES,
        ignore_two_view_tracks=False,
        max_focal_length_ratio=np.inf,
        max_extra_param=np.inf,
        random_seed=0,
    )
    manager = pycolmap.ObservationManager(reconstruction, links)
    triangulator = pycolmap.IncrementalTriangulator(links, reconstruction, manager)
    for number in numbers:
        triangulator.triangulate_image(options, number)
    triangulator.complete_all_tracks(options)
    triangulator.merge_all_tracks(options)
    return reconstruction


def solve(reconstruction: Any, *free: str, slack: float = 1.0, iterations: int = 15) -> float:
    """Bundle-adjust in place, and return the robust cost.

    Points always move; `free` may add "poses", "distortion", "focal" and "centre".
    """
    if not reconstruction.num_points3D():
        return 0.0
    options = pycolmap.BundleAdjustmentOptions(
        refine_rig_from_world="poses" in free,
        refine_extra_params="distortion" in free,
        refine_focal_length="focal" in free,
        refine_principal_point="centre" in free,
        print_summary=False,
    )
    options.ceres.loss_function_type = pycolmap.LossFunctionType.CAUCHY
    options.ceres.loss_function_scale = slack
    solver = options.ceres.solver_options
    solver.num_threads, solver.max_num_iterations, solver.function_tolerance = 1, iterations, 1e-4
    config = pycolmap.BundleAdjustmentConfig()
    for number in sorted(reconstruction.reg_image_ids()):
        config.add_image(number)
    if "poses" in free:
        config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    summary: Any = pycolmap.create_default_bundle_adjuster(options, config, reconstruction).solve()
    return summary.ceres_summary.final_cost


def drop_outliers(reconstruction: Any, slack: float = 1.0) -> None:
    manager = pycolmap.ObservationManager(reconstruction)
    manager.filter_all_points3D(_TIGHT_PIXELS * slack, _MIN_DEGREES)
