"""The main path from a depth sequence."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.compute import Lazy, Workers, fingerprint, select
from meshwright.errors import InputError
from meshwright.formats.sequences import Recording, is_sequence, open_recording
from meshwright.fusion import fuse_tsdf
from meshwright.fusion.growing import GrowingVolume, cell_for, fuse_frames
from meshwright.fusion.points import surface_points
from meshwright.fusion.uncertainty import estimate_uncertainty
from meshwright.geometry import Box, DepthMap, Mesh, SparseModel
from meshwright.geometry.recording import DepthFrame
from meshwright.geometry.sensor import halvings
from meshwright.geometry.volume import Volume
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.outputs import upright_placement
from meshwright.pipeline.result import Reconstruction
from meshwright.surface import decimate, remove_floaters
from meshwright.surface.extract import raw_surface
from meshwright.texture import paint
from meshwright.tracking import Tracker
from meshwright.tracking.keyframes import spaced
from meshwright.tracking.scale import check_scale

FLOATERS = 5e-5
"""Parts smaller than this share of the largest are dropped."""
FAR = 6.0
"""Metres. Few depth cameras usually measure more."""


@dataclass(frozen=True)
class Opened:
    recording: Recording
    depth: float
    """The median."""


def recognises(inputs: Sequence[Any]) -> bool:
    return len(inputs) == 1 and isinstance(inputs[0], Path) and is_sequence(inputs[0])


def open_input(job: Job) -> Opened:
    path, settings = job.inputs[0], job.settings
    if settings.cameras == "refine":
        raise InputError(
            "--cameras refine does not apply to depth sequences; choose given or estimate"
        )
    with job.stages.step("frames") as workers:
        recording = open_recording(
            path,
            intrinsics=settings.intrinsics,
            depth_scale=settings.depth_scale,
            poses=settings.cameras != "estimate",
            workers=workers,
        )
        if settings.cameras == "given" and recording.frames[0].cam_from_world is None:
            raise InputError(f"{path}: has no poses; leave out --cameras given to track the camera")
        try:
            depth = check_scale(recording.frames, recording.depth_scale)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    if settings.voxel and settings.voxel < (pixel := depth / recording.frames[0].lens.focal) / 4:
        raise InputError(
            f"--voxel {settings.voxel:g} is far too small: a pixel is {pixel:.3g} wide"
        )
    return Opened(recording, depth)


def run(opened: Opened, job: Job) -> Outcome:
    frames, tracking = opened.recording.frames, None
    if frames[0].cam_from_world is None:
        poses, *tracking = job.stages.run("tracking", track, frames, opened.depth)
        frames = [
            replace(f, cam_from_world=p)
            for f, p in zip(frames, poses, strict=True)
            if p is not None
        ]
    settings = job.settings
    voxel = settings.voxel or cell_for(opened.depth, frames[0].lens.focal, settings.quality)
    result = _run_stages(frames, voxel, opened.depth, job)
    facts = _facts(opened, frames, tracking) | {"settings": asdict(replace(settings, voxel=voxel))}
    return Outcome(result, facts, upright_placement(result) if tracking else None)


def _run_stages(
    frames: Sequence[DepthFrame], voxel: float, depth: float, job: Job
) -> Reconstruction:
    settings, stages, box = job.settings, job.stages, job.settings.region()
    path = (
        np.array([f.camera.world_from_cam for f in frames]),
        np.array([f.time for f in frames], float),
    )
    result = Reconstruction(
        SparseModel(tuple(f.photo_camera for f in frames)), _lazy(frames), trajectory=path
    )
    if settings.until in ("cameras", "depth"):
        return result
    fuse, depths = job.method("fusion"), _lazy(_fitted(frames, depth, voxel))
    volume = stages.defer(
        "fusion", fuse_frames if fuse is fuse_tsdf else fuse, depths, voxel=voxel, box=box
    )
    volume = replace(volume, make=cache(volume.make))
    result = replace(result, cloud=stages.run("cloud", surface_points, volume, box=box))
    if settings.until == "cloud":
        return result
    mesh = stages.run("surface", mesh_of, volume, settings.faces, box, settings.until is None)
    del volume
    if depth <= FAR:
        mesh = replace(mesh, frame=replace(mesh.frame, unit="m"))
    keyframes = spaced(path[0], depth)
    # Frames from one place share their errors, so only those that are apart count as evidence.
    mesh = stages.run("uncertainty", estimate_uncertainty, mesh, select(depths, keyframes))
    if settings.until is None:
        chosen = [frames[index] for index in keyframes]
        photos, cameras = [f.photo for f in chosen], [f.photo_camera for f in chosen]
        mesh = stages.run(
            "texture",
            paint,
            mesh,
            photos,
            cameras,
            size=settings.texture_size,
            quality=settings.quality,
        )
    return replace(result, mesh=mesh)


def _fitted(frames: Sequence[DepthFrame], depth: float, cell: float) -> list[DepthFrame]:
    return [frame.halved(halvings(frame.lens, depth, cell)) for frame in frames]


def _lazy(frames: Sequence[DepthFrame]) -> Lazy[DepthMap]:
    return Lazy(tuple(frame.depth_map for frame in frames), tuple(map(fingerprint, frames)))


def mesh_of(
    volume: Volume, faces: int | None, box: Box | None, light: bool, *, workers: Workers
) -> Mesh:
    """Holes stay open, as a sensor's are mostly real. Only a `light` mesh is decimated unasked."""
    mesh = remove_floaters(raw_surface(volume, box, workers), FLOATERS)
    return replace(
        decimate(mesh, faces=faces, workers=workers) if light or faces else mesh, attributes={}
    )


def track(frames: Sequence[DepthFrame], depth: float, *, workers: Workers) -> tuple[Any, int, int]:
    """Each frame's `cam_from_world` or None, then the numbers of loops closed and of recoveries."""
    if len({frame.lens for frame in frames}) > 1:
        raise InputError("the frames differ in size or intrinsics, so they cannot be tracked")
    cell = cell_for(depth, frames[0].lens.focal)
    tracker, smaller = Tracker(GrowingVolume(cell)), _fitted(frames, depth, cell)
    for depth_map in workers.map("Tracking", DepthFrame.depth_map, smaller):
        tracker.add(depth_map)
    poses = tuple(None if pose is None else np.linalg.inv(pose)[:3] for pose in tracker.poses())
    if all(pose is None for pose in poses):
        raise InputError("no frame has enough depths to track the camera")
    return poses, tracker.loops, tracker.recoveries


def _facts(
    opened: Opened, frames: Sequence[DepthFrame], tracking: list[int] | None
) -> dict[str, Any]:
    recording, used = opened.recording, {frame.photo.name for frame in frames}
    lost = [frame.photo.name for frame in recording.frames if frame.photo.name not in used]
    left_out, notes = (
        recording.left_out | dict.fromkeys(lost, "could not be tracked"),
        [*recording.notes],
    )
    if opened.depth > FAR:
        notes.append(
            f"The median depth is {opened.depth:.3g}. If that is not so, correct --depth-scale."
        )
    return {
        "layout": recording.layout,
        "frames": {"used": len(frames), "lost": len(lost), "left_out": left_out},
        "sensor": {
            "depth_scale": recording.depth_scale,
            "median_depth": opened.depth,
            "intrinsics": asdict(frames[0].lens),
        },
        "tracking": tracking and {"loops": tracking[0], "recoveries": tracking[1]},
        "notes": notes,
    }
