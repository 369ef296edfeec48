"""The main path from laser scans and point clouds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.clouds import prepare_cloud
from meshwright.clouds.survey import is_airborne
from meshwright.errors import InputError
from meshwright.formats.photos import find_photos, is_output, is_photo
from meshwright.formats.scans import SCAN_SUFFIXES, find_scans
from meshwright.formats.video import is_video
from meshwright.fusion.uncertainty import estimate_uncertainty
from meshwright.geometry import PointCloud
from meshwright.geometry.merging import reframed, usual_frame
from meshwright.georef.reproject import reprojected
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.methods import choose
from meshwright.pipeline.outputs import map_placement
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.scan_maps import map_scans, systems_of
from meshwright.pipeline.scan_set import ScanSet, gather, open_scans
from meshwright.pipeline.surfaces import surface_of, surface_options


def recognises(inputs: Sequence[Any]) -> bool:
    return any(isinstance(item, PointCloud) or _holds_scans(item) for item in inputs) and not any(
        isinstance(item, Path) and _holds_photos(item) for item in inputs
    )


def open_input(job: Job) -> ScanSet:
    options = surface_options(job, job.method("surface"))
    if job.settings.device == "cuda" and "device" not in options:
        raise InputError("--device cuda does not apply to scans, except with a neural --method")
    with job.stages.step("scans") as workers:
        scans = open_scans(job.inputs, workers)
    if job.settings.crs:  # Fail now, and not after the registration.
        clouds = (scan.cloud for scan in scans.values())
        systems_of(max(clouds, key=lambda cloud: bool(cloud.frame.crs)), job.settings.crs)
    return scans


def run(scans: ScanSet, job: Job) -> Outcome:
    settings, stages = job.settings, job.stages
    cloud, facts = gather(scans, job)
    survey: dict[str, Any] = {"scale": "given", "unit": cloud.frame.unit}
    if systems := systems_of(cloud, settings.crs):
        cloud, survey = map_scans(cloud, systems, job)
    with stages.step("survey") as workers:
        airborne = is_airborne(cloud, workers)
    options = {"quality": settings.quality, "voxel": settings.voxel, "from_above": airborne}
    prepared = stages.run("cloud", prepare_cloud, cloud, **options)
    scan = cloud if job.chosen and not settings.voxel else None
    cloud, mesh, notes = prepared.cloud, None, facts.pop("notes")
    if airborne and not settings.watertight and not job.chosen:
        job = replace(job, chosen=choose("delaunay"))
        notes.append("The points cover land from above, so the mesh is a TIN; see --method.")
    if settings.until != "cloud":
        mesh = surface_of(cloud, job, scan=scan)
        mesh = stages.run("uncertainty", estimate_uncertainty, mesh, cloud)

    if systems:
        cloud, mesh = reprojected(cloud, systems[1]), mesh and reprojected(mesh, systems[1])
    frame = usual_frame(cloud)
    if mesh:
        vertices = frame.to_local(mesh.frame.to_world(mesh.vertices))
        mesh = replace(mesh, vertices=vertices, frame=frame)
    facts |= {"outliers": prepared.outliers, "merged": prepared.merged, "crs": frame.crs}
    facts |= {"oriented_by": prepared.oriented_by, "airborne": airborne}
    result = Reconstruction(cloud=reframed(cloud, frame), mesh=mesh)
    report = {"layout": "scans", "scans": facts, "survey": survey, "notes": notes}
    return Outcome(result, report, map_placement(mesh))


def _holds_scans(item: Any) -> bool:
    if not isinstance(item, Path):
        return False
    if not item.is_dir():
        return item.suffix.lower() in SCAN_SUFFIXES
    # A small text file is more likely a note, or cameras whose photos are missing.
    sizes = (p.stat().st_size if p.suffix.lower() == ".txt" else np.inf for p in find_scans(item))
    return not is_output(item) and any(size > 100_000 for size in sizes)


def _holds_photos(path: Path) -> bool:
    if not path.is_dir():
        return is_photo(path) or is_video(path)
    if (path / "velodyne").is_dir():
        return False
    return len(find_photos(path, [])) > 1 or bool(find_photos(path, [], is_video))
