"""Standing a model upright where its anchors cannot: along one line, or with vague heights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.align.similarity import affine, scale_of
from meshwright.geometry import Array, SparseModel
from meshwright.geometry.arrays import normalised, transformed
from meshwright.georef.anchors import Fit

_VAGUE, _ROUGH = np.radians(1.0), np.radians(15.0)
_AERIAL_METRES = 25.0
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Level:
    axes: Array
    """(L, 3) the level directions along which the anchors leave the slope open."""
    ups: Array
    """(N, 3) up in each camera's frame."""


def levelled(
    model: SparseModel, fit: Fit, held_up: Array, pitches: Mapping[str, float]
) -> tuple[Array, Level]:
    """A `world_from_model` that takes the open slopes from how the cameras were held.

    `held_up` is the model's up if people held the camera. `pitches` are a gimbal's, in degrees.
    """
    scale = scale_of(fit.world_from_model)
    axes = fit.axes @ fit.world_from_model[:3, :3] / scale
    up = _gimbal_up(model, pitches)
    if up is None:
        up = _guessed_up(model, axes[fit.slope_errors < _ROUGH], held_up, scale)
    believable = np.abs(axes @ up) < 3 * fit.slope_errors + np.radians(5)
    open_ = ((fit.slope_errors > _VAGUE) & believable) | (fit.anchors.has_height.sum() < 3)
    level = Level(fit.axes[open_], np.array([camera.rotation @ up for camera in model.cameras]))
    if not open_.any():
        return fit.world_from_model, level
    up = normalised(up - (axes[~open_] @ up) @ axes[~open_])
    turn = Rotation.align_vectors([_UP, fit.axes[0]], [up, axes[0]], [np.inf, 1])[0]
    linear, middle = scale * turn.as_matrix(), fit.middle
    return affine(linear, transformed(fit.world_from_model, middle) - linear @ middle), level


def _gimbal_up(model: SparseModel, pitches: Mapping[str, float]) -> Array | None:
    known = [(np.radians(pitches[c.name]), c.rotation) for c in model.cameras if c.name in pitches]
    if 2 * len(known) < len(model.cameras):
        return None
    ups = np.array([(0, -np.cos(pitch), np.sin(pitch)) @ rotation for pitch, rotation in known])
    usual = normalised(np.median(ups, axis=0))
    agree = ups @ usual > np.cos(np.radians(10))
    return normalised(ups[agree].mean(axis=0)) if agree.mean() > 0.5 else None


def _guessed_up(model: SparseModel, level: Array, held_up: Array, metres: float) -> Array:
    """Up is square to the cameras' x axes and to the (L, 3) directions known to be about level."""
    right, down, forward = np.stack([camera.rotation for camera in model.cameras], axis=1)
    view, top = forward.mean(axis=0), -down.mean(axis=0)
    sideways = right.T @ right / len(right)
    spreads, directions = np.linalg.eigh(sideways + level.T @ level)
    if np.linalg.eigvalsh(sideways)[1] > 0.05:
        up = held_up
    elif spreads[1] > 0.05:
        up = directions[:, 0] * np.sign(directions[:, 0] @ (top - view))
    else:  # The cameras moved sideways along one line: past a facade, or over land.
        middle = np.median(model.points, axis=0)
        offsets = model.points - middle
        near = np.linalg.norm(offsets, axis=1) <= np.quantile(np.linalg.norm(offsets, axis=1), 0.9)
        normal = np.linalg.eigh(np.cov(offsets[near].T))[1][:, 0]
        clearance = normal @ (np.mean([c.centre for c in model.cameras], axis=0) - middle)
        normal *= np.sign(clearance)
        over_land = normal @ top > 0.5 or abs(clearance) * metres > _AERIAL_METRES
        up = normal if over_land and normal @ top > -0.25 else held_up
    looks_down = np.linalg.norm(view) > 0.95 and -normalised(view) @ up > np.cos(_ROUGH)
    return -normalised(view) if looks_down else up
