"""Photos as an ideal pinhole camera would have taken them, at a working size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import cv2
import numpy as np

from meshwright.compute import Lazy, fingerprint
from meshwright.errors import InputError
from meshwright.geometry.arrays import Array
from meshwright.geometry.camera import Camera, Intrinsics
from meshwright.geometry.photo import Photo

CACHED_PIXELS = 60_000_000


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    image: Array
    """(H, W, 3) uint8."""
    mask: Array | None
    """(H, W) bool, false where the photo's mask or the lens leaves nothing."""


def working_camera(camera: Camera, max_pixels: int) -> Camera:
    """The camera without distortion, and reduced if it has more than `max_pixels`."""
    lens = camera.intrinsics.pinhole()
    scale = min(1.0, math.sqrt(max_pixels / (lens.width * lens.height)))
    width, height = (max(1, round(side * scale)) for side in (lens.width, lens.height))
    return camera.with_intrinsics(lens.resized(width, height))


def in_view(camera: Camera, pixels: Array, depths: Array) -> Array:
    """Which of the points that `camera.project` returned lie within its picture."""
    size = camera.intrinsics.width, camera.intrinsics.height
    return (depths > 0) & np.all((pixels >= 0) & (pixels < size), axis=1)


def undistort(photo: Photo, camera: Camera, max_pixels: int) -> View:
    ideal = working_camera(camera, max_pixels)
    size = ideal.intrinsics.width, ideal.intrinsics.height
    image = cv2.resize(photo.read(), size, interpolation=cv2.INTER_AREA)
    mask = None
    if photo.read_mask:
        mask = cv2.resize(photo.read_mask() * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    if not camera.intrinsics.is_pinhole:
        x, y = _distorted_pixels(camera.intrinsics, ideal.intrinsics)
        image = cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        whole = np.full(image.shape[:2], 255, np.uint8)
        mask = cv2.remap(whole if mask is None else mask, x, y, cv2.INTER_NEAREST)
    return View(ideal, image, None if mask is None else mask > 127)


def lazy_views(photos: Sequence[Photo], cameras: Sequence[Camera], max_pixels: int) -> Lazy[View]:
    """A view per photo, made on demand. The latest are kept, up to `CACHED_PIXELS`."""
    for photo, camera in zip(photos, cameras, strict=True):
        lens = camera.intrinsics
        if (photo.width, photo.height) != (lens.width, lens.height):
            raise InputError(
                f"{photo.name} has {photo.width}x{photo.height} pixels, "
                f"but its camera describes {lens.width}x{lens.height}"
            )
    largest = min(max_pixels, max((photo.width * photo.height for photo in photos), default=1))
    load = lru_cache(max(1, CACHED_PIXELS // largest))(undistort)
    pairs = list(zip(photos, cameras, strict=True))
    return Lazy(
        tuple(partial(load, *pair, max_pixels) for pair in pairs),
        tuple(fingerprint(*pair, max_pixels) for pair in pairs),
    )


def _distorted_pixels(lens: Intrinsics, ideal: Intrinsics, step: int = 8) -> tuple[Array, Array]:
    """Where each ideal pixel lies in the resized photo, interpolated from every `step`th."""
    columns, rows = (np.arange(-1, side // step + 2) for side in (ideal.width, ideal.height))
    lattice = (np.stack(np.meshgrid(columns, rows), axis=-1) + 0.5) * step
    pixels = lens.to_pixels(ideal.to_rays(lattice.reshape(-1, 2)))
    pixels = pixels * (ideal.width / lens.width, ideal.height / lens.height) - 0.5
    coarse = np.nan_to_num(pixels, nan=-1e4).reshape(lattice.shape).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=step, fy=step)[step:, step:][: ideal.height, : ideal.width]
    return np.ascontiguousarray(fine[..., 0]), np.ascontiguousarray(fine[..., 1])
