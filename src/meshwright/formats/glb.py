"""Meshes and clouds as binary glTF."""

import json
import struct
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.errors import InputError
from meshwright.formats import shapes, srgb
from meshwright.formats.atomic import atomic_path
from meshwright.formats.reading import reading
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.arrays import transformed

_FLOAT, _UINT, _VERTICES, _INDICES, _POINTS = 5126, 5125, 34962, 34963, 0
_LINEAR, _TRILINEAR, _CLAMP, _REPEAT = 9729, 9987, 33071, 10497
_UNLIT = "KHR_materials_unlit"


class _Document:
    """glTF's JSON and the one buffer that it points into."""

    def __init__(self) -> None:
        self.json: dict[str, Any] = {"asset": {"version": "2.0", "generator": "meshwright"}}
        self.chunks: list[bytes | memoryview] = []
        self.size = 0

    def add(self, kind: str, **item: Any) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data: memoryview, **target: int) -> int:
        index = self.add(
            "bufferViews", buffer=0, byteOffset=self.size, byteLength=data.nbytes, **target
        )
        self.chunks += [data, bytes(-data.nbytes % 4)]
        self.size += data.nbytes + -data.nbytes % 4
        return index

    def vectors(self, rows: Array, **bounds: list[float]) -> int:
        view = self.view(np.ascontiguousarray(rows, "<f4").data, target=_VERTICES)
        layout = {"componentType": _FLOAT, "count": len(rows), "type": f"VEC{rows.shape[1]}"}
        return self.add("accessors", bufferView=view, **layout, **bounds)

    def positions(self, rows: Array) -> int:
        low, high = ([float(bound(axis)) for axis in rows.T] for bound in (np.min, np.max))
        return self.vectors(rows, min=low, max=high)

    def indices(self, faces: Array) -> int:
        view = self.view(np.ascontiguousarray(faces, "<u4").data, target=_INDICES)
        layout = {"componentType": _UINT, "count": faces.size, "type": "SCALAR"}
        return self.add("accessors", bufferView=view, **layout)

    def texture(self, page: Array, uv: Array) -> int:
        kind, data = shapes.encoded(page)
        image = self.add("images", bufferView=self.view(memoryview(data)), mimeType=f"image/{kind}")
        wrap = _CLAMP if uv.min() >= 0 and uv.max() <= 1 else _REPEAT
        filters = {"magFilter": _LINEAR, "minFilter": _TRILINEAR, "wrapS": wrap, "wrapT": wrap}
        return self.add("textures", source=image, sampler=self.add("samplers", **filters))

    def material(self, **surface: Any) -> int:
        """Photos hold their own lighting, so the material adds none."""
        self.json["extensionsUsed"] = [_UNLIT]
        surface["metallicFactor"] = 0
        return self.add(
            "materials", pbrMetallicRoughness=surface, doubleSided=True, extensions={_UNLIT: {}}
        )

    def finish(self, primitives: list[dict], **placement: Any) -> list[bytes | memoryview]:
        """The pieces of a file whose one node has these primitives."""
        node = self.add("nodes", mesh=self.add("meshes", primitives=primitives), **placement)
        self.json["scene"] = self.add("scenes", nodes=[node])
        self.add("buffers", byteLength=self.size)
        text = json.dumps(self.json, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        total = 28 + len(text) + self.size
        if total >= 2**32:
            raise InputError("a GLB holds at most 4 GB; use fewer faces, or PLY")
        head = struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON") + text
        return [head, struct.pack("<I4s", self.size, b"BIN\0"), *self.chunks]


def write_glb(
    mesh: Mesh | PointCloud, path: str | PathLike[str], glb_from_world: Array | None = None
) -> None:
    """Write in the world's frame, or moved by a 4x4 transform that `read_glb` undoes."""
    if not len(mesh.faces if isinstance(mesh, Mesh) else mesh.points):
        raise InputError(f"{path}: a GLB cannot hold an empty shape")
    document, points = _Document(), shapes.positions(mesh)
    extras, placement = shapes.describe_frame(mesh.frame), {}
    if glb_from_world is not None:
        glb_from_world = np.asarray(glb_from_world, float)
        extras["glb_from_world"] = glb_from_world.tolist()
        points = transformed(glb_from_world, mesh.frame.to_world(points))
    elif any(mesh.frame.origin):
        placement["translation"] = list(map(float, mesh.frame.origin))
    if extras:
        document.json["extras"] = extras
    primitives = _primitives(document, mesh, points.astype(np.float32, copy=False))
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.writelines(document.finish(primitives, **placement))


def unlit_glb(mesh: Mesh) -> bytes:
    """For display: in its stored coordinates, and with vertex colours unlit as a texture is."""
    document = _Document()
    primitives = _primitives(document, mesh, mesh.vertices)
    if mesh.texture is None:
        primitives[0]["material"] = document.material()
    return b"".join(document.finish(primitives))


def _primitives(document: _Document, shape: Mesh | PointCloud, points: Array) -> list[dict]:
    if isinstance(shape, Mesh) and shape.texture is not None:
        return [
            {
                "attributes": {
                    "POSITION": document.positions(points.take(vertices, axis=0)),
                    "TEXCOORD_0": document.vectors(uv),
                },
                "indices": document.indices(faces),
                "material": document.material(
                    baseColorTexture={"index": document.texture(page, uv)}
                ),
            }
            for page, vertices, uv, faces in shapes.texture_parts(shape)
        ]
    # No material here: with one, trimesh and what is built on it do not see vertex colours.
    attributes = {"POSITION": document.positions(points)}
    if shape.colours is not None:
        attributes["COLOR_0"] = document.vectors(srgb.to_linear(shape.colours))
    if isinstance(shape, Mesh):
        return [{"attributes": attributes, "indices": document.indices(shape.faces)}]
    return [{"attributes": attributes, "mode": _POINTS}]


def read_glb(path: Path) -> Mesh | PointCloud:
    """All nodes as one shape, in the frame that it had before `write_glb` moved it."""
    from meshwright.formats.exchange import read_gltf_scene

    with reading(path, "GLB"):
        return read_gltf_scene(path, _extras(path))


def placement_of(path: Path) -> Array | None:
    """The `glb_from_world` that a file records, if it is a GLB that has one."""
    if path.suffix.lower() != ".glb":
        return None
    with reading(path, "GLB"):
        found = _extras(path).get("glb_from_world")
        return found and np.array(found, float)


def _extras(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        magic, _, total, length, _ = struct.unpack("<4sIII4s", file.read(20).ljust(20))
        if magic != b"glTF":
            raise ValueError("it has no glTF header")
        if max(total, length) > path.stat().st_size:
            raise ValueError("it is shorter than its header declares")
        header = json.loads(file.read(length))
    packed = {"KHR_draco_mesh_compression", "EXT_meshopt_compression"}
    if packed & set(header.get("extensionsRequired", ())):
        raise ValueError("its geometry is compressed; export it without compression")
    return header["extras"] if isinstance(header.get("extras"), dict) else {}
