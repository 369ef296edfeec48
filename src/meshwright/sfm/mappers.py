"""First poses from matches, by COLMAP's two mappers.

Both see only a sample of the tracks, on one thread, which makes them quick and repeatable.
`adjust` then brings in more.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pycolmap

from meshwright.geometry import Camera
from meshwright.sfm.bridge import quiet, to_cameras, to_keypoints, to_lens, write_database
from meshwright.sfm.graph import Pair, ViewGraph

Mapper = Callable[[ViewGraph, int], Sequence[Camera]]
"""From matches and a seed to the cameras of the views that it could place, named like them."""


def map_global(graph: ViewGraph, seed: int = 0) -> tuple[Camera, ...]:
    """Average the rotations, then solve for all positions at once (Pan et al. 2024)."""
    graph = graph.strong().thinned(80)
    cameras = _solve_globally(graph, seed)
    if len(cameras) == graph.largest_group() or all(view.focal_known for view in graph.views):
        return cameras
    # Pairs tell little about the focal length, on an orbit least of all, and a wrong one costs
    # views. The views that were placed tell it well.
    placed = {camera.name: camera.intrinsics for camera in cameras}
    found = {view.lens: placed[view.name] for view in graph.views if view.name in placed}
    views = tuple(
        replace(view, intrinsics=found[view.lens], focal_known=True) if view.lens in found else view
        for view in graph.views
    )
    return max(_solve_globally(replace(graph, views=views), seed), cameras, key=len)


def _solve_globally(graph: ViewGraph, seed: int) -> tuple[Camera, ...]:
    options = pycolmap.GlobalPipelineOptions(num_threads=1, random_seed=seed, min_model_size=2)
    options.multiple_models = False
    options.mapper.skip_retriangulation = True
    if len(graph.views) < 4:
        options.mapper.track_min_num_views_per_track = 2
        options.mapper.global_positioning.min_num_view_per_track = 2
        options.mapper.bundle_adjustment.min_track_length = 2
    options.mapper.ba_num_iterations = 2
    options.mapper.bundle_adjustment.ceres.loss_function_scale = 1.0
    options.mapper.bundle_adjustment.ceres.solver_options.max_num_iterations = 30
    options.mapper.bundle_adjustment.ceres.solver_options.function_tolerance = 1e-4
    with _workspace(graph, seed) as (database, folder):
        if not all(view.focal_known for view in graph.views):
            calibration = pycolmap.ViewGraphCalibrationOptions(random_seed=seed)
            calibration.relpose_min_num_inliers = 15
            pycolmap.calibrate_view_graph(database, calibration)
        return _largest(pycolmap.global_mapping(database, folder, folder, options), graph)


def map_incremental(graph: ViewGraph, seed: int = 0) -> tuple[Camera, ...]:
    """Register, triangulate and adjust view by view (Schönberger and Frahm 2016)."""
    options = pycolmap.IncrementalPipelineOptions(num_threads=1, random_seed=seed)
    options.extract_colors = False
    options.min_model_size = 2
    options.ba_global_frames_ratio = options.ba_global_points_ratio = 1.4
    options.ba_global_function_tolerance = options.ba_local_function_tolerance = 1e-4
    options.ba_global_max_refinements, options.ba_local_max_refinements = 2, 1
    options.triangulation.ignore_two_view_tracks = False
    with _workspace(graph.thinned(150), seed) as (database, folder):
        return _largest(pycolmap.incremental_mapping(database, folder, folder, options), graph)


@contextmanager
def _workspace(graph: ViewGraph, seed: int) -> Iterator[tuple[Path, Path]]:
    """A database of the graph, and a folder to write in."""
    options = pycolmap.TwoViewGeometryOptions(detect_watermark=False)
    options.ransac.random_seed = seed
    options.ransac.max_error = 2
    # The matches are verified already, so a model that needs many trials is the wrong one.
    options.ransac.min_num_trials, options.ransac.max_num_trials = 20, 100

    def geometry(pair: Pair) -> Any:
        first, second = graph.views[pair.first], graph.views[pair.second]
        views = to_lens(first), to_keypoints(first), to_lens(second), to_keypoints(second)
        return pycolmap.estimate_two_view_geometry(*views, pair.matches.astype(np.uint32), options)

    with quiet(), TemporaryDirectory(prefix="meshwright-", ignore_cleanup_errors=True) as folder:
        pycolmap.set_random_seed(seed)
        path = Path(folder) / "matches.db"
        with pycolmap.Database.open(path) as database:
            write_database(database, graph, geometry)
        yield path, Path(folder)


def _largest(reconstructions: dict[int, Any], graph: ViewGraph) -> tuple[Camera, ...]:
    return max((to_cameras(r, graph) for r in reconstructions.values()), key=len, default=())
