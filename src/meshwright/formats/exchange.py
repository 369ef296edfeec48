"""The formats that trimesh reads and writes for us."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from meshwright.errors import InputError
from meshwright.formats import shapes, srgb
from meshwright.formats.atomic import atomic_path
from meshwright.formats.beside import Beside
from meshwright.formats.names import numbered
from meshwright.formats.reading import reading
from meshwright.geometry import Array, Mesh, PointCloud, Texture
from meshwright.geometry.arrays import normalised, transformed
from meshwright.geometry.welding import welded

_GREY = np.full(3, 200, np.uint8)
COLOURS = "unrounded_colours"
"""The key in a part's metadata for vertex colours that trimesh would spoil or drop."""


def read_exchange(path: Path) -> Mesh | PointCloud:
    """An OBJ, STL or OFF file."""
    with reading(path, path.suffix[1:].upper()):
        kind, data = path.suffix[1:].lower(), path.read_bytes()
        if kind != "stl" or len(data) != 84 + 50 * int.from_bytes(data[80:84], "little"):
            data = _tidied(data)
        scene = trimesh.load_scene(io.BytesIO(data), kind, _Resolver(path), process=False)
        if kind == "off" and data.lstrip().startswith(b"COFF"):
            for part in scene.geometry.values():
                part.metadata[COLOURS] = _off_colours(data, len(part.vertices))
        return as_shape(scene, {}, weld=kind != "off")


class _Resolver(Beside, trimesh.resolvers.FilePathResolver):
    """trimesh checks the type."""


def _off_colours(data: bytes, count: int) -> Array | None:
    rows = [words for line in data.splitlines() if (words := line.partition(b"#")[0].split())]
    first = 1 if len(rows[0]) > 1 else 2  # The counts may follow the keyword on its line.
    table = [row[3:6] for row in rows[first : first + count]]
    return srgb.as_bytes(np.array(table, float)) if {*map(len, table)} == {3} else None


def _tidied(data: bytes) -> bytes:
    """trimesh skips lines, without a word, after a byte order mark or with unusual spacing."""
    if b"\0" in data.rstrip(b"\0"):
        raise ValueError("it is truncated, or is text that is not UTF-8")
    # Exporters write names and comments in any code page; those are not worth a refusal.
    lines = data.decode("utf-8-sig", "replace").splitlines()
    return "\n".join(" ".join(line.split()) for line in lines).encode()


def read_gltf_scene(path: Path, notes: dict[str, Any]) -> Mesh | PointCloud:
    with path.open("rb") as file:
        found = trimesh.exchange.gltf.load_glb(file, _Resolver(path))
    for part in found["geometry"].values():
        # trimesh would round linear colours to 8 bits, which is too coarse for the dark ones.
        part.setdefault("metadata", {})[COLOURS] = part.get("vertex_colors")
    return as_shape(trimesh.load_scene(found), notes, linear=True)


def as_shape(
    scene: Any, notes: dict[str, Any], *, linear: bool = False, weld: bool = True
) -> Mesh | PointCloud:
    """All of a file's meshes as one, or else its points.

    `notes` describe its frame, and any `glb_from_world` to undo. `linear` is of its plain colours.
    `weld` joins the vertices that are split at seams.
    """
    world_from_file = np.linalg.inv(notes.get("glb_from_world", np.eye(4)))
    if "glb_from_world" in notes and not notes.get("up"):
        notes = notes | {"up": normalised(world_from_file[:3, 1]).tolist()}
    nodes = [scene.graph[name] for name in scene.graph.nodes_geometry]
    placed = [(world_from_file @ pose, scene.geometry[name]) for pose, name in nodes]
    meshes = [(pose, part) for pose, part in placed if len(getattr(part, "faces", ()))]
    placed = meshes or [item for item in placed if isinstance(item[1], trimesh.PointCloud)]
    if not placed:
        raise ValueError("it has no faces and no points")
    world = np.vstack([transformed(pose, np.asarray(part.vertices)) for pose, part in placed])
    points, local = shapes.localise(world, notes)
    parts = [part for _, part in placed]
    if not meshes:
        return PointCloud(points, colours=_colours(parts, linear), frame=local)

    # A mirroring node turns its faces inside out.
    corners = [[0, 2, 1] if np.linalg.det(pose) < 0 else [0, 1, 2] for pose, _ in placed]
    faces = [
        shapes.checked_faces(np.asarray(part.faces), len(part.vertices))[:, order]
        for part, order in zip(parts, corners, strict=True)
    ]
    texture = _texture(parts, faces, linear)
    firsts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]], dtype=np.int32)
    joined = np.vstack([own + first for own, first in zip(faces, firsts, strict=True)])
    colours = None if texture else _colours(parts, linear)
    mesh = Mesh(points, joined, colours, texture, frame=local)
    return welded(mesh) if weld else mesh


def _to_srgb(values: Any, linear: bool) -> Array:
    values = np.asarray(values)[..., :3]
    unit = values / np.iinfo(values.dtype).max if values.dtype.kind == "u" else values
    return srgb.from_linear(unit) if linear else np.rint(unit * 255).astype(np.uint8)


def _plain_colours(part: Any, linear: bool) -> Array | None:
    """A part's colour for each vertex or for all, where it has no image."""
    visual, unrounded = part.visual, part.metadata.get(COLOURS)
    if isinstance(unrounded, np.ndarray):
        return _to_srgb(unrounded, linear)
    if visual.kind in ("vertex", "face") and len(visual.vertex_colors):
        return _to_srgb(visual.vertex_colors, linear)
    if visual.kind != "texture":
        return None
    if "color" in visual.vertex_attributes:
        return _to_srgb(visual.vertex_attributes["color"], linear)
    if getattr(visual.material, "image", None):
        return None
    return _to_srgb(visual.material.main_color, linear)


def _colours(parts: list[Any], linear: bool) -> Array | None:
    found = [_plain_colours(part, linear) for part in parts]
    if all(colours is None for colours in found):
        return None
    return np.vstack(
        [
            np.broadcast_to(_GREY if colours is None else colours, (len(part.vertices), 3))
            for part, colours in zip(parts, found, strict=True)
        ]
    )


def _image(part: Any) -> Image.Image | None:
    if getattr(part.visual, "uv", None) is None:
        return None
    material = part.visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # Where a file has coordinates and no image, trimesh makes one up, which has no file format.
    return image if image and image.format else None


def _texture(parts: list[Any], faces: list[Array], linear: bool) -> Texture | None:
    """A page for each image, and one of a single colour for each part that has none."""
    images = [_image(part) for part in parts]
    if not any(images):
        return None
    pages: dict[int, Array] = {}
    uv, face_pages = [], []
    for part, image, own in zip(parts, images, faces, strict=True):
        key = id(image or part)
        if image is None:
            colours = _plain_colours(part, linear)
            mean = _GREY if colours is None else colours.reshape(-1, 3).mean(axis=0)
            pages[key] = np.full((2, 2, 3), mean, np.uint8)
            uv.append(np.full((len(own), 3, 2), 0.5))
        else:
            if key not in pages:
                pages[key] = np.asarray(image.convert("RGB"))
            corners = shapes.flipped(np.nan_to_num(part.visual.uv))[own]
            # A face in another tile of the image is moved into the first.
            tile = np.floor(corners.mean(axis=1, keepdims=True))
            inside = ((corners >= 0) & (corners <= 1)).all(axis=1, keepdims=True)
            uv.append(np.where(inside, corners, corners - tile))
        face_pages.append(np.full(len(own), list(pages).index(key), np.int32))
    return Texture(tuple(pages.values()), np.vstack(uv, dtype=np.float32), np.hstack(face_pages))


def write_exchange(shape: Mesh, path: Path) -> None:
    """An OBJ or STL file in world coordinates. Only OBJ keeps colours and textures."""
    kind = path.suffix[1:].lower()
    if kind == "stl" and any(shape.frame.origin):
        raise InputError(f"{path}: STL's float32 cannot hold these coordinates; save as .ply")
    world, digits = shape.frame.to_world(shape.vertices), shapes.decimals(shape.vertices)
    if kind == "obj" and shape.texture is not None:
        return _write_textured_obj(shape, world, path, digits)
    mesh = trimesh.Trimesh(world, shape.faces, vertex_colors=shape.colours, process=False)
    options: dict[str, Any] = {} if kind == "stl" else {"digits": digits}
    with atomic_path(path) as temporary:
        mesh.export(temporary, kind, **options)


def _write_textured_obj(mesh: Mesh, world: Array, path: Path, digits: int) -> None:
    """NAME.obj, with NAME.mtl and NAME_0.png and so on beside it."""
    parts = list(shapes.texture_parts(mesh))
    stem, scene = _free_stem(path, len(parts)), trimesh.Scene()
    for index, (page, vertices, uv, faces) in enumerate(parts):
        material = trimesh.visual.material.SimpleMaterial(
            Image.fromarray(page),
            diffuse=[255] * 4,
            specular=[0, 0, 0, 255],
            name=f"{stem}_{index}",
        )
        visual = trimesh.visual.TextureVisuals(shapes.flipped(uv), material)
        scene.add_geometry(trimesh.Trimesh(world[vertices], faces, visual=visual, process=False))
    text, beside = trimesh.exchange.obj.export_obj(
        scene, include_normals=False, return_texture=True, mtl_name=f"{stem}.mtl", digits=digits
    )
    for name, data in {**beside, path.name: text.encode()}.items():
        with atomic_path(path.with_name(name)) as temporary:
            temporary.write_bytes(data)


def _free_stem(path: Path, pages: int) -> str:
    """For the files beside an OBJ. Only those of the OBJ that is being replaced may be replaced."""
    ends = [".mtl", *(f"_{page}.png" for page in range(pages))]
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(4096)
    return next(
        stem
        for stem in numbered("_".join(path.stem.split()))
        if f"mtllib {stem}.mtl".encode() in head
        or not any(path.with_name(stem + end).exists() for end in ends)
    )
