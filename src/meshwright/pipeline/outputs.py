"""The files that a run leaves."""

from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from meshwright.align.similarity import affine
from meshwright.compute import Workers
from meshwright.formats.colmap import write_colmap
from meshwright.formats.depth import write_depth_map
from meshwright.formats.glb import write_glb
from meshwright.formats.trajectory import write_trajectory
from meshwright.geometry import Array, DepthMap
from meshwright.geometry.arrays import normalised
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.settings import Until
from meshwright.sfm import estimate_up


def write_outputs(
    result: Reconstruction,
    until: Until | None,
    glb_from_world: Array | None,
    folder: Path,
    workers: Workers,
) -> None:
    if until == "depth":
        workers.run("Writing depth maps", partial(_write_depth, folder / "depth"), result.depths)
    jobs = []
    if result.cameras:
        jobs.append(partial(write_colmap, result.model, folder / "sparse" / "0"))
    if result.trajectory:
        jobs.append(partial(write_trajectory, *result.trajectory, folder / "trajectory.txt"))
    if result.mesh:
        jobs.append(partial(write_glb, result.mesh, folder / "mesh.glb", glb_from_world))
        jobs.append(partial(replace(result.mesh, texture=None).save, folder / "mesh.ply"))
    if result.cloud:
        jobs.append(partial(result.cloud.save, folder / "cloud.ply"))
    workers.run("Writing", lambda job: job(), jobs)


def upright_placement(result: Reconstruction) -> Array | None:
    """The rigid `glb_from_world` that centres the mesh, Y up, facing +Z as the cameras saw it."""
    if result.mesh is None:
        return None
    up = estimate_up(result.cameras, result.model.points)
    backs = np.cross([camera.rotation[0] for camera in result.cameras], up)
    mean, first = backs.mean(axis=0), backs[np.argmax(np.linalg.norm(backs, axis=1) > 0.5)]
    back = mean if np.linalg.norm(mean) > 0.2 else first  # A full circle has no mean.
    rotation = np.stack([normalised(np.cross(up, back)), up, normalised(back)])
    turned = result.mesh.frame.to_world(result.mesh.vertices) @ rotation.T
    return affine(rotation, -np.median(turned, axis=0))


def _write_depth(folder: Path, depth_map: DepthMap) -> None:
    """Named after the photo, in such a way that no name leads out of the folder."""
    parts = PureWindowsPath(depth_map.camera.name).parts  # It splits at both kinds of slash.
    safe = ("__" if part == ".." else part.strip("\\").replace(":", "_") for part in parts)
    write_depth_map(depth_map, folder, "/".join(filter(None, safe)))
