"""Which way is up, judged by how the cameras were held and by the floors and walls they saw."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from meshwright.geometry import Array, Camera
from meshwright.geometry.arrays import normalised

_LEVEL = np.sin(np.radians(15))
_AGREEING = 0.75
_PARALLEL = np.sin(np.radians(13)) ** 2
_PITCHES = np.radians(np.arange(-35, 55, 0.25))
"""Downward. A quarter turn further, floors would be walls."""
_SAMPLES = 4000
_NEIGHBOURS = 20


def estimate_up(cameras: Sequence[Camera], points: Array | None = None) -> Array:
    """The world's up as a unit vector.

    People keep a camera's x axis level however they pitch it, so up is square to all of those
    axes; on an orbit taken sideways, to the y axes. Where they are parallel, as along a facade, the
    pitch is that which makes the planes among the (N, 3) `points` level or plumb, and else none.
    Cameras that all look one way, with any heading, look down. If the cameras disagree, as when the
    subject was turned over, the first ones decide.
    """
    right, down, forward = np.stack([camera.rotation for camera in cameras], axis=1)
    view, top = forward.mean(axis=0), -down.mean(axis=0)
    if np.linalg.norm(view) > 0.95 and np.linalg.norm(top) < 0.7:
        return -normalised(view)
    up = _square_to(right, normalised(top))
    up = up if up @ (top - 0.5 * view) >= 0 else -up
    agreeing = np.mean((np.abs(right @ up) < _LEVEL) & ((down + 0.5 * forward) @ up < 0))
    if np.linalg.norm(top) < 0.5:
        sideways = _square_to(down, normalised(view))
        if np.mean(np.abs(down @ sideways) < _LEVEL) > max(agreeing, _AGREEING):
            return sideways if sideways @ view <= 0 else -sideways
    if agreeing < _AGREEING and len(cameras) >= 8:
        return estimate_up(cameras[: len(cameras) // 2], points)
    spreads, axes = np.linalg.eigh(right.T @ right / len(right))
    if spreads[1] < _PARALLEL and points is not None and len(points) > _NEIGHBOURS:
        ahead = normalised(view - axes[:, 2] * (view @ axes[:, 2]))
        above = np.cross(axes[:, 2], ahead)
        pitch = _plumb_pitch(points, above := above * np.sign(above @ top), ahead)
        return up if pitch is None else np.cos(pitch) * above - np.sin(pitch) * ahead
    return up


def _square_to(axes: Array, hint: Array) -> Array:
    """The direction that most of the axes are square to. `hint` decides what they leave open."""
    weights = np.ones(len(axes))
    for _ in range(10):
        scatter = (axes.T * weights) @ axes / weights.sum()
        direction = np.linalg.eigh(scatter - 0.01 * np.outer(hint, hint))[1][:, 0]
        weights = 1 / (1 + (axes @ direction / 0.1) ** 2)
    return direction


def _plumb_pitch(points: Array, above: Array, ahead: Array) -> float | None:
    """The cameras' pitch at which most small planes are level or plumb, if one stands out."""
    patches = points[KDTree(points).query(points[:: len(points) // _SAMPLES + 1], _NEIGHBOURS)[1]]
    normals = np.linalg.svd(patches - patches.mean(axis=1, keepdims=True), False)[2][:, 2]
    y, z = normals @ above, normals @ ahead
    # The kernel repeats every quarter turn, and is about 5 degrees wide.
    support = np.exp(8 * (np.cos(4 * (_PITCHES[:, None] - np.arctan2(-z, y))) - 1)) @ (y**2 + z**2)
    return float(_PITCHES[support.argmax()]) if support.max() > 2 * support.mean() else None
