"""Lays the faces out on pages: a chart is a patch of faces as its view projects it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meshwright.geometry import Array, Camera, Mesh
from meshwright.geometry.topology import components

PAGE = 4096
PADDING = 2
TILE = 256
"""Charts are cut about this many pixels long, so that their rectangles hold little waste."""
SWATCH = np.array([(0.5, 0.5), (1.5, 0.5), (0.5, 1.5)], np.float32)
"""A face that no view sees takes 2x2 texels, with a corner on each of these."""


@dataclass(frozen=True, eq=False)
class Atlas:
    corners: Array
    """(F, 3, 2) float32, in texels."""
    face_pages: Array
    """(F,) int32."""
    sizes: list[tuple[int, int]]
    """Width and height of each page."""
    scale: float
    """Texels per pixel."""
    charts: Array
    """(F,) int32."""
    placings: Array
    """(C, 3): each chart's scale, and then its shift in x and y, from pixels to texels."""


def lay_out(
    mesh: Mesh, twins: Array, labels: Array, cameras: Sequence[Camera], size: int | None
) -> Atlas:
    """Charts at a texel per pixel, or as much smaller as it takes to fit one page of `size`.

    If even the smallest charts overflow that page, there are further pages of the same size.
    """
    pixels = np.tile(SWATCH, (len(labels), 1, 1))
    order = np.argsort(labels, kind="stable")
    cuts = np.searchsorted(labels[order], np.arange(len(cameras) + 1))
    for camera, faces in zip(cameras, np.split(order, cuts)[1:], strict=False):
        corners = mesh.frame.to_world(mesh.vertices[mesh.faces[faces].ravel()])
        pixels[faces] = camera.project(corners)[0].reshape(-1, 3, 2)
    tiles = (pixels[:, 0] // TILE).astype(np.int32) & 15
    kinds = np.where(
        labels < 0, -1 - np.arange(len(labels)), labels << 8 | tiles[:, 0] << 4 | tiles[:, 1]
    )
    return lay_out_charts(pixels, components(twins, kinds), labels < 0, size)


def lay_out_charts(pixels: Array, charts: Array, swatches: Array, size: int | None) -> Atlas:
    """From (F, 3, 2) corners, each face's chart, and which faces are swatches of a fixed size."""
    order = np.argsort(charts, kind="stable")
    firsts = np.searchsorted(charts[order], np.arange(charts.max() + 1))
    ordered = pixels[order].reshape(-1, 2)
    low = np.floor(np.minimum.reduceat(ordered, 3 * firsts))
    extent = np.maximum.reduceat(ordered, 3 * firsts) - low
    swatch = swatches[order[firsts], None]

    side, scale = size or PAGE, 1.0
    while True:
        scales = np.minimum(
            scale, (side - 2 * PADDING - 1) / (extent.max(axis=1, keepdims=True) + 1e-3)
        )
        scales, margins = np.where(swatch, 1, scales), np.where(swatch, 0, PADDING)
        # On a tight page, a speck of a chart gets one texel and no padding.
        dot = (scale < 1) & (extent.max(axis=1, keepdims=True) * scale < 2)
        scales, margins = np.where(dot, 0, scales), np.where(dot, 0.5, margins)
        boxes = (np.ceil(extent * scales) + 2 * margins).astype(int)
        places, pages, sizes = pack(boxes, side)
        if size is None or len(sizes) == 1 or scale * TILE < 4:
            break
        scale *= min(0.97, side / math.sqrt(boxes.prod(axis=1).sum()))
    corners = (pixels - low[charts, None]) * scales[charts, None].astype(np.float32)
    corners += (places + margins)[charts, None]
    placings = np.column_stack([scales, places + margins - low * scales])
    return Atlas(corners, pages[charts], sizes, scale, charts, placings)


def pack(boxes: Array, side: int) -> tuple[Array, Array, list[tuple[int, int]]]:
    """Shelve (N, 2) widths and heights, tallest first. Returns corners, pages and page sizes."""
    order = np.argsort(-boxes[:, 1], kind="stable")
    square = math.sqrt(1.05 * boxes.prod(axis=1).sum())
    width = min(side, 16 * math.ceil(max(square, boxes[:, 0].max()) / 16))
    ends = np.concatenate([[0], np.cumsum(boxes[order, 0])])
    places, pages, heights = np.empty_like(boxes), np.empty(len(boxes), np.int32), [0]
    first = 0
    while first < len(boxes):
        last = int(np.searchsorted(ends, ends[first] + width, "right")) - 1
        shelf, height = order[first:last], int(boxes[order[first], 1])
        if heights[-1] + height > side:
            heights.append(0)
        places[shelf, 0], places[shelf, 1] = ends[first:last] - ends[first], heights[-1]
        pages[shelf], first = len(heights) - 1, last
        heights[-1] += height
    return places, pages, [(width, min(side, 16 * math.ceil(height / 16))) for height in heights]
