"""Meshes and clouds as PLY. Written binary; read in any of its three encodings."""

import json
from os import PathLike
from pathlib import Path

import numpy as np

from meshwright.formats import shapes
from meshwright.formats.atomic import atomic_path
from meshwright.formats.beside import Beside
from meshwright.formats.ply_elements import TYPES, Column, Lists, read_elements
from meshwright.formats.reading import reading
from meshwright.formats.srgb import as_bytes
from meshwright.geometry import Array, Mesh, PointCloud, Texture

_XYZ, _NORMAL, _RGB = ("x", "y", "z"), ("nx", "ny", "nz"), ("red", "green", "blue")
_UV = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))
FRAME_COMMENT = "meshwright frame "
_TYPE_NAMES = {np.dtype(code): name for name, code in reversed(TYPES.items())}


def write_ply(shape: Mesh | PointCloud, path: str | PathLike[str]) -> None:
    """In world coordinates: doubles if the frame has an origin. A texture becomes colours."""
    vertex = shapes.coordinates(shapes.positions(shape), shape.frame)
    if isinstance(shape, PointCloud) and shape.normals is not None:
        vertex.update(zip(_NORMAL, shape.normals.astype(np.float32, copy=False).T, strict=True))
    if (colours := shapes.vertex_colours(shape)) is not None:
        vertex.update(zip(_RGB, colours.T, strict=True))
    elements = [_element("vertex", shapes.with_attributes(vertex, shape, path))]
    if isinstance(shape, Mesh):
        elements.append(_face_element(shape.faces))
    elif shape.viewpoints is not None:
        elements.append(_element("viewpoint", shapes.coordinates(shape.viewpoints, shape.frame)))
    header = "ply\nformat binary_little_endian 1.0\n"
    if frame := shapes.describe_frame(shape.frame):
        header += f"comment {FRAME_COMMENT}{json.dumps(frame)}\n"
    header += "".join(lines for lines, _ in elements) + "end_header\n"
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write(header.encode())
        for _, rows in elements:
            rows.tofile(file)


def _element(name: str, columns: dict[str, Array]) -> tuple[str, Array]:
    kinds = (f"property {_TYPE_NAMES[values.dtype]} {key}\n" for key, values in columns.items())
    return f"element {name} {len(columns['x'])}\n{''.join(kinds)}", shapes.records(columns)


def _face_element(faces: Array) -> tuple[str, Array]:
    rows = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    return f"element face {len(rows)}\nproperty list uchar int vertex_indices\n", rows


def read_ply(path: Path) -> Mesh | PointCloud:
    """A mesh if it has faces, else a cloud. Polygons are cut into fans."""
    with reading(path, "PLY"):
        elements, comments = read_elements(path.read_bytes())
        vertex = {k: v for k, v in elements.get("vertex", {}).items() if not isinstance(v, Lists)}
        world = _take(vertex, _XYZ)
        if world is None:
            raise ValueError("it has no vertices with x, y and z")
        notes = [
            json.loads(c.removeprefix(FRAME_COMMENT))
            for c in comments
            if c.startswith(FRAME_COMMENT)
        ]
        points, frame = shapes.localise(world, notes[0] if notes else {})
        normals, colours = _take(vertex, _NORMAL), _colours(vertex)
        faces = shapes.checked_faces(_triangles(elements.get("face", {})), len(points))
        if len(faces):
            texture = _texture(path, comments, vertex, elements["face"], faces)
            return Mesh(points, faces, colours, texture, vertex, frame)
        viewpoints = _take(elements.get("viewpoint", {}), _XYZ)
        return PointCloud(
            points,
            None if normals is None else normals.astype(np.float32),
            colours,
            vertex,
            None if viewpoints is None else frame.to_local(viewpoints),
            frame,
        )


def _take(columns: dict, names: tuple[str, ...]) -> Array | None:
    """Remove these columns and return them side by side, if all are there."""
    if not columns.keys() >= set(names):
        return None
    return np.column_stack([columns.pop(name) for name in names])


def _colours(vertex: dict[str, Array]) -> Array | None:
    for names in (_RGB, tuple(f"diffuse_{name}" for name in _RGB), ("r", "g", "b")):
        if (colours := _take(vertex, names)) is not None:
            vertex.pop("alpha", None)
            return as_bytes(colours)
    return None


def _triangles(face: dict[str, Column]) -> Array:
    polygons = face.get("vertex_indices", face.get("vertex_index"))
    if not isinstance(polygons, Lists):
        return np.empty((0, 3), np.int32)
    lengths, corners = polygons
    return corners.reshape(-1, 3) if (lengths == 3).all() else corners[shapes.fans(lengths)]


def _texture(
    path: Path, comments: list[str], vertex: dict[str, Array], face: dict[str, Column], faces: Array
) -> Texture | None:
    """As MeshLab and OpenMVS write one: `TextureFile` comments, and uv by corner or by vertex."""
    names = [c.split(maxsplit=1)[-1] for c in comments if c.lower().startswith("texturefile ")]
    if not names:
        return None
    pages = [page for name in names if (page := Beside(path).page(name)) is not None]
    if len(pages) < len(names):
        return None
    counts = np.ones(len(faces), int)
    if isinstance(listed := face.get("texcoord"), Lists):
        uv = listed.values.reshape(-1, 2)[shapes.fans(listed.lengths // 2)]
        counts = np.maximum(listed.lengths.astype(int) // 2 - 2, 0)
    elif found := [pair for pair in _UV if vertex.keys() >= set(pair)]:
        uv = np.column_stack([vertex.pop(name) for name in found[0]])[faces]
    else:
        return None
    face_pages = np.repeat(face.get("texnumber", 0), counts if "texnumber" in face else len(faces))
    if not len(uv) == len(face_pages) == len(faces) or face_pages.max() >= len(pages):
        raise ValueError("its texture coordinates do not match its faces")
    uv = np.nan_to_num(shapes.flipped(uv)).astype(np.float32)
    return Texture(tuple(pages), uv, face_pages.clip(0).astype(np.int32))
