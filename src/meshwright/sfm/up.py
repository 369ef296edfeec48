"""Which way is up, judged by how the cameras were held."""

from collections.abc import Sequence

import numpy as np

from meshwright.geometry import Array, Camera
from meshwright.geometry.arrays import normalised


def estimate_up(cameras: Sequence[Camera], points: Array | None = None) -> Array:
    """The world's up as a unit vector.

    People keep a camera's x axis level however they pitch it, so up is square to all of those
    axes; on an orbit taken sideways, to the y axes. Where they are parallel, as along a facade, it
    is the photos' own up. Cameras that all look one way, with any heading, look down.
    """
    right, down, forward = np.stack([camera.rotation for camera in cameras], axis=1)
    view, top = forward.mean(axis=0), -down.mean(axis=0)
    if np.linalg.norm(view) > 0.95 and np.linalg.norm(top) < 0.7:
        return -normalised(view)
    up = _square_to(right, normalised(top))
    if np.linalg.norm(top) < 0.5:
        sideways = _square_to(down, normalised(view))
        if np.abs(down @ sideways).mean() < np.abs(right @ up).mean():
            return sideways if sideways @ view <= 0 else -sideways
    return up if up @ (top - 0.5 * view) >= 0 else -up


def _square_to(axes: Array, hint: Array) -> Array:
    """The direction that most of the axes are square to. `hint` decides what they leave open."""
    weights = np.ones(len(axes))
    for _ in range(10):
        scatter = (axes.T * weights) @ axes / weights.sum()
        direction = np.linalg.eigh(scatter - 0.01 * np.outer(hint, hint))[1][:, 0]
        weights = 1 / (1 + (axes @ direction / 0.1) ** 2)
    return direction
