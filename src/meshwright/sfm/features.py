"""Keypoints and their descriptors."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from meshwright.compute import Workers
from meshwright.geometry import Array, Photo
from meshwright.geometry.arrays import normalised
from meshwright.geometry.reading import bytes_to_read
from meshwright.geometry.sharpness import sharpness

Detector = Callable[[Array, Array | None], tuple[Array, Array]]
"""From (H, W, 3) uint8 pixels and an optional (H, W) bool mask to (N, 2) keypoints, with pixel
centres at 0.5, and (N, D) descriptors, which are compared by angle."""

WORKING_PIXELS = 2**21
"""Larger photos are shrunk for detection."""
MAX_KEYPOINTS = 6000

_SIFT_BYTES_PER_PIXEL = 240
_MIN_CONTRAST = 0.01


class Features(NamedTuple):
    keypoints: Array
    """(N, 2) float32, in the whole photo."""
    descriptors: Array
    """(N, D)."""
    colours: Array
    """(N, 3) uint8."""
    sharpness: float = 1.0


def detect_sift(pixels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """The strongest SIFT keypoints (Lowe 2004) with RootSIFT descriptors as bytes."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # OpenCV applies its limit before the mask, which would spend it on the background.
    limit = MAX_KEYPOINTS if mask is None else 0
    sift = cv2.SIFT.create(limit, 3, _MIN_CONTRAST, 10, 1.6, cv2.CV_8U, True)
    allowed = None if mask is None else mask.astype(np.uint8)
    found, histograms = sift.detectAndCompute(grey, allowed)
    best = np.argsort([-keypoint.response for keypoint in found], kind="stable")[:MAX_KEYPOINTS]
    return positions(found)[best], root_sift(histograms)[best]


def positions(keypoints: Sequence[cv2.KeyPoint]) -> Array:
    """OpenCV's keypoints as (N, 2) float32, with pixel centres at 0.5."""
    return np.asarray(cv2.KeyPoint.convert(keypoints), np.float32).reshape(-1, 2) + 0.5


def root_sift(histograms: Array | None) -> Array:
    """(N, 128) bytes from OpenCV's SIFT descriptors, of which it gives None if there are none."""
    if histograms is None:
        return np.empty((0, 128), np.uint8)
    roots = 512 * normalised(np.sqrt(histograms, dtype=np.float32))
    return np.rint(roots).clip(0, 255).astype(np.uint8)


def reduction(photo: Photo) -> float:
    """How many of a photo's pixels span one pixel of the image that the detector sees."""
    return max(1.0, math.sqrt(photo.width * photo.height / WORKING_PIXELS))


def find_features(
    photos: Sequence[Photo], detect: Detector, workers: Workers
) -> Sequence[Features]:
    largest = min(WORKING_PIXELS, max(photo.width * photo.height for photo in photos))
    workers = workers.each_taking(max(_SIFT_BYTES_PER_PIXEL * largest, bytes_to_read(photos)))
    return workers.keep("Finding features", partial(extract, detect), photos)


def extract(detect: Detector, photo: Photo) -> Features:
    """Run a detector on a photo at working size."""
    pixels, mask = photo.read(), photo.read_mask() if photo.read_mask else None
    size = round(photo.width / reduction(photo)), round(photo.height / reduction(photo))
    if size != (photo.width, photo.height):
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        if mask is not None:
            mask = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_AREA) > 0
    keypoints, descriptors = detect(pixels, mask)
    columns, rows = keypoints.astype(int).clip(0, np.subtract(size, 1)).T
    kept = np.ones(len(rows), bool) if mask is None else mask[rows, columns]
    keypoints = (keypoints * np.divide((photo.width, photo.height), size)).astype(np.float32)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return Features(
        keypoints[kept], descriptors[kept], pixels[rows, columns][kept], sharpness(grey)
    )


def unit(descriptors: Array) -> Array:
    """Descriptors as float32 unit vectors, whose products are their similarities."""
    return normalised(descriptors.astype(np.float32))
