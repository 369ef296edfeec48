"""Blunders among surveyed coordinates, and how far a result is from what was measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from meshwright.geometry import Array, SparseModel
from meshwright.geometry.control import Target
from meshwright.georef.adjust import Adjusted, Block, adjust, gps_errors
from meshwright.georef.marks import intersect

_FEWEST_TO_TEST = 5
_FALSE_ALARM = 2e-4
"""The chance that one sound coordinate is taken for a blunder."""


def ground_pixel(model: SparseModel) -> float:
    """The median width of a pixel at the sparse points, in the model's units."""
    widths = [
        camera.project(model.points[model.track_points[rows]])[1] / camera.intrinsics.focal
        for camera, rows in zip(model.cameras, model.observations(), strict=True)
    ]
    return float(np.median(np.concatenate(widths)))


def without_blunders(start: Block) -> tuple[Adjusted, dict[int, str]]:
    """Adjust, then again without the worst control point for as long as the rest refute it."""
    adjusted, blunders = adjust(start), {}
    while len(start.control) >= _FEWEST_TO_TEST:
        control = start.control
        residuals = adjusted.block.marks.points[control.rows] - control.positions
        scores = np.nan_to_num(residuals * adjusted.left_out) / adjusted.control_sigmas**2
        worst = int(scores.max(axis=1).argmax())
        row = int(control.rows[worst])
        fewer = replace(start, control=control.select(control.rows != row))
        trial = adjust(fewer)
        error = np.nan_to_num(trial.block.marks.points[row] - control.positions[worst])
        expected = np.sqrt(trial.control_sigmas**2 + np.diag(trial.covariances[row]))
        # Only the survey's share of that is an estimate from few samples (Welch, Satterthwaite).
        freedom = (trial.redundancy + 1) * (expected / trial.control_sigmas) ** 4
        if np.all(np.abs(error) < expected * stdtrit(freedom, 1 - _FALSE_ALARM)):
            break
        blunders[row] = f"it is {np.linalg.norm(error):.2f} m from where the other points put it"
        start, adjusted = fewer, trial
    return adjusted, blunders


def accuracy_facts(
    adjusted: Adjusted,
    targets: Sequence[Target],
    surveyed: Sequence[Array],
    rejected: dict[str, str],
) -> dict[str, Any]:
    """A target's error is that of the point which its marks alone give, as a user would find it."""
    block = adjusted.block
    cameras = {camera.name: camera for camera in block.ties.cameras}
    left_out = dict(zip(block.control.rows.tolist(), adjusted.left_out, strict=True))
    rows: list[dict[str, Any]] = []
    for i, (target, position) in enumerate(zip(targets, surveyed, strict=True)):
        if target.position and (point := intersect(target.marks, cameras)) is not None:
            role = "check" if target.check else "control" if i in left_out else "rejected"
            errors = {"error": _listed(point - position), "leave_one_out": _listed(left_out.get(i))}
            rows.append({"name": target.name, "role": role, "marks": len(target.marks), **errors})
    facts: dict[str, Any] = {
        "scale": "measured",
        "gps": _summary(list(gps_errors(block, adjusted.gps_shift))),
        "control": _summary([row["error"] for row in rows if row["role"] == "control"]),
        "leave_one_out": _summary([row["leave_one_out"] for row in rows if row["leave_one_out"]]),
        "check": _summary([row["error"] for row in rows if row["role"] == "check"]),
        "targets": rows,
        "distances": distance_facts(block.marks.points, targets, block.distances),
        "rejected": rejected,
    }
    if facts["gps"] and facts["control"]:
        facts["gps_shift"] = _listed(adjusted.gps_shift)
    return facts


def distance_facts(
    points: Array, targets: Sequence[Target], distances: Sequence[tuple[int, int, float]]
) -> list[dict[str, Any]]:
    return [
        {
            "first": targets[first].name,
            "second": targets[second].name,
            "length": length,
            "error": round(float(np.linalg.norm(points[first] - points[second])) - length, 6),
        }
        for first, second, length in distances
    ]


def _listed(error: Array | None) -> list[float | None] | None:
    if error is None or np.isnan(error).all():
        return None
    return [None if np.isnan(value) else round(value, 5) for value in error.tolist()]


def _summary(rows: list[Any]) -> dict[str, Any] | None:
    if not rows:
        return None
    squares = np.array(rows, float) ** 2
    heights = squares[~np.isnan(squares[:, 2]), 2]
    return {
        "count": len(rows),
        "horizontal_rmse": round(float(np.sqrt(squares[:, :2].sum(axis=1).mean())), 5),
        "vertical_rmse": round(float(np.sqrt(heights.mean())), 5) if len(heights) else None,
        "mean_error": round(float(np.sqrt(np.nansum(squares, axis=1)).mean()), 5),
    }
