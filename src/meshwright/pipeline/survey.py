"""Putting a run from photos on the map: first its cameras, then its results."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from meshwright.errors import InputError
from meshwright.geometry import Frame, Photo, SparseModel
from meshwright.geometry.crs import frame_in, title_of, units_of
from meshwright.georef.accuracy import ground_pixel
from meshwright.georef.place import Placed, georeference
from meshwright.pipeline.control import Survey
from meshwright.pipeline.job import Job
from meshwright.pipeline.result import Reconstruction
from meshwright.sfm import estimate_up


def place_cameras(
    model: SparseModel, photos: Sequence[Photo], survey: Survey, job: Job, *, given: bool
) -> Placed:
    control = survey.control
    if not control.fixes and not control.targets:
        return Placed(
            model, control.crs, {"scale": "given" if given else "arbitrary"}, survey.notes
        )
    focals = {photo.name: photo.focal for photo in photos if photo.focal}
    pitches = {p.name: p.geotag.pitch for p in photos if p.geotag and p.geotag.pitch}
    up = estimate_up(model.cameras, model.points)
    try:
        placed = job.stages.run(
            "survey", georeference, model, control, up, focals=focals, pitches=pitches
        )
    except InputError as error:
        raise InputError(f"{' and '.join(map(str, survey.files))}: {error}") from None
    if job.settings.crs and not placed.crs:
        raise InputError("--crs cannot be met: the GPS positions do not fit the photos")
    return replace(placed, notes=survey.notes + placed.notes)


def with_maps(
    result: Reconstruction, photos: Sequence[Photo], placed: Placed, survey: Survey, job: Job
) -> tuple[Reconstruction, dict[str, Any]]:
    """The result with its unit and CRS, and the report's `survey`. The maps are staged."""
    facts, crs, mesh, cloud = dict(placed.facts), placed.crs, result.mesh, result.cloud
    lenses = dict.fromkeys(camera.intrinsics for camera in result.cameras)
    facts["calibration"] = list(map(asdict, lenses))
    if not crs and facts["scale"] != "measured":
        return result, facts
    frame = frame_in(crs) if crs else Frame(unit="metre")
    mesh = mesh and replace(mesh, frame=replace(frame, origin=mesh.frame.origin))
    cloud = cloud and replace(cloud, frame=replace(frame, origin=cloud.frame.origin))
    pixel = ground_pixel(result.model) * (float(units_of(crs)[0]) if crs else 1)
    facts |= {"unit": frame.unit, "ground_pixel": float(f"{pixel:.4g}")}
    if crs:
        facts |= {"crs": crs, "crs_name": title_of(crs), "height_datum": survey.height_datum}
    if crs and cloud:
        from meshwright.pipeline.maps import write_maps  # laspy is slow to import.

        options = {
            "mesh": mesh,
            "pixel": pixel,
            "views": list(zip(photos, result.cameras, strict=True)),
        }
        facts["maps"] = write_maps(job, cloud, survey.map_crs or crs, **options)
    return replace(result, mesh=mesh, cloud=cloud), facts
