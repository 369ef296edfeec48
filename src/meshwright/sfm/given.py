"""The two jobs with given cameras: finding points for them, and making them better."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Camera, Intrinsics, Photo, SparseModel
from meshwright.sfm.adjust import adjust
from meshwright.sfm.features import Detector, detect_sift, find_features
from meshwright.sfm.graph import ViewGraph, build_graph, require_two
from meshwright.sfm.poses import centred, moved_onto
from meshwright.sfm.structure import matches_explained, with_points

_GIVEN_SLACK = 8.0
_SAME_LENS_PIXELS = 0.05
_MIN_EXPLAINED = 0.02
_DISAGREE = (
    "the given cameras explain hardly any of what their photos share: their axes, order or focal "
    "length may be wrong. Mend them, or ignore them with --cameras estimate"
)


def triangulate(
    photos: Sequence[Photo],
    model: SparseModel,
    *,
    features: Detector = detect_sift,
    workers: Workers | None = None,
) -> SparseModel:
    """The model's cameras, untouched, with new points from their photos."""
    workers = workers or Workers()
    graph = _graph_of(photos, model, features, workers)
    result = with_points(graph, model.cameras, workers)
    if matches_explained(result) < _MIN_EXPLAINED * sum(len(p.matches) for p in graph.pairs):
        raise InputError(_DISAGREE)
    return result


def refine_cameras(
    photos: Sequence[Photo],
    model: SparseModel,
    *,
    features: Detector = detect_sift,
    workers: Workers | None = None,
) -> SparseModel:
    """The model's cameras adjusted to their photos, in the same frame and scale, with new points.

    A camera whose photo has too few matches stays as it was given.
    """
    workers = workers or Workers()
    model = SparseModel(tuple(_sharing_lenses(model.cameras)))
    graph = _graph_of(photos, model, features, workers)
    cameras = workers.keep("Refining cameras", _refine, [graph], [model.cameras])[0]
    return with_points(graph, cameras, workers)


def _sharing_lenses(cameras: Sequence[Camera]) -> Iterator[Camera]:
    """Intrinsics that differ only by a file's rounding are one lens, and are refined as one."""
    lenses: list[Intrinsics] = []
    for camera in cameras:
        lens = next(filter(partial(_alike, camera.intrinsics), lenses), None)
        if lens is None:
            lenses.append(lens := camera.intrinsics)
        yield camera.with_intrinsics(lens)


def _alike(a: Intrinsics, b: Intrinsics) -> bool:
    offset = max(abs(a.fx - b.fx), abs(a.fy - b.fy), abs(a.cx - b.cx), abs(a.cy - b.cy))
    return offset < _SAME_LENS_PIXELS and replace(a, fx=b.fx, fy=b.fy, cx=b.cx, cy=b.cy) == b


def _refine(graph: ViewGraph, given: tuple[Camera, ...]) -> tuple[Camera, ...]:
    moved = adjust(graph, adjust(graph, centred(given)[0], _GIVEN_SLACK))
    if len(moved) < 2:
        raise InputError(_DISAGREE)
    by_name = {camera.name: camera for camera in given}
    by_name |= {c.name: c for c in moved_onto(moved, [by_name[c.name] for c in moved])}
    return tuple(by_name.values())


def _graph_of(
    photos: Sequence[Photo], model: SparseModel, features: Detector, workers: Workers
) -> ViewGraph:
    by_name = {photo.name: photo for photo in photos}
    for camera in model.cameras:
        photo, lens = by_name.get(camera.name), camera.intrinsics
        if photo is None or (photo.width, photo.height) != (lens.width, lens.height):
            raise InputError(f"{camera.name}: no photo of this name is {lens.width}x{lens.height}")
    photos = [by_name[camera.name] for camera in model.cameras]
    require_two(photos)
    lenses = [camera.intrinsics for camera in model.cameras]
    return build_graph(photos, lenses, find_features(photos, features, workers), workers)
