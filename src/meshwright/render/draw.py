"""Colour, depth and normal images of meshes and clouds, through any lens."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from meshwright.geometry import Array, Camera, Intrinsics, Mesh, PointCloud
from meshwright.geometry.arrays import transformed
from meshwright.geometry.sensor import measured_map
from meshwright.render.raster import rasterise
from meshwright.render.shade import render

Colour = tuple[int, int, int]
WHITE = (255, 255, 255)
_FAR = np.finfo(np.float64).max
_WIDEST = 4.0
"""The tangent of the angle from the axis beyond which a fisheye's picture is left empty."""


@dataclass(frozen=True, eq=False)
class Picture:
    colour: Array
    """(H, W, 3) uint8."""
    depth: Array
    """(H, W) float32 along z, 0 where nothing is seen."""
    normals: Array
    """(H, W, 3) float32 in the world's frame, 0 where nothing is seen."""


def draw(shape: Mesh | PointCloud, camera: Camera, background: Colour = WHITE) -> Picture:
    """Through the camera's pinhole. A mesh's colour is the mean of four samples a pixel."""
    if isinstance(shape, PointCloud):
        return _draw_points(shape, camera, background)
    lens, raster = camera.intrinsics, rasterise(shape, camera)
    fine = camera.with_intrinsics(lens.resized(2 * lens.width, 2 * lens.height))
    colour = render(shape, fine, background=background)
    colour = cv2.resize(colour, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
    normals = np.vstack([shape.face_normals(), (0, 0, 0)], dtype=np.float32)
    return Picture(colour, raster.depth, normals.take(raster.faces, axis=0))


def splat(cloud: PointCloud, camera: Camera) -> tuple[Array, Array]:
    """(H, W) indices of the points seen, or -1, and their depths. Points are squares that touch."""
    width, height = camera.intrinsics.width, camera.intrinsics.height
    x, y, z = transformed(camera.projection(cloud.frame.origin), cloud.points).T
    rows = np.flatnonzero((x > 0) & (y > 0) & (x < width * z) & (y < height * z))
    x, y = ((values[rows] / z[rows]).astype(int) for values in (x, y))
    # Depth above index in one word, whose order as a float is that of the depths.
    words = z[rows].astype(np.float32).view(np.uint32).astype(np.int64) << 32 | rows
    nearest = np.full((height + 1, width + 1), _FAR)
    np.minimum.at(nearest.ravel(), y * (width + 1) + x, words.view(np.float64))
    area = 64 * np.count_nonzero(np.bincount(y // 8 * (width // 8 + 1) + x // 8))
    side = 1 + round(1.5 * math.sqrt(area / max(len(rows), 1)))
    nearest = cv2.erode(nearest, np.ones((min(side, 5),) * 2, np.uint8))[:height, :width]
    words = np.where(nearest < _FAR, nearest.view(np.int64), 0xFFFFFFFF)
    return words.astype(np.int32), (words >> 32).astype(np.uint32).view(np.float32)


def _draw_points(cloud: PointCloud, camera: Camera, background: Colour) -> Picture:
    seen, depth = splat(cloud, camera)
    if cloud.normals is None:
        normals = measured_map(camera, depth, depth).normals @ camera.rotation.astype(np.float32)
    else:
        normals = cloud.normals.take(seen, axis=0)
    if cloud.colours is None:
        colour = (60 + 160 * np.abs(normals @ camera.rotation[2, :, None])).repeat(3, axis=2)
    else:
        colour = cloud.colours.take(seen, axis=0)
    covered = seen[..., None] >= 0
    return Picture(np.where(covered, colour, background).astype(np.uint8), depth, normals * covered)


def through_lens(draw_pinhole: Callable[[Camera], Any], camera: Camera) -> Picture:
    """With the camera's distortion, so that the picture lies over its photo."""
    lens = camera.intrinsics
    if lens.is_pinhole:
        found = draw_pinhole(camera)
        return Picture(found.colour, found.depth, found.normals)
    pixels = np.indices((lens.height, lens.width))[::-1].reshape(2, -1).T + 0.5
    rays = lens.to_rays(pixels)[:, :2].reshape(lens.height, lens.width, 2)
    usable = np.abs(rays).max(axis=2) < _WIDEST
    low, high = rays[usable].min(axis=0), rays[usable].max(axis=0)
    focal = min(lens.focal, 2 * max(lens.width, lens.height) / (high - low).max())
    width, height = (np.ceil((high - low) * focal).astype(int) + 2).tolist()
    centre = 1 - low * focal
    ideal = Intrinsics(width, height, focal, focal, *centre.tolist())
    found = draw_pinhole(replace(camera, intrinsics=ideal))
    places = np.where(usable[..., None], rays * focal + centre - 0.5, -9).astype(np.float32)
    return Picture(
        cv2.remap(found.colour, places, None, cv2.INTER_LINEAR, borderValue=WHITE),
        cv2.remap(found.depth, places, None, cv2.INTER_NEAREST),
        cv2.remap(found.normals, places, None, cv2.INTER_NEAREST),
    )


def normal_colours(normals: Array) -> Array:
    """uint8 colours of unit vectors, with -1 to 1 as 0 to 255. Zero vectors are black."""
    return np.rint((normals + 1) * 127.5 * normals.any(axis=-1, keepdims=True)).astype(np.uint8)


def sheet(pictures: Sequence[Array], columns: int, width: int = 400) -> Array:
    """(H, W, 3) uint8 pictures in rows, each fitted into a cell that is `width` pixels wide."""
    height = max(1, round(width * pictures[0].shape[0] / pictures[0].shape[1]))
    page = np.full((-(-len(pictures) // columns) * height, columns * width, 3), 255, np.uint8)
    for index, picture in enumerate(pictures):
        small = fitted(picture, width, height)
        top, left = index // columns * height, index % columns * width
        page[top : top + small.shape[0], left : left + small.shape[1]] = small
    return page


def fitted(picture: Array, width: int, height: int) -> Array:
    """Resized so that it just fits."""
    scale = min(width / picture.shape[1], height / picture.shape[0])
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
