"""How well the subject was seen: the `surface` and `viewpoints` parts of a report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from meshwright.geometry import Array, Camera, Mesh
from meshwright.geometry.arrays import normalised
from meshwright.render.orbit import Stance, some

SIDES = ("right", "back", "top", "left", "front", "underside")
MOST_VIEWS = 8
"""More are counted with these."""


def surface_facts(mesh: Mesh, stance: Stance) -> dict[str, Any] | None:
    """By area, and of the subject alone: a far background would outweigh it."""
    if "uncertainty" not in mesh.attributes:
        return None
    few = Mesh(mesh.vertices, some(mesh.faces, 200_000))
    places = stance.to_unit(mesh.frame.to_world(few.vertices[few.faces[:, 0]]))
    areas = few.face_areas() * (np.linalg.norm(places, axis=1) <= 1.001) + 1e-30
    shares, doubt = areas / areas.sum(), mesh.attributes["uncertainty"][few.faces].mean(axis=1)
    median, worst = _quantile(doubt, (0.5, 0.9), shares)
    facts: dict[str, Any] = {"unit": mesh.frame.unit, "size": 2 * stance.radius}
    facts |= {"uncertainty": {"median": median, "worst_tenth": worst}}
    if "views" not in mesh.attributes:
        return facts
    views = np.rint(mesh.attributes["views"][few.faces].mean(axis=1)).astype(int)
    facing = few.face_vectors() @ stance.axes.T
    sides = np.hstack([facing, -facing]).argmax(axis=1)
    facts["views"] = np.bincount(views.clip(0, MOST_VIEWS), shares, MOST_VIEWS + 1)
    facts["sides"] = {
        name: {"share": shares[own].sum(), "views": _quantile(views[own], 0.5, shares[own])}
        for index, name in enumerate(SIDES)
        if (own := sides == index).any()
    }
    return facts


def viewpoint_facts(cameras: Sequence[Camera], stance: Stance) -> dict[str, Any] | None:
    """For photos that look in at a subject: the widest gap, and the steepest view."""
    places = stance.to_unit(np.array([camera.centre for camera in cameras]))
    ways, looks = normalised(places), np.array([c.rotation[2] for c in cameras]) @ stance.axes.T
    level = np.flatnonzero(np.abs(ways[:, 2]) < 0.9)
    if len(level) < 4 or np.median(np.einsum("ni,ni->n", ways, looks)) > -0.8:
        return None
    angles = np.degrees(np.arctan2(ways[level, 1], ways[level, 0]))
    order = np.argsort(angles)
    gaps = np.diff(angles[order], append=angles.min() + 360)
    ends = level[order[[gaps.argmax(), (gaps.argmax() + 1) % len(gaps)]]]
    return {
        "widest_gap": round(float(gaps.max())),
        "between": [cameras[end].name for end in ends],
        "steepest": round(float(np.degrees(np.arcsin(ways[:, 2].max().clip(-1, 1))))),
    }


def _quantile(values: Array, share: Any, weights: Array) -> Any:
    return np.quantile(values, share, weights=weights, method="inverted_cdf")
