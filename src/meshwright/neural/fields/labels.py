"""What lens, mask and stereo say of each pixel of one photo."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch

from meshwright.geometry import Array, Camera, DepthMap, Photo
from meshwright.geometry.depth import GUESSED
from meshwright.geometry.view import undistort, working_camera
from meshwright.neural.fields.bounds import Bounds
from meshwright.neural.fields.lenses import Lenses

UNUSABLE, EMPTY, SUBJECT, UNMASKED, BACKDROP = range(5)
"""What a pixel is, by its lens, its mask and, without a mask, by stereo."""


def label_pixels(
    max_pixels: int, bounds: Bounds, photo: Photo, camera: Camera, single: Sequence[DepthMap]
) -> tuple[Camera, Array, Array]:
    """The pinhole camera, and its pixels' rows of `Pixels.bytes` and `Pixels.depths`."""
    view = undistort(photo, camera, max_pixels)
    kinds = np.full(view.image.shape[:2], SUBJECT if photo.read_mask else UNMASKED, np.uint8)
    if view.mask is not None:
        # A photo that is masked whole, as a blurred one is, says nothing of empty space.
        kinds[~view.mask] = EMPTY if view.mask.any() else UNUSABLE
    if not camera.intrinsics.is_pinhole:
        within_lens = undistort(replace(photo, read_mask=None), camera, max_pixels).mask
        kinds[~np.asarray(within_lens)] = UNUSABLE
    depth, confidence = _resampled(single[0], view.camera)
    # Stereo matches the outlines of highlights, which move. And a mask is surer than its guesses.
    doubtful = _burnt_out(view.image) | ((kinds == SUBJECT) & (confidence < 2 * GUESSED))
    kinds[(kinds == UNMASKED) & _backdrop(depth)] = BACKDROP
    depth[doubtful] = confidence[doubtful] = 0
    kinds[_hides_box(depth, view.camera, bounds)] = UNUSABLE
    busy = _bends(single[0], depth.shape) | ((depth == 0) & np.isin(kinds, (SUBJECT, UNMASKED)))
    stored = np.dstack([view.image, kinds, (255 * confidence).astype(np.uint8), busy])
    return view.camera, stored.reshape(-1, 6), (depth / np.float32(bounds.radius)).ravel()


def _burnt_out(image: Array) -> Array:
    """Patches that are white in every channel, with their rims."""
    white = cv2.erode((image.min(axis=2) >= 245).view(np.uint8), None)
    return np.asarray(cv2.dilate(white, None, iterations=max(image.shape) // 80 + 1) > 0)


def _hides_box(depth: Array, camera: Camera, bounds: Bounds) -> Array:
    """Where something stands between the camera and the box. No part of a field can show that."""
    small = working_camera(camera, 20_000)
    lens, lenses = small.intrinsics, Lenses([small], bounds, torch.device("cpu"))
    rays, lengths = lenses.rays(torch.zeros(lens.width * lens.height).long(), lenses.grid(0))
    near, far = rays.through(torch.tensor(bounds.corner))
    entries = (near * (near < far) * bounds.radius / lengths).view(lens.height, lens.width).numpy()
    return np.asarray((depth > 0) & (depth < cv2.resize(entries, depth.shape[::-1])))


def _bends(found: DepthMap, shape: tuple[int, ...]) -> Array:
    """Where normals vary by over about 10 degrees nearby, or the surface ends."""
    reach = max(found.depth.shape) // 40 | 3
    normals = cv2.blur(found.normals * (found.depth > 0)[..., None], (3, 3))
    lengths = np.linalg.norm(cv2.blur(normals, (reach, reach)), axis=2)
    return np.asarray(
        cv2.resize(((lengths > 0.01) & (lengths < 0.985)).view(np.uint8), shape[::-1]) > 0
    )


def _backdrop(depth: Array) -> Array:
    """The wide regions without depth that reach the frame: sky, or a plain wall or cloth."""
    reach = max(depth.shape) // 100 | 1
    wide = cv2.erode((depth == 0).view(np.uint8), np.ones((reach, reach), np.uint8))
    _, regions, stats, _ = cv2.connectedComponentsWithStats(wide, connectivity=4)
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    large = np.isin(np.arange(len(stats)), rim[rim > 0]) & (stats[:, 4] > 0.01 * depth.size)
    return np.asarray(large[regions])


def _resampled(found: DepthMap, camera: Camera) -> tuple[Array, Array]:
    """The depth and confidence at each of a camera's pixels, on the plane of the nearest cell."""
    lens, grid = camera.intrinsics, found.camera.intrinsics
    x, y = (
        (np.arange(lens.width) + 0.5 - lens.cx) / lens.fx,
        (np.arange(lens.height) + 0.5 - lens.cy) / lens.fy,
    )
    columns = np.clip(x * grid.fx + grid.cx, 0, grid.width - 1).astype(int)
    rows = np.clip(y * grid.fy + grid.cy, 0, grid.height - 1).astype(int)
    depth, normals, confidence = (
        a[rows][:, columns] for a in (found.depth, found.normals, found.confidence)
    )

    def facing(x: Array, y: Array) -> Array:
        along = normals[..., 0] * x.astype("f4") + normals[..., 1] * y.astype("f4")[:, None]
        return np.minimum(along + normals[..., 2], -0.05)

    nearest = facing((columns + 0.5 - grid.cx) / grid.fx, (rows + 0.5 - grid.cy) / grid.fy)
    return depth * nearest / facing(x, y), confidence
