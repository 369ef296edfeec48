"""What is a shape in a folder of meshes, and in the layouts of the public shape sets."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.binvox import read_binvox
from meshwright.formats.files import SHAPE_SUFFIXES, load
from meshwright.formats.reading import reading
from meshwright.formats.rooms import read_room, room_names
from meshwright.geometry import Array, Mesh

METADATA = "rendering_metadata.txt"
MESHES = (*SHAPE_SUFFIXES, ".binvox")

_SHAPENET = re.compile(r"(?:.*/)?(0\d{7}/[^/]+)/(model|models/model_normalized)\.(obj|.*binvox)")
_MODELNET = re.compile(r".*/([^/]+)/(train|test)/\1_\d+\.off")
_ABC = re.compile(r"(?:.*/)?(\d{8})_[0-9a-f]{24}_(trimesh|stl2?)_\d+\.(obj|stl)")
_STANFORD_COPY = re.compile(r".*_(vrip|zipper)_res\d\.ply")
_HOUSE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.json")


@dataclass(frozen=True)
class Entry:
    name: str
    read: Callable[[], Sequence[Mesh]]
    """The shape's parts."""
    up: str = "y"
    test: bool = False
    """Whether the set itself holds it out."""
    renderings: Path | None = None
    """A folder of pictures with their `METADATA`."""
    azimuth: float = 0.0
    """Degrees by which the mesh is turned from the one in those pictures."""


def matters(path: Path) -> bool:
    """Whether any layout looks at such a file."""
    return (
        path.suffix.lower() in (*MESHES, ".conf")
        or path.parent.name == "rendering"
        or path.name == "result.json"
        or bool(_HOUSE.fullmatch(path.name))
    )


def list_files(root: Path) -> list[Path]:
    """The files that matter under a folder, sorted, but for hidden ones. Links are followed."""
    found, visited = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        found += [Path(folder, name) for name in names if name[0] != "."]
    return sorted(path for path in found if matters(path) and path.is_file())


def find_shapes(root: Path, files: Sequence[Path]) -> list[Entry]:
    """Each mesh file is a shape, unless it is a part or a copy in a layout that we know."""
    models = {path.parent.name: path for path in files if path.name == "raw_model.obj"}
    houses = [path for path in files if _HOUSE.fullmatch(path.name)]
    if models and houses:
        return [room for house in houses for room in _rooms(root, house, models)]

    renderings = {"/".join(p.parts[-4:-2]): p.parent for p in files if p.name == METADATA}
    scans = {path.parent for path in files if path.suffix == ".conf"}
    assemblies = {path.parent for path in files if path.name == "result.json"}
    assemblies &= {path.parents[1] for path in files if path.parent.name == "objs"}
    parts: dict[str, list[Path]] = defaultdict(list)
    entries: dict[str, Entry] = {}
    for path in sorted((path for path in files if path.suffix.lower() in MESHES), key=_preference):
        name, whole = path.relative_to(root).as_posix(), path.absolute().as_posix()
        read = partial(_read, [path])
        if match := _SHAPENET.fullmatch(whole):
            azimuth = 90.0 * (match[2] != "model")  # Version 2 faces -z, and version 1 +x.
            entry = Entry(name, read, renderings=renderings.get(match[1]), azimuth=azimuth)
            entries.setdefault(match[1], entry)
        elif match := _MODELNET.fullmatch(whole):
            entries[name] = Entry(name, read, "z", test=match[2] == "test")
        elif match := _ABC.fullmatch(whole):
            entries.setdefault(match[1], Entry(name, read, "z"))
        elif path.parents[1] in assemblies:  # PartNet
            if path.parent.name == "objs":
                name = path.parent.relative_to(root).as_posix()
                parts[name].append(path)
                entries[name] = Entry(name, partial(_read, parts[name]))
        elif not (
            (path.name == "normalized_model.obj" and path.parent.name in models)
            or (path.parent in scans and _is_range(path))
            or _STANFORD_COPY.fullmatch(name)
        ):
            entries[name] = Entry(name, read)
    return sorted(entries.values(), key=lambda entry: entry.name)


def read_view_angles(folder: Path) -> Array:
    """(V, 2) degrees for 00.png and on: the azimuth from +z towards +x, and the elevation."""
    with reading(folder / METADATA, "the angles of ShapeNet's renderings"):
        angles = np.loadtxt(folder / METADATA, usecols=(0, 1), ndmin=2, encoding="utf-8-sig")
        if not len(angles) or not np.isfinite(angles).all():
            raise ValueError("each line must start with an azimuth and an elevation")
    return angles * (-1, 1) + (90, 0)


def _preference(path: Path) -> tuple[bool, bool, bool]:
    """Of one model's files: a mesh before a grid, and a solid grid before a hollow one."""
    return path.suffix == ".binvox", path.suffix != ".obj", ".surface." in path.name


def _is_range(path: Path) -> bool:
    """Whether it is one of Stanford's range images, which lie beside their reconstruction."""
    with path.open("rb") as file:
        return b"element range_grid" in file.read(2048)


def _read(paths: Sequence[Path]) -> list[Mesh]:
    meshes = []
    for path in paths:
        shape = read_binvox(path) if path.suffix.lower() == ".binvox" else load(path)
        if not isinstance(shape, Mesh):
            raise InputError(f"{path}: has points but no faces")
        meshes.append(shape)
    return meshes


def _rooms(root: Path, house: Path, models: dict[str, Path]) -> Iterator[Entry]:
    name = house.relative_to(root).as_posix()
    try:
        rooms = room_names(house)
    except InputError:
        rooms = [""]  # Reading this one fails in the same way, and so the house is named.
    for index, room in enumerate(rooms):
        yield Entry(f"{name}#{room}", partial(read_room, house, index, models))
