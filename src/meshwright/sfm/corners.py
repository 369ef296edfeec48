"""Corner detectors. Those that come without a descriptor get RootSIFT's, turned to the gradient."""

import cv2
import numpy as np

from meshwright.geometry import Array
from meshwright.sfm.features import MAX_KEYPOINTS, positions, root_sift
from meshwright.sfm.peaks import refined_peaks

_SIGMA = 1.6
"""The scale at which corners are described, in pixels of their octave."""
_LAYERS = 3
_HARRIS_K = 0.04
_MIN_RESPONSE = 1e-3
"""In (grey levels per pixel) to the fourth."""
_FAST_THRESHOLD = 7
_SMALLEST_OCTAVE = 48


def detect_harris(pixels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """Peaks of the structure tensor's corner response, at one scale (Harris and Stephens 1988)."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    places, strengths = refined_peaks(_harris(grey.astype(np.float32), _SIGMA), _MIN_RESPONSE)
    return _described(grey, mask, places, strengths, np.zeros(len(places)))


def detect_harris_laplace(pixels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """Harris corners at the scales where the Laplacian peaks (Mikolajczyk and Schmid 2001)."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    image, octave = grey.astype(np.float32), 0
    found: list[tuple[Array, Array, Array]] = []
    while not found or min(image.shape) >= _SMALLEST_OCTAVE:
        sigmas = _SIGMA * 2 ** (np.arange(-1, _LAYERS + 1) / _LAYERS)
        blobs = np.stack([s**2 * np.abs(cv2.Laplacian(_smooth(image, s), -1)) for s in sigmas])
        for layer in range(_LAYERS):
            places, strengths = refined_peaks(_harris(image, sigmas[layer + 1]), _MIN_RESPONSE)
            columns, rows = np.rint(places).astype(int).T
            finer, here, coarser = blobs[layer : layer + 3, rows, columns]
            kept = (here > finer) & (here > coarser)
            levels = np.full(kept.sum(), octave * _LAYERS + layer)
            found.append((places[kept] * 2**octave, strengths[kept], levels))
        image, octave = _smooth(image, 0.8)[::2, ::2], octave + 1
    return _described(grey, mask, *map(np.concatenate, zip(*found, strict=True)))


def detect_fast(pixels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """Pixels with an arc of 9 in 16 that is all brighter or darker (Rosten and Drummond 2006)."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    found = cv2.FastFeatureDetector.create(_FAST_THRESHOLD).detect(grey)
    strengths = np.array([keypoint.response for keypoint in found])
    return _described(grey, mask, positions(found) - 0.5, strengths, np.zeros(len(found)))


def detect_orb(pixels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """Oriented FAST with rotated binary tests (Rublee et al. 2011).

    The 256 bits become signs, between which the angle grows with the Hamming distance.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    orb = cv2.ORB.create(MAX_KEYPOINTS, fastThreshold=_FAST_THRESHOLD)
    found, bits = orb.detectAndCompute(grey, None if mask is None else mask.astype(np.uint8))
    if bits is None:
        return np.empty((0, 2), np.float32), np.empty((0, 256), np.int8)
    # OpenCV multiplies a level's pixel numbers by its nominal scale, though its size was rounded.
    scales = orb.getScaleFactor() ** np.array([[keypoint.octave] for keypoint in found])
    size = np.array(grey.shape[::-1])
    places = ((positions(found) - 0.5) / scales + 0.5) * size / np.rint(size / scales)
    return places.astype(np.float32), 2 * np.unpackbits(bits, axis=1).view(np.int8) - 1


def _smooth(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _slopes(image: Array, sigma: float) -> list[Array]:
    smooth = _smooth(image, sigma)
    return [cv2.Sobel(smooth, cv2.CV_32F, order, 1 - order, scale=1 / 8) for order in (1, 0)]


def _harris(image: Array, sigma: float) -> Array:
    """The response, scaled so that it is comparable between values of `sigma`."""
    x, y = _slopes(image, 0.7 * sigma)
    xx, xy, yy = (_smooth(product, sigma) for product in (x * x, x * y, y * y))
    return (xx * yy - xy**2 - _HARRIS_K * (xx + yy) ** 2) * np.float32(sigma / _SIGMA) ** 4


def _described(
    grey: Array, mask: Array | None, places: Array, strengths: Array, levels: Array
) -> tuple[Array, Array]:
    """The strongest corners. `places` have pixel centres at integers; `levels` count layers."""
    columns, rows = np.rint(places).astype(int).T
    best = np.argsort(-strengths, kind="stable")
    best = (best if mask is None else best[mask[rows, columns][best]])[:MAX_KEYPOINTS]
    places, levels, degrees = places[best], levels[best].astype(int), np.zeros(len(best))
    image = grey.astype(np.float32)
    for octave in range(levels.max(initial=0) // _LAYERS + 1):
        for level in np.unique(levels[levels // _LAYERS == octave]):
            columns, rows = (places[levels == level] / 2**octave + 0.49).astype(int).T
            x, y = _slopes(image, 2.5 * _SIGMA * 2 ** (level % _LAYERS / _LAYERS))
            degrees[levels == level] = np.degrees(np.arctan2(y[rows, columns], x[rows, columns]))
        image = _smooth(image, 0.8)[::2, ::2]
    sizes = 2 * _SIGMA * 2 ** (levels / _LAYERS)
    codes = levels // _LAYERS | levels % _LAYERS << 8  # How OpenCV's SIFT names a layer.
    table = zip(
        places.tolist(), sizes.tolist(), (degrees % 360).tolist(), codes.tolist(), strict=True
    )
    keypoints = [cv2.KeyPoint(*place, size, angle, 0, code) for place, size, angle, code in table]
    histograms = cv2.SIFT.create().compute(grey, keypoints)[1] if keypoints else None
    return positions(keypoints), root_sift(histograms)
