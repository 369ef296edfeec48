"""The main path from laser scans and point clouds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.align.similarity import affine
from meshwright.clouds import prepare_cloud
from meshwright.clouds.survey import is_airborne
from meshwright.errors import InputError
from meshwright.formats.photos import find_photos, is_output, is_photo
from meshwright.formats.scans import SCAN_SUFFIXES, find_scans
from meshwright.formats.video import is_video
from meshwright.fusion.uncertainty import estimate_uncertainty
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.merging import reframed, usual_frame
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.methods import choose
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.scan_set import ScanSet, gather, open_scans
from meshwright.pipeline.surfaces import surface_of, surface_options

_Y_UP_FROM_Z_UP = np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)])


def recognises(inputs: Sequence[Any]) -> bool:
    return any(isinstance(item, PointCloud) or _holds_scans(item) for item in inputs) and not any(
        isinstance(item, Path) and _holds_photos(item) for item in inputs
    )


def open_input(job: Job) -> ScanSet:
    if job.settings.device == "cuda":
        raise InputError("--device cuda does not apply to scans")
    surface_options(job, job.method("surface"))
    with job.stages.step("scans") as workers:
        return open_scans(job.inputs, workers)


def run(scans: ScanSet, job: Job) -> Outcome:
    settings, stages = job.settings, job.stages
    cloud, facts = gather(scans, job)
    with stages.step("survey") as workers:
        airborne = is_airborne(cloud, workers)
    options = {"quality": settings.quality, "voxel": settings.voxel, "from_above": airborne}
    prepared = stages.run("cloud", prepare_cloud, cloud, **options)
    cloud, mesh, notes = prepared.cloud, None, facts.pop("notes")
    if airborne and not settings.watertight and not job.chosen:
        job = replace(job, chosen=choose("delaunay"))
        notes.append("The points cover land from above, so the mesh is a TIN; see --method.")
    if settings.until != "cloud":
        mesh = surface_of(cloud, job)
        mesh = stages.run("uncertainty", estimate_uncertainty, mesh, cloud)

    frame = usual_frame(cloud)
    if mesh:
        vertices = frame.to_local(mesh.frame.to_world(mesh.vertices))
        mesh = replace(mesh, vertices=vertices, frame=frame)
    facts |= {"outliers": prepared.outliers, "merged": prepared.merged, "crs": frame.crs}
    facts |= {"oriented_by": prepared.oriented_by, "airborne": airborne}
    result = Reconstruction(cloud=reframed(cloud, frame), mesh=mesh)
    return Outcome(result, {"layout": "scans", "scans": facts, "notes": notes}, _placement(mesh))


def _placement(mesh: Mesh | None) -> Array | None:
    """Viewers cannot hold map coordinates, and take Y as up."""
    if mesh is None or not mesh.frame.crs:
        return None
    middle = mesh.frame.to_world(np.median(mesh.vertices, axis=0)).round()
    return affine(_Y_UP_FROM_Z_UP, -_Y_UP_FROM_Z_UP @ middle)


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
