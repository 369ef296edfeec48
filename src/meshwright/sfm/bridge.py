"""Our types to and from pycolmap's. View i is its image i + 1.

pycolmap works in the detector's pixels, so that a large photo weighs no more than a small one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pycolmap

from meshwright.geometry import Array, Camera, Intrinsics, SparseModel
from meshwright.sfm.graph import Pair, View, ViewGraph


@contextmanager
def quiet() -> Iterator[None]:
    """Silence pycolmap's log."""
    level = pycolmap.logging.minloglevel
    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
    try:
        yield
    finally:
        pycolmap.logging.minloglevel = level


def to_lens(view: View) -> Any:
    old = view.intrinsics
    size = round(old.width / view.pixel), round(old.height / view.pixel)
    lens = _scaled(old, 1 / view.pixel, *size).to_colmap()
    lens.camera_id, lens.has_prior_focal_length = view.lens + 1, view.focal_known
    return lens


def from_lens(lens: Any, view: View) -> Intrinsics:
    size = view.intrinsics.width, view.intrinsics.height
    return _scaled(Intrinsics.from_colmap(lens), view.pixel, *size)


def to_keypoints(view: View) -> Array:
    return view.keypoints.astype(float) / view.pixel


def _scaled(old: Intrinsics, factor: float, width: int, height: int) -> Intrinsics:
    fx, fy, cx, cy = (factor * length for length in (old.fx, old.fy, old.cx, old.cy))
    return Intrinsics(width, height, fx, fy, cx, cy, old.model, old.distortion)


def write_database(database: Any, graph: ViewGraph, geometry: Callable[[Pair], Any]) -> None:
    """Fill an empty database. `geometry` gives a pair's `TwoViewGeometry`."""
    with pycolmap.DatabaseTransaction(database):
        for view in {view.lens: view for view in graph.views}.values():
            lens = to_lens(view)
            database.write_camera(lens, use_camera_id=True)
            rig = pycolmap.Rig(rig_id=lens.camera_id)
            rig.add_ref_sensor(lens.sensor_id)
            database.write_rig(rig, use_rig_id=True)
        for number, view in enumerate(graph.views, 1):
            image = pycolmap.Image(name=str(number), camera_id=view.lens + 1, image_id=number)
            database.write_image(image, use_image_id=True)
            frame = pycolmap.Frame(frame_id=number, rig_id=view.lens + 1)
            frame.add_data_id(image.data_id)
            database.write_frame(frame, use_frame_id=True)
            database.write_keypoints(number, to_keypoints(view).astype(np.float32))
        for pair in graph.pairs:
            database.write_matches(pair.first + 1, pair.second + 1, pair.matches.astype(np.uint32))
            database.write_two_view_geometry(pair.first + 1, pair.second + 1, geometry(pair))


def to_reconstruction(graph: ViewGraph, cameras: Sequence[Camera]) -> Any:
    """Posed images with their keypoints, and no points yet."""
    by_name = {camera.name: camera for camera in cameras}
    reconstruction = pycolmap.Reconstruction()
    lenses: dict[tuple[int, Intrinsics], int] = {}
    for number, view in enumerate(graph.views, 1):
        if camera := by_name.get(view.name):
            lens = to_lens(replace(view, intrinsics=camera.intrinsics))
            lens.camera_id = lenses.setdefault((view.lens, camera.intrinsics), len(lenses) + 1)
            if not reconstruction.exists_camera(lens.camera_id):
                reconstruction.add_camera_with_trivial_rig(lens)
            image = pycolmap.Image(str(number), to_keypoints(view), lens.camera_id, number)
            pose = pycolmap.Rigid3d(camera.cam_from_world)
            reconstruction.add_image_with_trivial_frame(image, pose)
    return reconstruction


def to_cameras(reconstruction: Any, graph: ViewGraph) -> tuple[Camera, ...]:
    """The registered cameras, in the order of the views."""
    images = (reconstruction.image(number) for number in sorted(reconstruction.reg_image_ids()))
    views = ((graph.views[image.image_id - 1], image) for image in images)
    return tuple(
        Camera(view.name, from_lens(image.camera, view), image.cam_from_world().matrix())
        for view, image in views
    )


def to_model(reconstruction: Any, graph: ViewGraph) -> SparseModel:
    numbers = sorted(reconstruction.reg_image_ids())
    points = [point for _, point in sorted(reconstruction.points3D.items())]
    rows = [
        (index, element.image_id, element.point2D_idx)
        for index, point in enumerate(points)
        for element in point.track.elements
    ]
    track_points, images, keypoints = np.array(rows, np.int32).reshape(-1, 3).T
    at = np.cumsum([0, *(len(view.keypoints) for view in graph.views)])[images - 1] + keypoints
    seen = np.concatenate([view.colours for view in graph.views])[at]
    sums = np.column_stack([np.bincount(track_points, channel) for channel in seen.T])
    return SparseModel(
        to_cameras(reconstruction, graph),
        np.array([point.xyz for point in points]).reshape(-1, 3),
        np.rint(sums / np.bincount(track_points)[:, None]).astype(np.uint8),
        track_points.copy(),
        np.searchsorted(numbers, images).astype(np.int32),
        np.concatenate([view.keypoints for view in graph.views])[at].astype(float),
    )
