"""Carries a texture from a mesh to a simpler one of the same surface.

A chart is a patch of the simple mesh as seen along an axis. The textured faces nearest to it are
drawn into it along that axis.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from meshwright.compute import Workers
from meshwright.geometry import Array, Mesh, Texture
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.topology import components, opposites
from meshwright.geometry.tree import Tree
from meshwright.render.raster import interpolate, rasterise_projected
from meshwright.render.shade import look_up
from meshwright.texture.atlas import PADDING, TILE, Atlas, lay_out_charts
from meshwright.texture.fill import pad

_AXES = np.array([sign * np.roll(np.eye(3), k, axis=1) for sign in (1, -1) for k in range(3)])
"""Six ways to look: across, down and towards the eye."""
LEAST_TEXELS, MOST_TEXELS = 512**2, 4 * 4096**2
_STEEPEST = 0.35
"""The cosine between a face and its chart's axis is at least this."""


def bake(mesh: Mesh, source: Mesh, *, workers: Workers | None = None) -> Mesh:
    """`mesh` with the texture of `source`, at about its resolution. Both have the same frame."""
    assert source.texture is not None
    workers, twins = workers or Workers(), opposites(mesh.faces)
    density, axes = _density(source, source.texture), _choose_axes(mesh, twins)
    seen = np.einsum("fij,fkj->fki", _AXES[axes], mesh.vertices[mesh.faces] * density)
    tiles = (seen.mean(axis=1) // TILE).astype(np.int32) & 15
    charts = components(twins, axes << 12 | tiles @ (256, 16, 1))
    lay_out = partial(lay_out_charts, seen[..., :2], swatches=np.zeros(len(axes), bool), size=None)
    atlas = lay_out(charts)
    if (hidden := _overlapped(atlas, seen[..., 2])).any():
        charts[hidden] = charts.max() + 1 + np.arange(hidden.sum())
        atlas = lay_out(np.unique(charts, return_inverse=True)[1])

    own = _grouped(np.arange(len(axes)), atlas.charts, len(atlas.placings))
    drawn = _nearest_faces(mesh, source, atlas, workers)
    pages = [np.zeros((height, width, 4), np.uint8) for width, height in atlas.sizes]
    paint = partial(_paint_chart, source, density, atlas, axes, pages)
    workers.run("Carrying the texture over", paint, own, drawn)
    uv = atlas.corners / np.array(atlas.sizes)[atlas.face_pages, None]
    texture = Texture(tuple(map(pad, pages)), uv.astype(np.float32), atlas.face_pages)
    return replace(mesh, texture=texture)


def _density(source: Mesh, texture: Texture) -> float:
    """Texels per unit of length: what the parts with most of the texels have, within limits."""
    (a, b), (c, d) = (texture.uv[:, 1:] - texture.uv[:, :1]).transpose(1, 2, 0)
    sizes = np.array([page[..., 0].size for page in texture.pages])
    texels, areas = np.abs(a * d - b * c) / 2 * sizes[texture.face_pages], source.face_areas()
    ratios, total = texels / np.maximum(areas, 1e-30), float(areas.sum()) or 1.0
    usual = np.quantile(ratios, 0.5, weights=texels + 1e-9, method="inverted_cdf")
    return math.sqrt(
        np.clip(min(usual * total, 3 * texels.sum()), LEAST_TEXELS, MOST_TEXELS) / total
    )


def _choose_axes(mesh: Mesh, twins: Array) -> Array:
    """(F,) the axis that each face's surroundings face most, among those that it faces well."""
    facing = mesh.face_normals() @ _AXES[:, 2].T
    around = np.where(twins < 0, np.arange(len(twins)), twins).reshape(-1, 3).T // 3
    smooth = facing
    for _ in range(4):
        smooth = smooth + smooth[around].sum(axis=0)
    return np.where(facing > _STEEPEST, smooth, -np.inf).argmax(axis=1).astype(np.int32)


def _overlapped(atlas: Atlas, heights: Array) -> Array:
    """(F,) the faces whose centres lie under another layer of their chart, as on a spiral."""
    hidden = np.zeros(len(heights), bool)
    for page, size in enumerate(atlas.sizes):
        rows = np.flatnonzero(atlas.face_pages == page)
        corners = np.arange(3 * len(rows)).reshape(-1, 3)
        raster = rasterise_projected(
            _from_above(atlas.corners[rows], heights[rows]), corners, *size
        )
        top = np.full(raster.faces.shape, -np.inf, np.float32)
        top[raster.faces >= 0] = interpolate(raster, corners, heights[rows, :, None])[:, 0]
        x, y = atlas.corners[rows].mean(axis=1).astype(int).T
        hidden[rows] = top[y, x] > heights[rows].max(axis=1) + 3
    return hidden


def _from_above(corners: Array, heights: Array) -> Array:
    """(F, 3, 2) texels and (F, 3) heights for the rasteriser, from so far that they are flat."""
    z = 1 + (heights.max() - heights).reshape(-1, 1) / (1000 * (np.ptp(heights) + 1))
    return np.hstack([corners.reshape(-1, 2) * z, z])


def _nearest_faces(mesh: Mesh, source: Mesh, atlas: Atlas, workers: Workers) -> list[Array]:
    """For each chart, the source's faces that have a corner on it or lie under one of its faces."""
    on = nearest(source.frame.to_world(source.vertices), Tree.of(mesh), workers)[1]
    centres = mesh.frame.to_world(mesh.vertices[mesh.faces].mean(axis=1))
    under = nearest(centres, Tree.of(source), workers)[1]
    faces = np.concatenate([np.arange(len(source.faces)).repeat(3), under])
    charts = np.concatenate([atlas.charts[on][source.faces].ravel(), atlas.charts])
    charts, faces = np.divmod(np.unique(charts.astype(np.int64) << 32 | faces), 1 << 32)
    return _grouped(faces, charts, len(atlas.placings))


def _grouped(values: Array, labels: Array, count: int) -> list[Array]:
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(values[np.argsort(labels, kind="stable")], ends[:-1])


def _paint_chart(
    source: Mesh,
    density: float,
    atlas: Atlas,
    axes: Array,
    pages: list[Array],
    own: Array,
    drawn: Array,
) -> None:
    assert source.texture is not None
    scale, *shift = atlas.placings[atlas.charts[own[0]]]
    corners = atlas.corners[own].reshape(-1, 2)
    low = np.floor(corners.min(axis=0) + 1e-3).astype(int) - PADDING
    width, height = np.ceil(corners.max(axis=0) - 1e-3).astype(int) + PADDING - low
    seen = source.vertices[source.faces[drawn]] * density @ _AXES[axes[own[0]]].T
    projected = _from_above(seen[..., :2] * scale + shift - low, seen[..., 2])
    faces = np.arange(3 * len(drawn)).reshape(-1, 3)
    raster = rasterise_projected(projected, faces, width, height)
    covered, texture = raster.faces >= 0, source.texture
    uv = interpolate(raster, faces, texture.uv[drawn])
    window = pages[atlas.face_pages[own[0]]][low[1] :, low[0] :][:height, :width]
    window[covered, :3] = look_up(texture, texture.face_pages[drawn[raster.faces[covered]]], uv)
    window[covered, 3] = 255
