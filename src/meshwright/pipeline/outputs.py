"""The files that a run leaves."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from meshwright.align.similarity import affine
from meshwright.compute import Workers
from meshwright.formats.colmap import write_colmap
from meshwright.formats.depth import write_depth_map
from meshwright.formats.glb import write_glb
from meshwright.formats.names import contained
from meshwright.formats.trajectory import write_trajectory
from meshwright.geometry import Array, DepthMap, Mesh
from meshwright.geometry.arrays import normalised
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.settings import Until
from meshwright.sfm import estimate_up

_Y_UP_FROM_Z_UP = np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)])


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


def map_placement(mesh: Mesh | None) -> Array | None:
    """The same for a mesh with a CRS: viewers cannot hold map coordinates, and take Y as up."""
    if mesh is None or not mesh.frame.crs:
        return None
    middle = mesh.frame.to_world(np.median(mesh.vertices, axis=0)).round()
    return affine(_Y_UP_FROM_Z_UP, -_Y_UP_FROM_Z_UP @ middle)


def _write_depth(folder: Path, depth_map: DepthMap) -> None:
    write_depth_map(depth_map, folder, contained(depth_map.camera.name))
