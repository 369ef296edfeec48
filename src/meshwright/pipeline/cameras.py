"""Where a run's cameras come from."""

from collections.abc import Sequence

from meshwright.errors import InputError
from meshwright.formats.layouts import Capture
from meshwright.geometry import Photo, SparseModel
from meshwright.pipeline.job import Job
from meshwright.pipeline.settings import CameraSource, Settings
from meshwright.sfm import estimate_cameras, refine_cameras, triangulate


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
    photos, model, features = capture.photos, capture.model, job.method("features")
    if model is None:
        mapper = job.method("mapper") if "mapper" in job.chosen else None
        options = {"features": features, "mapper": mapper, "seed": settings.seed}
        model = job.stages.run("cameras", estimate_cameras, photos, **options)
    elif settings.cameras == "refine":
        model = job.stages.run("cameras", refine_cameras, photos, model, features=features)
    elif not len(model.points):
        model = job.stages.run("cameras", triangulate, photos, model, features=features)
    return capture, model


def photos_of(model: SparseModel, photos: Sequence[Photo]) -> list[Photo]:
    """The photo of each camera."""
    by_name = {photo.name: photo for photo in photos}
    return [by_name[camera.name] for camera in model.cameras]
