"""Measured positions of cameras or targets, and the similarity that puts a model onto them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from meshwright.align.similarity import fit_similarity
from meshwright.geometry import Array
from meshwright.geometry.arrays import transformed
from meshwright.geometry.control import Fix, Target

_GPS_ERROR = 2.0
"""Metres along each level axis, where none is stated. Heights are taken to be half as bad again."""
_TRIALS = 60
_WORST_SCALE_ERROR = 0.05
_INDEPENDENT = 9
"""Errors of GPS drift slowly, so that more positions than this tell hardly more."""


@dataclass(frozen=True, eq=False)
class Anchors:
    rows: Array
    """(A,) which cameras or targets."""
    positions: Array
    """(A, 3) metres, Z up. An unknown height is NaN."""
    sigmas: Array
    """(A, 3) standard deviations, stated or assumed."""
    stated: Array
    """(A, 3) bool."""

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, rows: Array | slice) -> "Anchors":
        return Anchors(self.rows[rows], self.positions[rows], self.sigmas[rows], self.stated[rows])

    def scaled(self, factors: Array) -> "Anchors":
        """With larger or smaller deviations, but none below what is stated."""
        factors = np.where(self.stated, np.maximum(factors, 1), factors)
        return replace(self, sigmas=self.sigmas * factors)

    @property
    def has_height(self) -> Array:
        return ~np.isnan(self.positions[:, 2])

    @property
    def sets_datum(self) -> Array:
        """(3,) whether any has a value on that axis."""
        return np.any(~np.isnan(self.positions), axis=0)

    @property
    def filled(self) -> Array:
        """The positions, with the usual height for those that have none."""
        return np.nan_to_num(self.positions, nan=median_known(self.positions)[2])


def gps_anchors(fixes: Sequence[Fix], photos: Sequence[str], unit: float) -> Anchors:
    """Those of these photos. `unit` is the metres in one unit of their positions."""
    index = {name: row for row, name in enumerate(photos)}
    fixes = [fix for fix in fixes if fix.photo in index]
    stated = np.array([(f.horizontal_error,) * 2 + (f.vertical_error,) for f in fixes], float)
    stated = stated.reshape(-1, 3)
    assumed = np.nan_to_num(stated[:, :1], nan=_GPS_ERROR) * (1, 1, 1.5)
    return Anchors(
        np.array([index[fix.photo] for fix in fixes], int),
        np.reshape([fix.position for fix in fixes], (-1, 3)) * unit,
        np.where(np.isnan(stated), assumed, stated),
        ~np.isnan(stated),
    )


def target_anchors(targets: Sequence[Target], unit: float) -> Anchors:
    """The control points. No file states their accuracy, so only residuals can tell."""
    rows = [row for row, target in enumerate(targets) if target.position and not target.check]
    positions = np.array([targets[row].position for row in rows], float).reshape(-1, 3) * unit
    sigmas = np.full(positions.shape, 0.001)
    return Anchors(np.array(rows, int), positions, sigmas, np.zeros(positions.shape, bool))


@dataclass(frozen=True, eq=False)
class Fit:
    world_from_model: Array
    """A 4x4 similarity."""
    anchors: Anchors
    """Those that fit."""
    outliers: Array
    """The `rows` of the others."""
    middle: Array
    """(3,) of the anchors that fit, in the model."""
    sigmas: Array
    """(3,) the anchors' usual deviation: as they state it, or as the fit shows if that is more."""
    axes: Array
    """(2, 3) level unit vectors, along the anchors' length and across it."""
    slope_errors: Array
    """(2,) radians by which the model may slope along each axis."""
    sets_scale: bool


def fit_anchors(points: Array, anchors: Anchors) -> Fit | None:
    """Fit (A, 3) points of a model to their anchors, of which up to half may be far off."""
    if len(anchors) < 3 or not np.ptp(points, axis=0).any():
        return None
    inliers = _inliers(points, anchors)
    points, anchors, outliers = points[inliers], anchors.select(inliers), anchors.rows[~inliers]
    world_from_model = fit_similarity(points, anchors.filled)
    placed = transformed(world_from_model, points)
    squares = np.nan_to_num(placed - anchors.positions) ** 2
    shown = np.sqrt(pooled(squares.sum(axis=0)) / max(len(points) - 2, 1))
    sigmas = np.maximum(shown, np.median(anchors.sigmas, axis=0))
    variances, axes = np.linalg.eigh(np.cov(placed[:, :2].T, bias=True))
    levers = np.sqrt(np.maximum(variances[::-1], 1e-18) * min(len(points), _INDEPENDENT))
    sets_scale = bool(sigmas[0] < _WORST_SCALE_ERROR * np.linalg.norm(levers))
    axes = np.column_stack([axes.T[::-1], np.zeros(2)])
    middle, slopes = points.mean(axis=0), sigmas[2] / levers
    return Fit(world_from_model, anchors, outliers, middle, sigmas, axes, slopes, sets_scale)


def may_set_scale(anchors: Anchors) -> bool:
    """Whether they lie far enough apart, which can be told before there is a model."""
    if len(anchors) < 3:
        return False
    lever = np.sqrt(anchors.positions[:, :2].var(axis=0).sum() * min(len(anchors), _INDEPENDENT))
    return bool(np.median(anchors.sigmas[:, 0]) < _WORST_SCALE_ERROR * lever)


def median_known(rows: Array) -> Array:
    """The median of each column without its NaNs, or 0 if it has nothing else."""
    columns = (column[~np.isnan(column)] for column in rows.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in columns])


def pooled(values: Array) -> Array:
    """(3,) values with x and y replaced by their mean."""
    return np.array([values[:2].mean(), values[:2].mean(), values[2]])


def _inliers(points: Array, anchors: Anchors) -> Array:
    """By least median of squares. It keeps what a model's own bending could explain."""
    random, wanted = np.random.default_rng(0), anchors.filled
    best, least = np.zeros(len(points)), np.inf
    for _ in range(_TRIALS):
        three = random.choice(len(points), 3, replace=False)
        if np.ptp(points[three], axis=0).any():
            placed = transformed(fit_similarity(points[three], wanted[three]), points)
            errors = np.linalg.norm(np.nan_to_num(placed - anchors.positions), axis=1)
            if (usual := np.sort(errors)[min(len(points) // 2 + 1, len(points) - 1)]) < least:
                best, least = errors, usual
    radius = np.median(np.linalg.norm(wanted - np.median(wanted, axis=0), axis=1))
    return best <= np.maximum(
        5 * np.linalg.norm(anchors.sigmas, axis=1), max(6 * least, radius / 10)
    )
