"""Cameras from photos alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Camera, Photo, SparseModel
from meshwright.sfm.adjust import adjust
from meshwright.sfm.features import Detector, Features, detect_sift, find_features
from meshwright.sfm.graph import ViewGraph, build_graph, require_two
from meshwright.sfm.join import find_links, join_model, join_photo
from meshwright.sfm.lenses import with_zooms
from meshwright.sfm.mappers import Mapper
from meshwright.sfm.models import find_models
from meshwright.sfm.pairs import find_likeness
from meshwright.sfm.parallax import only_turns
from meshwright.sfm.structure import points_of, with_points
from meshwright.sfm.turntable import Stand, find_stands, without_background
from meshwright.sfm.verdicts import find_blurred, find_copies, find_reasons

_JOIN_SLACK = 4.0
_MOVE = "Step sideways between photos, so that the subject is seen from different places"


@dataclass(frozen=True, eq=False)
class Placement:
    model: SparseModel
    left_out: dict[str, str]
    """By name, why a photo has no camera."""
    blurred: tuple[str, ...]
    """Placed photos that would only smear the surface."""
    stands: tuple[Stand, ...] = ()
    """The photos of a turntable, by where they were taken from."""


def estimate_cameras(
    photos: Sequence[Photo],
    *,
    features: Detector = detect_sift,
    mapper: Mapper | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> SparseModel:
    """The cameras of the photos that could be placed, in their order, and sparse points.

    The frame and scale are arbitrary. Without a `mapper` the incremental one runs, and then the
    global one if that left out photos that have matches.
    """
    return place_photos(photos, features=features, mapper=mapper, seed=seed, workers=workers).model


def place_photos(
    photos: Sequence[Photo],
    *,
    features: Detector = detect_sift,
    mapper: Mapper | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> Placement:
    """As `estimate_cameras`, with what was learned of the photos."""
    workers, copies = workers or Workers(), find_copies(photos)
    photos = [photo for photo in photos if photo.name not in copies]
    require_two(photos, " (the others are copies)" if copies else "")
    found = find_features(photos, features, workers)
    place = partial(_place_all, photos, copies, mapper, seed, workers)
    if stands := workers.keep("Looking for a turntable", find_stands, [photos], [found])[0]:
        with suppress(InputError):  # Then the background was all that there is.
            placement = place(without_background(photos, found, stands, workers))
            if turning := tuple(s for s in stands if s.turns(placement.model.cameras)):
                return replace(placement, stands=turning)
    return place(found)


def _place_all(
    photos: Sequence[Photo],
    copies: dict[str, str],
    mapper: Mapper | None,
    seed: int,
    workers: Workers,
    features: Sequence[Features],
) -> Placement:
    graph = build_graph(photos, None, features, workers)
    if only_turns(graph):
        raise InputError(f"the camera only turned (a pure rotation), which shows no depth. {_MOVE}")
    graph, models = find_models(graph, mapper, seed, workers)
    if not models:
        raise InputError(f"the photos match, but show too little depth to be placed. {_MOVE}")
    model, *others = models
    while len(model.cameras) < len(photos):
        graph, cameras = _join(graph, model, others, features, workers)
        if len(cameras) <= len(model.cameras):
            break
        model = with_points(graph, cameras, workers)
    placed = {camera.name for camera in model.cameras}
    return Placement(
        model, copies | find_reasons(graph, placed, others), find_blurred(graph, model)
    )


def _join(
    graph: ViewGraph,
    model: SparseModel,
    others: Sequence[SparseModel],
    features: Sequence[Features],
    workers: Workers,
) -> tuple[ViewGraph, tuple[Camera, ...]]:
    """The graph with new matches, and the model's cameras with all that can be added to them."""
    placed, cameras = points_of(graph, model), {camera.name: camera for camera in model.cameras}
    lenses = {graph.views[i].lens: cameras[graph.views[i].name] for i in placed}
    loose = [i for i in range(len(graph.views)) if i not in placed]
    links = find_links(loose, placed, features, find_likeness(features, workers), workers)
    groups = [join_model(graph, other, links) for other in others]
    grouped = {camera.name for found, _ in groups for camera in found}
    alone = [i for i in loose if graph.views[i].name not in grouped]
    joins = groups + [join_photo(graph, i, links, lenses.get(graph.views[i].lens)) for i in alone]
    added = {camera.name: camera for found, _ in joins for camera in found}
    if not added.keys() - cameras.keys():
        return graph, model.cameras
    graph = graph.with_pairs([pair for _, pairs in joins for pair in pairs])
    return graph, workers.keep("Joining", _settle, [graph], [[*(added | cameras).values()]])[0]


def _settle(graph: ViewGraph, cameras: Sequence[Camera]) -> tuple[Camera, ...]:
    return adjust(graph, with_zooms(graph, adjust(graph, cameras, _JOIN_SLACK)))
