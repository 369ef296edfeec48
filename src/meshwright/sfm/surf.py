"""SURF (Bay et al. 2008): the Hessian and Haar wavelets as box filters on an integral image."""

import math

import cv2
import numpy as np

from meshwright.compute.kernels import F, inline, kernel
from meshwright.geometry import Array
from meshwright.sfm.features import MAX_KEYPOINTS
from meshwright.sfm.peaks import refined_peaks, vertex

_OCTAVES = 4
_MIN_RESPONSE = 0.5
"""Of the determinant, with filters that are divided by their area, in squared grey levels."""
_SECTORS = 72
_SPREAD = 6.6


def detect_surf(pixels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """The strongest peaks of the Hessian's determinant, with 64 sums of wavelet responses each."""
    sums = cv2.integral(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), sdepth=cv2.CV_64F)
    found = np.vstack([_peaks(sums, octave) for octave in range(_OCTAVES)])
    if mask is not None:
        found = found[mask[found[:, 1].astype(int), found[:, 0].astype(int)]]
    found = found[np.argsort(-found[:, 3], kind="stable")[:MAX_KEYPOINTS]]
    descriptors = np.zeros((len(found), 4, 4, 4), np.float32)
    _describe(sums, found, np.zeros((_SECTORS, 2)), descriptors)
    return found[:, :2].astype(np.float32), descriptors.reshape(-1, 64)


def _peaks(sums: Array, octave: int) -> Array:
    """(N, 4): x, y, scale and response. A filter's side is three lobes."""
    step, lobes = 2**octave, 2 ** (octave + 1) * np.arange(1, 5) + 1
    layers = np.zeros((4, *(-(-(side - 1) // step) for side in sums.shape)), np.float32)
    for lobe, layer in zip(lobes, layers, strict=True):
        _determinants(sums, lobe, 3 * lobes[-1] // 2, step, layer)
    found = []
    for k in (1, 2):
        rivals = cv2.dilate(np.maximum(layers[k - 1], layers[k + 1]), None)
        places, heights = refined_peaks(layers[k], np.maximum(rivals, _MIN_RESPONSE))
        x, y = np.rint(places).astype(int).T
        lobe = lobes[k] + 2 * step * vertex(layers[k - 1, y, x], heights, layers[k + 1, y, x])
        found.append(np.column_stack([places * step + 0.5, 0.4 * lobe, heights]))
    return np.vstack(found)


@inline
def _box(sums: Array, left: int, top: int, width: int, height: int) -> float:
    right, bottom = left + width, top + height
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]


@kernel
def _determinants(sums: Array, lobe: int, margin: int, step: int, out: Array) -> None:
    side, wide, first = 3 * lobe, 2 * lobe - 1, margin // step + 1
    for row in range(first, out.shape[0] - first):
        for column in range(first, out.shape[1] - first):
            x, y = column * step, row * step
            xx = _box(sums, x - side // 2, y - lobe + 1, side, wide)
            xx -= 3 * _box(sums, x - lobe // 2, y - lobe + 1, lobe, wide)
            yy = _box(sums, x - lobe + 1, y - side // 2, wide, side)
            yy -= 3 * _box(sums, x - lobe + 1, y - lobe // 2, wide, lobe)
            xy = _box(sums, x + 1, y + 1, lobe, lobe) + _box(sums, x - lobe, y - lobe, lobe, lobe)
            xy -= _box(sums, x - lobe, y + 1, lobe, lobe) + _box(sums, x + 1, y - lobe, lobe, lobe)
            out[row, column] = (xx * yy - 0.81 * xy * xy) / side**4


@inline
def _haar(sums: Array, at_x: float, at_y: float, half: int) -> tuple[float, float]:
    """The wavelets' responses along x and y, or zeros if they reach past the image."""
    x, y = math.floor(at_x + 0.5), math.floor(at_y + 0.5)
    if min(x, y) < half or x + half >= sums.shape[1] or y + half >= sums.shape[0]:
        return 0.0, 0.0
    whole = _box(sums, x - half, y - half, 2 * half, 2 * half)
    right, lower = _box(sums, x, y - half, half, 2 * half), _box(sums, x - half, y, 2 * half, half)
    return 2 * right - whole, 2 * lower - whole


@inline
def _direction(sums: Array, x: float, y: float, scale: float, sectors: Array) -> float:
    """That of the longest sum of responses within a window of 60 degrees."""
    sectors[:] = 0
    for i in range(-6, 7):
        for j in range(-6, 7):
            if i * i + j * j <= 36:
                dx, dy = _haar(sums, x + i * scale, y + j * scale, int(2 * scale + 0.5))
                sector = int((math.atan2(dy, dx) / math.tau + 1) * _SECTORS) % _SECTORS
                weight = math.exp(-(i * i + j * j) / (2 * 2.5**2))
                sectors[sector, 0] += weight * dx
                sectors[sector, 1] += weight * dy
    best_x = best_y = 0.0
    for first in range(_SECTORS):
        dx = dy = 0.0
        for sector in range(first, first + _SECTORS // 6):
            dx, dy = dx + sectors[sector % _SECTORS, 0], dy + sectors[sector % _SECTORS, 1]
        if dx * dx + dy * dy > best_x * best_x + best_y * best_y:
            best_x, best_y = dx, dy
    return math.atan2(best_y, best_x)


@kernel
def _describe(sums: Array, found: Array, sectors: Array, out: Array) -> None:
    """In each of 4x4 cells of 5x5 samples, sum the responses along and across, and their sizes."""
    for k in range(len(found)):
        x, y, scale = found[k, 0], found[k, 1], found[k, 2]
        angle = _direction(sums, x, y, scale, sectors)
        cos, sin = math.cos(angle), math.sin(angle)
        for i in range(20):
            for j in range(20):
                u, v = i - 9.5, j - 9.5
                at_x, at_y = x + scale * (cos * u - sin * v), y + scale * (sin * u + cos * v)
                dx, dy = _haar(sums, at_x, at_y, int(scale + 0.5))
                weight = math.exp(-(u * u + v * v) / (2 * _SPREAD**2))
                along, across = F(weight * (cos * dx + sin * dy)), F(weight * (cos * dy - sin * dx))
                for part, value in enumerate((along, across, abs(along), abs(across))):
                    out[k, i // 5, j // 5, part] += value
