"""How sharp a picture is."""

import cv2
import numpy as np

from meshwright.geometry.arrays import Array

_SIDE = 1000


def shrunk(image: Array, side: int) -> Array:
    """The image with its longer side at most `side`."""
    scale = side / max(image.shape[:2])
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if scale < 1 else image


def sharpness(grey: Array) -> float:
    """The energy of fine detail over that of coarse detail, along the direction where it is least.

    Exposure and size cancel out, but the subject does not: compare pictures of the same thing.
    """
    fine = shrunk(grey, _SIDE)
    coarse = cv2.pyrDown(cv2.pyrDown(fine))
    return float(np.min(_energies(fine) / (_energies(coarse) + 1e-3)))


def _energies(grey: Array) -> Array:
    """Mean squared curvatures in four directions, as a shaken camera blurs along one."""
    xx, xy, yy = (cv2.Sobel(grey, cv2.CV_32F, order, 2 - order).ravel() for order in (2, 1, 0))
    mean = (xx + yy) / 2
    return np.array([bends @ bends for bends in (xx, yy, mean + xy, mean - xy)]) / len(xx)
