"""Meshes, clouds and cameras from one format to another."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from meshwright.compute import Progress, Workers
from meshwright.errors import InputError
from meshwright.formats.files import SHAPE_SUFFIXES, WRITABLE, known_suffix, load, save
from meshwright.formats.glb import placement_of
from meshwright.formats.losses import losses
from meshwright.formats.shapes import vertex_colours
from meshwright.geometry import Mesh, PointCloud

CAMERA_SUFFIXES = ("", ".json", ".txt")


def convert(
    source: str | PathLike[str],
    target: str | PathLike[str],
    *,
    faces: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[str]:
    """Write `source` in the format that `target` names. Returns what that format left out.

    Cameras go to a folder (COLMAP), a `.json` file (NeRF) or a `.txt` file (a TUM trajectory).
    `faces` simplifies a mesh to at most that many triangles, and keeps its texture.
    """
    source, target = Path(source), Path(target)
    refuse_same(source, target)
    if faces is not None and faces < 4:
        raise InputError(f"--faces must be at least 4, not {faces}")
    if target.suffix.lower() in CAMERA_SUFFIXES and not faces:
        from meshwright.pipeline.convert_cameras import convert_cameras

        return convert_cameras(source, target)
    suffix = known_suffix(target, WRITABLE)
    shape, placement, notes = load(source), placement_of(source), []
    if faces:
        if not isinstance(shape, Mesh):
            raise InputError(f"{source}: is a point cloud, which has no faces for --faces to count")
        shape = simplify(shape, faces, workers=Workers(threads, progress))
    if isinstance(shape, Mesh) and suffix not in SHAPE_SUFFIXES:
        notes.append(f"{suffix[1:].upper()} holds no faces, so the vertices became points.")
        shape = as_points(shape)
    save(shape, target, placement)
    if placement is not None and suffix not in (".glb", ".usdz"):
        notes.append(f"{target.name} is in the project's frame, not upright as {source.name} is.")
    return notes + losses(shape, suffix)


def refuse_same(source: Path, target: Path) -> None:
    if source.exists() and target.exists() and source.samefile(target):
        raise InputError(f"{target}: is the input itself; choose another name")


def as_points(mesh: Mesh) -> PointCloud:
    """The vertices, with their normals, colours and attributes."""
    normals, colours = mesh.vertex_normals(), vertex_colours(mesh)
    return PointCloud(mesh.vertices, normals, colours, mesh.attributes, frame=mesh.frame)


def simplify(mesh: Mesh, faces: int, *, workers: Workers | None = None) -> Mesh:
    """With at most `faces` triangles. A texture is drawn anew on the simpler surface."""
    from meshwright.geometry.welding import welded
    from meshwright.surface import decimate
    from meshwright.texture.bake import bake

    if len(mesh.faces) <= faces:
        return mesh
    simpler = decimate(welded(replace(mesh, texture=None)), faces=faces, workers=workers)
    return bake(simpler, mesh, workers=workers) if mesh.texture else simpler
