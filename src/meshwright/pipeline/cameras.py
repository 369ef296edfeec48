"""Where a run's cameras come from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from meshwright.compute import select
from meshwright.errors import InputError
from meshwright.formats.layouts import Capture
from meshwright.geometry import Photo, SparseModel
from meshwright.pipeline.job import Job
from meshwright.pipeline.settings import CameraSource, Settings
from meshwright.sfm import Placement, find_silhouettes, place_photos, refine_cameras, triangulate


def camera_source(capture: Capture, asked: CameraSource | None) -> CameraSource:
    if capture.model is None and asked in ("given", "refine"):
        raise InputError(
            f"--cameras {asked} needs cameras in the input, such as sparse/0 beside images/, "
            "and there are none. Leave the option out to estimate them."
        )
    if capture.model is None:
        return "estimate"
    return asked or ("refine" if capture.rough_focal else "given")


def find_cameras(capture: Capture, settings: Settings, job: Job) -> tuple[Capture, SparseModel]:
    """Cameras with sparse points, which stereo needs to start from.

    The capture comes back with what was learned of it: masks, notes and photos left out.
    """
    if settings.masks and (bare := [p.name for p in capture.photos if not p.read_mask]):
        note = f"{len(bare)} photos have no mask and are used whole; the first is {bare[0]}."
        capture = replace(capture, notes=[*capture.notes, note])
    photos, model, features = capture.photos, capture.model, job.method("features")
    if model is None:
        mapper = job.method("mapper") if "mapper" in job.chosen else None
        options = {"features": features, "mapper": mapper, "seed": settings.seed}
        placement = job.stages.run("cameras", place_photos, photos, **options)
        return _as_placed(capture, placement, job), placement.model
    if settings.cameras == "refine":
        model = job.stages.run("cameras", refine_cameras, photos, model, features=features)
    elif not len(model.points):
        model = job.stages.run("cameras", triangulate, photos, model, features=features)
    return capture, model


def _as_placed(capture: Capture, placement: Placement, job: Job) -> Capture:
    """Only the placed photos, with masks on a turntable's background and on blurred shots."""
    model, stands, notes = placement.model, placement.stands, list(capture.notes)
    photos = {photo.name: photo for photo in photos_of(model, capture.photos)}
    turning = [photos[name] for stand in stands for name in stand.names if name in photos]
    if turning:
        notes.append(f"{len(turning)} photos show a turntable; its still background is left out.")
    if turning and job.settings.until != "cameras":
        masks = job.stages.run("masks", find_silhouettes, turning, model, stands)
        photos |= {p.name: p.with_mask(select(masks, [i])) for i, p in enumerate(turning)}
    for name in placement.blurred:
        photos[name] = photos[name].with_mask([np.zeros((1, 1), bool)])
    if placement.blurred:
        notes.append(f"Placed, but too blurred for the surface: {', '.join(placement.blurred)}.")
    left_out = capture.left_out | placement.left_out
    return replace(capture, photos=list(photos.values()), left_out=left_out, notes=notes)


def photos_of(model: SparseModel, photos: Sequence[Photo]) -> list[Photo]:
    """The photo of each camera."""
    by_name = {photo.name: photo for photo in photos}
    return [by_name[camera.name] for camera in model.cameras]
