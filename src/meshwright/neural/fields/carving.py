"""A first guess at the solid, carved from depth maps and masks."""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage

from meshwright.compute import Workers, spans
from meshwright.compute.kernels import F, kernel
from meshwright.geometry import Array
from meshwright.neural.fields.labels import BACKDROP, EMPTY, SUBJECT
from meshwright.neural.fields.pixels import Pixels

FRAMED, THROUGH, HIDDEN, ON, OUTSIDE = range(5)
"""The counts of views that a cell has."""
_MASKED = F(1e9)
"""How far a pixel outside its mask is free."""


def carve(pixels: Pixels, side: int, workers: Workers) -> Array:
    """(side, side, side) rough signed distances in the cube.

    A cell is solid if views find a surface in it, or if none sees through it and most have it
    behind a surface or within their mask. Masks overrule the rest.
    """
    votes = np.zeros((side, side, side, 5), np.uint16)
    for view, camera in enumerate(pixels.cameras):
        kinds, depths = pixels.of_view(view)
        # The nearest depth about a pixel speaks for it, so that edges and thin parts survive.
        known = np.select([kinds == EMPTY, kinds == BACKDROP], [_MASKED, _MASKED / 2], depths)
        nearest = cv2.erode(
            np.where((known > 0) | (kinds == SUBJECT), known, 2 * _MASKED), None, iterations=2
        )
        limits = np.dstack([depths, np.where(nearest > _MASKED, F(-1), nearest)])
        projection = camera.projection(pixels.bounds.centre) / (1, 1, 1, pixels.bounds.radius)
        workers.run("", partial(_vote_layers, projection.astype(F), limits, votes), spans(side, 16))
    framed, through, hidden, on, outside = np.moveaxis(votes, -1, 0)
    solid = (through <= on + hidden // 12) & (hidden + on > 0.4 * framed) & (framed >= 2)
    solid |= on > np.maximum(through, 1)
    solid &= outside <= framed // 20
    distances = ndimage.distance_transform_edt(~solid) - ndimage.distance_transform_edt(solid)
    return ((distances - 0.5 * np.sign(distances)) * 2 / side).astype(F)


def _vote_layers(projection: Array, limits: Array, votes: Array, layers: slice) -> None:
    _vote(projection, limits, layers.start, layers.stop, votes)


@kernel
def _vote(projection: Array, limits: Array, first: int, last: int, votes: Array) -> None:
    """`limits` holds each pixel's depth, and how far it is surely free: -1 if it tells nothing."""
    cell, p = F(2) / F(len(votes)), projection
    for i in range(first, last):
        for j in range(len(votes)):
            for k in range(len(votes)):
                x, y, z = (
                    F(i + 0.5) * cell - F(1),
                    F(j + 0.5) * cell - F(1),
                    F(k + 0.5) * cell - F(1),
                )
                depth = p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3]
                u = (p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) / max(depth, F(1e-6))
                v = (p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) / max(depth, F(1e-6))
                if depth > 0 and 0 <= u < limits.shape[1] and 0 <= v < limits.shape[0]:
                    surface, free = limits[int(v), int(u), 0], limits[int(v), int(u), 1]
                    votes[i, j, k, FRAMED] += 1
                    votes[i, j, k, OUTSIDE] += free == _MASKED
                    if surface > 0 and F(0) <= depth - surface < cell:
                        votes[i, j, k, ON] += 1
                    elif depth < free:
                        votes[i, j, k, THROUGH] += 1
                    elif free == 0 or F(0) < surface < depth:
                        votes[i, j, k, HIDDEN] += 1
