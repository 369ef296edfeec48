"""Bundle adjustment with GPS, control points and distances, each weighted by its accuracy.

It is Gauss-Newton with the tie points eliminated. Targets stay among the unknowns, so that their
covariances are at hand: they give the accuracy of the survey itself and the leave-one-out errors.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from meshwright.geometry import Array, SparseModel
from meshwright.georef.anchors import Anchors, median_known, pooled
from meshwright.georef.bundle import (
    Unknowns,
    jacobian,
    lens_values,
    linearise,
    pixel_error,
    point_covariances,
)
from meshwright.georef.level import Level

_ITERATIONS = 25
_INDEPENDENT_TIES = 40
"""What a photo's ties count as, at most. They share the errors of its shutter and its lens, and
at their full number those would outvote the control."""
_LEVEL_ERROR = np.radians(0.5)
_EXIF_FOCAL_ERROR, _FOCAL_ERROR, _CENTRE_ERROR, _DISTORTION_ERROR = 0.02, 0.1, 0.01, 0.1

Rows = tuple[Array, sparse.csr_array]
"""Residuals in standard deviations, and their Jacobian."""


@dataclass(frozen=True, eq=False)
class Block:
    """All that is adjusted, in metres about an origin nearby."""

    ties: SparseModel
    marks: SparseModel
    """The same cameras, with the targets as points."""
    gps: Anchors
    control: Anchors
    distances: Sequence[tuple[int, int, float]]
    level: Level
    focals: Mapping[str, float]
    """By photo, where EXIF tells."""
    ground_pixel: float


@dataclass(frozen=True, eq=False)
class Adjusted:
    block: Block
    gps_shift: Array
    """(3,) by how much the GPS is off from the control."""
    control_sigmas: Array
    """(3,) how well the control was surveyed, by its residuals."""
    redundancy: Array
    """(3,) the degrees of freedom behind those."""
    covariances: Array
    """(K, 3, 3) of the targets."""
    left_out: Array
    """(A, 3) each control point's error without its own position; NaN if the rest do not tell."""


def adjust(start: Block) -> Adjusted:
    block, control = start, start.control
    unknowns = Unknowns.of(block.ties.cameras, len(block.marks.points))
    shift = median_known(gps_errors(block, np.zeros(3))) * control.sets_datum
    errors = block.marks.points[control.rows] - control.positions
    redundancy = np.full(3, max(len(control) - 2.0, 0))
    for _ in range(_ITERATIONS):
        gps = start.gps.scaled(_gps_factors(start.gps, gps_errors(block, shift)))
        squares = pooled(np.nansum(errors**2, axis=0))
        sigmas = np.sqrt((squares + block.ground_pixel**2) / (redundancy + 1))
        priors = [
            _lens_rows(start, block, unknowns),
            _gps_rows(block, gps, shift, unknowns),
            _control_rows(block, sigmas, unknowns),
            _distance_rows(block, unknowns),
            _level_rows(block, unknowns),
            _damping_rows(block, unknowns),
        ]
        step, points, solve = _step(block, priors, unknowns)
        cameras = unknowns.moved(block.ties.cameras, step)
        targets = block.marks.points + step[unknowns.targets]
        ties = replace(block.ties, cameras=cameras, points=points)
        block = replace(
            block, ties=ties, marks=replace(block.marks, cameras=cameras, points=targets)
        )
        shift = shift + step[unknowns.shift]
        covariances = _covariances(solve, unknowns)
        errors = targets[control.rows] - control.positions
        # The share of a position's error that shows in its residual (Foerstner 1979).
        shown = np.eye(3) - covariances[control.rows] * ~np.isnan(errors)[:, None] / sigmas**2
        redundancy = pooled(np.sum(np.einsum("aii->ai", shown) * ~np.isnan(errors), axis=0))
        if np.abs(step[unknowns.poses[:, 3:]]).max() < 0.02 * block.ground_pixel:
            break
    left_out = np.linalg.solve(shown + 1e-12 * np.eye(3), np.nan_to_num(errors)[..., None])[..., 0]
    left_out[np.isnan(errors)] = np.nan
    left_out[np.abs(np.linalg.eigvals(shown)).min(axis=1, initial=1) < 1e-3] = np.nan
    if len(control) < 4 and not len(block.gps):
        left_out[:] = np.nan
    return Adjusted(block, shift, sigmas, redundancy, covariances, left_out)


def _step(
    block: Block, priors: list[Rows], unknowns: Unknowns
) -> tuple[Array, Array, Callable[[Array], Array]]:
    """The step of the unknowns, the tie points after it, and a solver of the normal equations."""
    sigma = pixel_error(block.ties)
    marked, by_camera, by_target = linearise(block.marks, 2 * sigma, unknowns)
    spread = jacobian(
        np.ones((unknowns.targets.size, 1)), unknowns.targets.reshape(-1, 1), unknowns.count
    )
    residuals, rows = zip((marked, by_camera + by_target @ spread), *priors, strict=True)
    others = sparse.vstack(rows, "csr")
    tied, by_camera, by_point = linearise(block.ties, sigma, unknowns)
    weight = min(np.sqrt(_INDEPENDENT_TIES * len(unknowns.poses) / len(block.ties.track_points)), 1)
    tied, by_camera, by_point = weight * tied, weight * by_camera, weight * by_point
    inverse, coupling = point_covariances(by_point), by_point.T.tocsr() @ by_camera
    follows, alone = inverse @ coupling, inverse @ (by_point.T @ tied)
    normal = by_camera.T @ by_camera - coupling.T @ follows + others.T @ others
    slope = by_camera.T @ tied - coupling.T @ alone + others.T @ np.concatenate(residuals)
    scaling = sparse.diags_array(1 / np.sqrt(np.maximum(normal.diagonal(), 1e-12)))
    factors = splu(
        (scaling @ normal @ scaling + 1e-13 * sparse.eye_array(unknowns.count)).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )

    def solve(right: Array) -> Array:
        return scaling @ factors.solve(scaling @ right)

    step = -solve(slope)
    return step, block.ties.points - (alone + follows @ step).reshape(-1, 3), solve


def _covariances(solve: Callable[[Array], Array], unknowns: Unknowns) -> Array:
    found = np.empty((len(unknowns.targets), 3, 3))
    for target, columns in enumerate(unknowns.targets):
        right = np.zeros((unknowns.count, 3))
        right[columns, range(3)] = 1
        found[target] = solve(right)[columns]
    return found


def gps_errors(block: Block, shift: Array) -> Array:
    centres = np.array([camera.centre for camera in block.ties.cameras])
    return centres[block.gps.rows] - shift - block.gps.positions


def _gps_factors(gps: Anchors, errors: Array) -> Array:
    """(3,) how much larger the errors are than their deviations, which count as one more sample."""
    squares = pooled(np.nansum((errors / gps.sigmas) ** 2, axis=0))
    return np.sqrt((squares + 1) / np.maximum(np.sum(~np.isnan(errors), axis=0) - 1, 1))


def _rows(errors: Array, sigmas: Array, slopes: Array, columns: Array, unknowns: Unknowns) -> Rows:
    """`slopes` and `columns` have one more axis than `errors`."""
    values = np.broadcast_to(slopes / sigmas[..., None], (*errors.shape, columns.shape[-1]))
    return (errors / sigmas).ravel(), jacobian(values, columns, unknowns.count)


def _gps_rows(block: Block, gps: Anchors, shift: Array, unknowns: Unknowns) -> Rows:
    """Beside control, GPS gives shape and no datum: all its positions may be off by one shift."""
    errors = gps_errors(block, shift)
    sigmas = np.where(np.isnan(errors), np.inf, np.hypot(gps.sigmas, errors / 3))
    columns = np.stack(np.broadcast_arrays(unknowns.poses[gps.rows, 3:], unknowns.shift), axis=-1)
    slopes = np.column_stack([np.ones(3), -1.0 * block.control.sets_datum])
    return _rows(np.nan_to_num(errors), sigmas, slopes, columns, unknowns)


def _control_rows(block: Block, sigmas: Array, unknowns: Unknowns) -> Rows:
    errors = block.marks.points[block.control.rows] - block.control.positions
    sigmas = np.where(np.isnan(errors), np.inf, sigmas)
    columns = unknowns.targets[block.control.rows, :, None]
    return _rows(np.nan_to_num(errors), sigmas, np.ones(1), columns, unknowns)


def _distance_rows(block: Block, unknowns: Unknowns) -> Rows:
    table = np.array(block.distances).reshape(-1, 3)
    ends = table[:, :2].astype(int)
    spans = block.marks.points[ends[:, 0]] - block.marks.points[ends[:, 1]]
    lengths = np.linalg.norm(spans, axis=1)
    slopes, columns = np.hstack([spans, -spans]) / lengths[:, None], unknowns.targets[ends]
    sigmas = np.full(len(table), block.ground_pixel / 4)
    return _rows(lengths - table[:, 2], sigmas, slopes, columns.reshape(-1, 6), unknowns)


def _level_rows(block: Block, unknowns: Unknowns) -> Rows:
    ups = block.level.ups[:, None]
    axes = block.level.axes @ np.array([camera.rotation.T for camera in block.ties.cameras])
    sigma = np.array(_LEVEL_ERROR * np.sqrt(len(ups)))
    errors, slopes = np.sum(axes * ups, axis=-1), np.cross(axes, ups)
    return _rows(errors, sigma, slopes, unknowns.poses[:, None, :3], unknowns)


def _damping_rows(block: Block, unknowns: Unknowns) -> Rows:
    """What nothing determines stays as it is, such as the size of a loosely tied group."""
    sigma = 3 * np.linalg.norm(np.std([camera.centre for camera in block.ties.cameras], axis=0))
    columns = unknowns.poses[:, 3:, None]
    return _rows(np.zeros(columns.shape[:2]), np.array(sigma), np.ones(1), columns, unknowns)


def _lens_rows(start: Block, block: Block, unknowns: Unknowns) -> Rows:
    """Photos that all look one way leave the lens open, so it stays near what is known of it."""
    errors, sigmas, columns = [], [], []
    for i in np.unique(unknowns.lenses, return_index=True)[1]:
        first = start.ties.cameras[i]
        known, side = lens_values(first.intrinsics), first.intrinsics.width
        known[0] = block.focals.get(first.name, known[0])
        focal = known[0] * (_EXIF_FOCAL_ERROR if first.name in block.focals else _FOCAL_ERROR)
        sigmas += [focal, *[_CENTRE_ERROR * side] * 2, *[_DISTORTION_ERROR] * (len(known) - 3)]
        errors += list(lens_values(block.ties.cameras[i].intrinsics) - known)
        columns += list(unknowns.lenses[i] + np.arange(len(known)))
    table = np.array(errors), np.array(sigmas), np.ones(1), np.array(columns)[:, None]
    return _rows(*table, unknowns)
