"""Giving cameras their scale and their place on a map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from meshwright.align.similarity import affine
from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Array, Intrinsics, SparseModel
from meshwright.geometry.arrays import normalised, transformed
from meshwright.geometry.control import Control, Target
from meshwright.geometry.crs import GPS, convert, stretch_at, units_of
from meshwright.georef.accuracy import (
    accuracy_facts,
    distance_facts,
    ground_pixel,
    without_blunders,
)
from meshwright.georef.adjust import Block
from meshwright.georef.anchors import (
    Anchors,
    Fit,
    fit_anchors,
    gps_anchors,
    median_known,
    target_anchors,
)
from meshwright.georef.bundle import pixel_error, refitted, thinned
from meshwright.georef.level import levelled
from meshwright.georef.marks import locate_targets

COARSE = "The GPS positions are too coarse for a subject of this size, so they were not used."
_LEVELLED = (
    "The positions lie along a line or have vague heights, so the model's tilt also rests on how "
    "the cameras were held."
)
_FAR = "its coordinates are far from where the photos put it"
_MISFIT = (
    "the control points do not lie as they do in the photos: look for mistyped coordinates, "
    "mixed-up names, or northing before easting"
)
_FEW_PHOTOS = 80
"""Fewer photos than this can afford more ties each."""


@dataclass(frozen=True, eq=False)
class Placed:
    model: SparseModel
    crs: str | None
    """None if the control only gave a scale, in metres, or nothing."""
    facts: dict[str, Any]
    """Errors and blunders, in metres, as report.json has them under `survey`."""
    notes: tuple[str, ...] = ()


def georeference(
    model: SparseModel,
    control: Control,
    up: Array,
    *,
    focals: Mapping[str, float] | None = None,
    pitches: Mapping[str, float] | None = None,
    workers: Workers | None = None,
) -> Placed:
    """The model adjusted to its control, in that one's CRS, which must be true to scale.

    `up` is the model's, as `estimate_up` guesses it. By photo, `focals` are EXIF's in pixels and
    `pitches` a gimbal's in degrees. GPS too coarse for the model's size is not used.
    """
    marks, targets, rejected = locate_targets(model.cameras, control.targets)
    index = {target.name: i for i, target in enumerate(targets)}
    for name in (end for each in control.distances for end in (each.first, each.second)):
        if name not in index:
            raise InputError(f"the point {name} cannot be located: {rejected[name]}")
    distances = [(index[each.first], index[each.second], each.length) for each in control.distances]
    unit = float(units_of(control.crs)[0]) if control.crs else 1.0
    centres = np.array([camera.centre for camera in model.cameras])
    gps = gps_anchors(control.fixes, [camera.name for camera in model.cameras], unit)
    ground = target_anchors(targets, unit)
    by_gps = _fit(model, centres, gps)
    by_gps = by_gps if by_gps and by_gps.sets_scale else None
    notes = (COARSE,) * bool(control.fixes and not by_gps)
    by_ground = _fit(model, marks.points, ground)
    if by_ground and not by_ground.sets_scale:
        raise InputError(_MISFIT)
    if not control.crs or not (by_gps or by_ground):
        if any(target.position for target in control.targets):
            causes = "".join(f". {name}: {why}" for name, why in list(rejected.items())[:5])
            raise InputError(f"it takes 3 control points, and {len(ground)} can be used{causes}")
        return replace(_scaled(model, marks, targets, distances, rejected), notes=notes)
    for fit, items in ((by_gps, model.cameras), (by_ground, targets)):
        rejected |= {items[row].name: _FAR for row in (fit.outliers if fit else ())}
    gps = by_gps.anchors if by_gps else gps.select(slice(0))
    ground = by_ground.anchors if by_ground else ground

    best = min(filter(None, (by_ground, by_gps)), key=lambda fit: fit.slope_errors.max())
    world_from_model, level = levelled(model, best, up, pitches or {})
    world_from_model[:3, 3] += median_known(
        ground.positions - transformed(world_from_model, marks.points[ground.rows])
    )
    origin = np.median(transformed(world_from_model, model.points), axis=0)
    world_from_model[:3, 3] -= origin
    model, marks = (_with_full_lenses(each.moved(world_from_model)) for each in (model, marks))
    gps = replace(gps, positions=(gps.positions - origin) * _stretch(control.crs, origin / unit))
    ground = replace(ground, positions=ground.positions - origin)
    ties = thinned(model, max(_FEW_PHOTOS // len(centres), 1))

    progress = (workers or Workers()).progress
    progress("Georeferencing", 0, 1)
    adjusted, blunders = without_blunders(
        Block(ties, marks, gps, ground, distances, level, focals or {}, ground_pixel(ties))
    )
    ties = adjusted.block.ties
    model = refitted(replace(model, cameras=ties.cameras), pixel_error(ties))
    progress("Georeferencing", 1, 1)

    rejected |= {targets[row].name: why for row, why in blunders.items()}
    surveyed = [np.multiply(target.position or np.nan, unit) - origin for target in targets]
    facts = accuracy_facts(adjusted, targets, surveyed, rejected)
    model = model.moved(affine(np.eye(3) / unit, origin / unit))
    return Placed(model, control.crs, facts, notes + (_LEVELLED,) * bool(len(level.axes)))


def _stretch(crs: str, point: Array) -> Array:
    """A map stretches the ground a little. Flying heights must follow, or the ground would rise."""
    place = convert(point[None], crs, GPS)[0]
    return np.array([1, 1, np.sqrt(np.linalg.det(stretch_at(crs, place)))])


def _fit(model: SparseModel, points: Array, anchors: Anchors) -> Fit | None:
    """Positions in a plane fit as well with their axes swapped, but turn the model over."""
    fit = fit_anchors(points[anchors.rows], anchors)
    if fit and fit.sets_scale and fit.slope_errors.max() < 0.25:
        _, down, forward = np.mean([camera.rotation for camera in model.cameras], axis=0)
        if (down + forward) @ normalised(fit.world_from_model[2, :3]) > 0.7:
            swapped = replace(anchors, positions=anchors.positions[:, [1, 0, 2]])
            other = fit_anchors(points[anchors.rows], swapped)
            if other and other.sigmas[2] < 2 * fit.sigmas[2]:
                raise InputError("the positions turn the cameras upside down; easting comes first")
    return fit


def _scaled(
    model: SparseModel,
    marks: SparseModel,
    targets: list[Target],
    distances: list[tuple[int, int, float]],
    rejected: dict[str, str],
) -> Placed:
    if not distances:
        return Placed(model, None, {"scale": "arbitrary"})
    found = np.array([np.linalg.norm(marks.points[a] - marks.points[b]) for a, b, _ in distances])
    if found.min() < 2 * ground_pixel(model):
        raise InputError("the two ends of a distance are marked at one place")
    scale = found @ [length for _, _, length in distances] / (found @ found)
    rows = distance_facts(scale * marks.points, targets, distances)
    facts = {"scale": "measured", "distances": rows, "rejected": rejected}
    return Placed(model.moved(affine(scale * np.eye(3), np.zeros(3))), None, facts)


def _with_full_lenses(model: SparseModel) -> SparseModel:
    """One radial term cannot describe a real lens, and what is left over bends a flight."""

    def full(lens: Intrinsics) -> Intrinsics:
        if lens.model not in ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL"):
            return lens
        return replace(lens, model="OPENCV", distortion=(*lens.distortion, 0.0, 0.0, 0.0, 0.0)[:4])

    cameras = tuple(camera.with_intrinsics(full(camera.intrinsics)) for camera in model.cameras)
    return replace(model, cameras=cameras)
