"""A quick, light copy of a shape for display, by merging the vertices in each cell of a grid."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from meshwright.formats.shapes import texture_parts
from meshwright.geometry import Array, Mesh, PointCloud, Texture
from meshwright.geometry.thinning import label_means, voxel_labels
from meshwright.geometry.topology import components, opposites
from meshwright.render.orbit import some


def lighter(shape: Mesh | PointCloud, count: int, texels: int) -> Any:
    """With about `count` faces or points and `texels` at most. The subject is in the unit ball."""
    if isinstance(shape, PointCloud):
        total = len(shape.points)
        chosen = np.random.default_rng(0).random(total, np.float32) < count / total
        return shape if total <= count else shape.select(chosen)
    mesh = _merged(shape, _cells(shape, count)) if len(shape.faces) > count else shape
    return replace(mesh, texture=mesh.texture and _shrunk(mesh.texture, texels))


def _cells(mesh: Mesh, count: int) -> Array:
    """Each vertex's cell. Outside the unit ball cells widen, so that a far background is cheap."""
    reach = np.maximum(np.linalg.norm(mesh.vertices, axis=1, keepdims=True), 1)
    near = mesh.vertices * ((2 - 1 / reach) / reach)
    areas = Mesh(near, some(mesh.faces)).face_areas()
    # A face smaller than a third of a cell's side squared survives with the ratio as its chance.
    sides = 2.0 ** np.arange(-12, 0, 0.125)
    kept = np.array([np.minimum(3 * areas / side**2, 1).mean() for side in sides])
    return voxel_labels(near, sides[min(np.sum(kept * len(mesh.faces) > count), len(sides) - 1)])


def _merged(mesh: Mesh, cells: Array) -> Mesh:
    faces = cells.astype(np.int32).take(mesh.faces)
    kept = (faces != faces[:, [1, 2, 0]]).all(axis=1)
    colours = None if mesh.colours is None else label_means(mesh.colours, cells).astype(np.uint8)
    attributes = {k: label_means(v[:, None], cells)[:, 0] for k, v in mesh.attributes.items()}
    texture = mesh.texture
    if texture:
        # A corner takes the mean uv of what its own chart has in its cell.
        uv = np.empty_like(texture.uv)
        for page, (_, vertices, places, own) in zip(
            np.unique(texture.face_pages), texture_parts(mesh), strict=True
        ):
            charts = np.empty(len(vertices), np.int64)
            charts[own] = components(opposites(own))[:, None]
            groups = np.unique(charts << 32 | cells[vertices], return_inverse=True)[1]
            uv[texture.face_pages == page] = label_means(places, groups)[groups[own]]
        texture = Texture(texture.pages, uv[kept], texture.face_pages[kept])
    vertices = label_means(mesh.vertices, cells).astype(np.float32)
    return Mesh(vertices, faces[kept], colours, texture, attributes, mesh.frame)


def _shrunk(texture: Texture, texels: int) -> Texture:
    scale = np.sqrt(texels / sum(page[..., 0].size for page in texture.pages))
    if scale >= 1:
        return texture
    sizes = ([max(2, round(side * scale)) for side in page.shape[1::-1]] for page in texture.pages)
    pages = (
        cv2.resize(page, size, interpolation=cv2.INTER_AREA)
        for page, size in zip(texture.pages, sizes, strict=True)
    )
    return replace(texture, pages=tuple(pages))
