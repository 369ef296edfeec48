"""Meshes and clouds to and from files, by suffix. Slow libraries are imported only if needed."""

from os import PathLike
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.glb import read_glb, write_glb
from meshwright.formats.ply import read_ply, write_ply
from meshwright.formats.scans import SCAN_SUFFIXES, read_scans
from meshwright.formats.tables import write_off, write_pcd, write_xyz
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.merging import merge_clouds, reframed, usual_frame

SHAPE_SUFFIXES = (".ply", ".glb", ".obj", ".stl", ".off", ".usdz")
"""The formats that hold a mesh."""
CLOUD_SUFFIXES = (".ply", ".glb", ".las", ".laz", ".pcd", ".xyz")
"""The formats in which a cloud can be written."""
READABLE = tuple(dict.fromkeys(SHAPE_SUFFIXES + SCAN_SUFFIXES))
WRITABLE = tuple(dict.fromkeys(SHAPE_SUFFIXES + CLOUD_SUFFIXES))


def known_suffix(path: Path, known: tuple[str, ...], what: str = "a mesh or cloud") -> str:
    suffix = path.suffix.lower()
    if suffix not in known:
        raise InputError(f"{path}: {what} must end in one of {' '.join(known)}")
    return suffix


def load(path: str | PathLike[str]) -> Mesh | PointCloud:
    """Read a PLY, GLB, OBJ, STL, OFF or USDZ file or a scan: a mesh if it has faces, else a cloud.

    A material or texture that it names and lacks gives a `MissingFileWarning`.
    """
    path = Path(path)
    match known_suffix(path, READABLE):
        case ".ply":
            return read_ply(path)
        case ".glb":
            return read_glb(path)
        case ".obj" | ".stl" | ".off":
            from meshwright.formats.exchange import read_exchange

            return read_exchange(path)
        case ".usdz":
            from meshwright.formats.usdz_reading import read_usdz

            return read_usdz(path)
    cloud = merge_clouds([scan.cloud for scan in read_scans(path)])
    return reframed(cloud, usual_frame(cloud))


def save(
    shape: Mesh | PointCloud, path: str | PathLike[str], glb_from_world: Array | None = None
) -> None:
    """Write atomically and in world coordinates.

    GLB and USDZ are moved by the 4x4 `glb_from_world`, which they record and `load` undoes.
    """
    path = Path(path)
    if isinstance(shape, PointCloud):
        return _save_cloud(shape, path, glb_from_world)
    match known_suffix(path, SHAPE_SUFFIXES, "a mesh"):
        case ".ply":
            write_ply(shape, path)
        case ".glb":
            write_glb(shape, path, glb_from_world)
        case ".off":
            write_off(shape, path)
        case ".usdz":
            from meshwright.formats.usdz import write_usdz

            write_usdz(shape, path, glb_from_world)
        case _:
            from meshwright.formats.exchange import write_exchange

            write_exchange(shape, path)


def _save_cloud(cloud: PointCloud, path: Path, glb_from_world: Array | None) -> None:
    match known_suffix(path, CLOUD_SUFFIXES, "a point cloud"):
        case ".ply":
            write_ply(cloud, path)
        case ".glb":
            write_glb(cloud, path, glb_from_world)
        case ".pcd":
            write_pcd(cloud, path)
        case ".xyz":
            write_xyz(cloud, path)
        case _:
            from meshwright.formats.scans.las import write_las

            write_las(cloud, path)
