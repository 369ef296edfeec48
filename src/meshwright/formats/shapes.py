"""Between our shapes and the arrays that files hold."""

import io
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from PIL import Image

from meshwright.errors import InputError
from meshwright.geometry import Array, Frame, Mesh, PointCloud

JPEG_QUALITY = 95
LOSSLESS_TEXELS = 512 * 512
"""Pages up to this size may be palettes, whose neighbouring texels JPEG would mix."""


def positions(shape: Mesh | PointCloud) -> Array:
    return shape.vertices if isinstance(shape, Mesh) else shape.points


def coordinates(points: Array, frame: Frame) -> dict[str, Array]:
    """The columns x, y and z in the world: doubles if the frame has an origin."""
    world = frame.to_world(points) if any(frame.origin) else points.astype(np.float32, copy=False)
    return dict(zip("xyz", world.T, strict=True))


def decimals(points: Array) -> int:
    """Enough for float32 at the shape's own size."""
    return max(0, 9 - int(np.log10(np.abs(points).max(initial=0) or 1)))


def with_attributes(
    columns: dict[str, Array], shape: Mesh | PointCloud, path: str | PathLike[str]
) -> dict[str, Array]:
    """The columns, and after them the shape's attributes in types that PLY and PCD have."""
    for name, values in shape.attributes.items():
        if name in columns or name.split() != [name] or values.shape != columns["x"].shape:
            raise InputError(f"{path}: attribute {name!r} needs one new word, one value a point")
    return columns | {name: _storable(values) for name, values in shape.attributes.items()}


def _storable(values: Array) -> Array:
    """With no booleans, half floats or 64-bit integers."""
    if values.dtype.str[1:] in ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"):
        return values
    if values.dtype == bool:
        return values.astype(np.uint8)
    fits = values.dtype.kind in "iu" and np.array_equal(values, values.astype(np.int32))
    return values.astype(np.int32 if fits else np.float64)


def records(columns: dict[str, Array]) -> Array:
    """Little-endian rows."""
    layout = [(name, values.dtype.newbyteorder("<")) for name, values in columns.items()]
    rows = np.empty(len(columns["x"]), layout)
    for name, values in columns.items():
        rows[name] = values
    return rows


def fans(lengths: Array) -> Array:
    """(F, 3) triangles over polygons of these lengths, as indices into all their corners."""
    counts = np.maximum(lengths.astype(int) - 2, 0)
    first = np.repeat(np.cumsum(lengths, dtype=int) - lengths, counts)
    step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.column_stack([first, first + step + 1, first + step + 2])


def flipped(uv: Array) -> Array:
    """Between our v and that of the formats that count it from the bottom."""
    return uv * (1.0, -1.0) + (0.0, 1.0)


def encoded(page: Array) -> tuple[str, bytes]:
    """A texture page as a "png" or a "jpeg" file."""
    kind, file = "png" if page[..., 0].size <= LOSSLESS_TEXELS else "jpeg", io.BytesIO()
    Image.fromarray(page).save(file, kind, quality=JPEG_QUALITY, subsampling=0, compress_level=1)
    return kind, file.getvalue()


def describe_frame(frame: Frame) -> dict[str, Any]:
    """What is known of a frame besides its origin, for JSON."""
    known = {"unit": frame.unit, "up": frame.up and list(map(float, frame.up)), "crs": frame.crs}
    return {name: value for name, value in known.items() if value is not None}


def localise(points_world: Array, description: dict[str, Any]) -> tuple[Array, Frame]:
    """Stored coordinates and their frame. Points that are not finite are refused."""
    bad = np.count_nonzero(~(np.abs(points_world) < 1e30).all(axis=1))
    if bad:
        raise ValueError(
            f"{bad} of its {len(points_world)} points have NaN or infinite coordinates"
        )
    # A float32 file has no precision to save, and keeps its bits in the world's own frame.
    frame = Frame() if points_world.dtype == np.float32 else Frame.about(points_world)
    up = description.get("up")
    frame = replace(frame, unit=description.get("unit"), up=up and tuple(up))
    return frame.to_local(points_world), replace(frame, crs=description.get("crs"))


def checked_faces(faces: Array, vertex_count: int) -> Array:
    if faces.dtype.kind == "f" and (faces % 1).any():
        raise ValueError("a face names a vertex by something that is not a whole number")
    if len(faces) and not 0 <= faces.min() <= faces.max() < vertex_count:
        raise ValueError(f"a face names a vertex beyond the {vertex_count} that it has")
    return faces.astype(np.int32)


def vertex_colours(shape: Mesh | PointCloud) -> Array | None:
    """For formats with no textures: the vertices' own colours, or else their nearest texels."""
    if shape.colours is not None or not isinstance(shape, Mesh) or shape.texture is None:
        return shape.colours
    colours = np.zeros((len(shape.vertices), 3), np.uint8)
    for page, vertices, uv, _ in texture_parts(shape):
        size = np.array(page.shape[1::-1])
        inside = np.where((uv < 0) | (uv > 1), uv % 1, uv)
        columns, rows = np.clip((inside * size).astype(int), 0, size - 1).T
        colours[vertices] = page[rows, columns]
    return colours


def texture_parts(mesh: Mesh) -> Iterator[tuple[Array, Array, Array, Array]]:
    """For each page in use: its image, indices into `mesh.vertices`, their uv, and faces on them.

    A vertex is repeated only where its corners differ in uv.
    """
    texture = mesh.texture
    assert texture is not None
    for index, page in enumerate(texture.pages):
        rows = np.flatnonzero(texture.face_pages == index)
        if not len(rows):
            continue
        corners = mesh.faces.take(rows, axis=0).ravel()
        uv = texture.uv.take(rows, axis=0).astype(np.float32, copy=False).reshape(-1, 2)
        leaders = _leaders(corners, uv.view(np.uint64).ravel(), len(mesh.vertices))
        leads = leaders == np.arange(len(leaders), dtype=np.int32)
        faces = (np.cumsum(leads, dtype=np.int32) - 1).take(leaders).reshape(-1, 3)
        yield page, corners[leads], uv.compress(leads, axis=0), faces


def _leaders(vertices: Array, keys: Array, vertex_count: int) -> Array:
    """For each corner, the one that stands for all with its vertex and key. Needs no sort."""
    leaders = np.empty(len(vertices), np.int32)
    elected = np.empty(vertex_count, np.int32)
    waiting, own = np.arange(len(vertices), dtype=np.int32), keys
    while len(waiting):
        elected[vertices] = waiting
        leaders[waiting] = chosen = elected.take(vertices)
        differs = np.flatnonzero(keys.take(chosen) != own)
        waiting, vertices, own = waiting[differs], vertices[differs], own[differs]
    return leaders
