"""Paints a mesh that was edited or scanned elsewhere, from a project's photos."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from meshwright.compute import Progress, Workers
from meshwright.errors import InputError
from meshwright.formats.files import known_suffix, load, save
from meshwright.formats.glb import placement_of
from meshwright.formats.layouts import open_capture
from meshwright.formats.shapes import positions
from meshwright.geometry import Array, Frame, Mesh, Photo, PointCloud, SparseModel
from meshwright.geometry.arrays import transformed
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.tree import Tree
from meshwright.geometry.welding import welded
from meshwright.pipeline.convert import refuse_same
from meshwright.pipeline.project import Project
from meshwright.pipeline.settings import Quality
from meshwright.pipeline.stages import one_thread_each
from meshwright.render.orbit import some
from meshwright.report.stance import sparse_cloud
from meshwright.texture import paint
from meshwright.tracking.keyframes import spaced

TEXTURED = (".glb", ".obj", ".usdz")
ASTRAY = 0.1
"""A mesh is in another frame if it is further from the project's surface than this of its size."""
_Y_UP_FROM_Z_UP = np.array([(1.0, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)])


def texture_mesh(
    mesh: Mesh | str | PathLike[str],
    project: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    photos: str | PathLike[str] | None = None,
    texture_size: int | None = None,
    quality: Quality = "default",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Mesh:
    """The mesh with a texture from the project's photos, in the frame that it came in.

    Args:
        mesh: in the project's frame or in that of its mesh.glb, with Y or Z up.
        project: a run's folder, or a folder of photos with cameras.
        out: a GLB, OBJ or USDZ file to write, or a folder for `textured.glb`.
        photos: where the run's input is now, if it has been moved.
    """
    name, placement, target = "the mesh", None, None if out is None else target_of(Path(out))
    if not isinstance(mesh, Mesh):
        path = Path(mesh)
        refuse_same(path, target or path.parent)
        name, shape, placement = str(path), load(path), placement_of(path)
        if not isinstance(shape, Mesh):
            raise InputError(f"{path}: has no faces; `meshwright reconstruct` makes a mesh of it")
        mesh = shape
    moved = None if photos is None else Path(photos)
    workers, run = Workers(threads, progress), Project.at(Path(project))
    model, pictures = _cameras_and_photos(Path(project), run, moved, workers)
    known = run and run.shape("mesh.ply", "cloud.ply")
    known = known or (sparse_cloud(model) if len(model.points) else None)
    world = mesh.frame.to_world(mesh.vertices)
    if known:
        world = transformed(_world_from_mesh(world, known, run, name), world)
    frame = Frame.about(world)
    placed = welded(replace(mesh, vertices=frame.to_local(world), frame=frame))
    with one_thread_each():
        painted = paint(
            placed, pictures, model.cameras, size=texture_size, quality=quality, workers=workers
        )
    mesh = replace(mesh, texture=painted.texture)
    if target:
        save(mesh, target, placement)
    return mesh


def target_of(out: Path) -> Path:
    if out.is_dir() or not out.suffix:
        return out / "textured.glb"
    known_suffix(out, TEXTURED, "a textured mesh")
    return out


def _cameras_and_photos(
    folder: Path, run: Project | None, moved: Path | None, workers: Workers
) -> tuple[SparseModel, Sequence[Photo]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    if run and "frames" in run.report:  # Most of a depth camera's frames show nothing new.
        cameras, photos = run.model.cameras, run.photos(moved)
        poses = np.array([camera.world_from_cam for camera in cameras])
        chosen = spaced(poses, run.report["sensor"]["median_depth"])
        return SparseModel(tuple(cameras[i] for i in chosen)), [photos[i] for i in chosen]
    if run and run.model.cameras:
        return run.model, run.photos(moved)
    capture = None if run else open_capture(folder, workers=workers)
    if capture is None or capture.model is None:
        raise InputError(f"{folder}: has no cameras; name the output of a run on photos")
    return capture.model, capture.photos


def _world_from_mesh(
    vertices: Array, known: Mesh | PointCloud, run: Project | None, name: str
) -> Array:
    """Editors drop the record of how mesh.glb was placed, and turn Y up into Z up or back.

    Of those few frames, the one is taken in which the mesh lies on what the project knows. The mesh
    may be only a part of that, or have more, so the nearer of the two ways counts.
    """
    placements = [np.eye(4)]
    if run and run.report.get("glb_from_world"):
        placements.append(np.linalg.inv(run.report["glb_from_world"]))
    turns = np.eye(4), _Y_UP_FROM_Z_UP, _Y_UP_FROM_Z_UP.T
    frames = [placement @ turn for placement in placements for turn in turns]
    theirs, ours = known.frame.to_world(some(positions(known))), some(vertices)
    their_tree, our_tree = Tree.of(theirs), Tree.of(ours)
    gaps = [
        min(
            np.mean(nearest(transformed(frame, some(ours, 2000)), their_tree)[0]),
            np.median(nearest(transformed(np.linalg.inv(frame), some(theirs, 2000)), our_tree)[0]),
        )
        for frame in frames
    ]
    size = min(np.linalg.norm(np.ptp(points, axis=0)) for points in (ours, theirs))
    if min(gaps) > ASTRAY * size:
        raise InputError(f"{name}: does not lie on the project's surface; align it to mesh.ply")
    # A symmetric subject fits in several frames, so the plainer ones have the benefit of the doubt.
    return next(frame for frame, gap in zip(frames, gaps, strict=True) if gap <= 1.5 * min(gaps))
