"""Giving cameras their scale and their place on a map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from meshwright.align.similarity import affine, scale_of
from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Array, Intrinsics, SparseModel
from meshwright.geometry.arrays import transformed
from meshwright.geometry.control import Control, Target
from meshwright.geometry.crs import GPS, convert, stretch_at, units_of
from meshwright.georef.accuracy import (
    accuracy_facts,
    distance_facts,
    ground_pixel,
    without_blunders,
)
from meshwright.georef.adjust import Block
from meshwright.georef.anchors import Anchors, Fit, fit_anchors, gps_anchors, target_anchors
from meshwright.georef.bundle import pixel_error, refitted, thinned
from meshwright.georef.level import levelled
from meshwright.georef.marks import locate_targets

COARSE = "The GPS positions are too coarse for a subject of this size, so they were not used."
_LEVELLED = (
    "The positions lie along a line or have vague heights, so the model's tilt also rests on how "
    "the cameras were held."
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
    by_gps = fit_anchors(centres[gps.rows], gps)
    by_ground = _fit_ground(marks, ground, by_gps, control.targets, rejected)
    if by_gps and by_gps.sets_scale:
        far = (model.cameras[row].name for row in gps.rows[~by_gps.inliers])
        rejected |= dict.fromkeys(far, "its GPS position is far from where the photo was taken")
        gps = gps.select(by_gps.inliers)
    else:
        by_gps, gps = None, gps.select(slice(0))
    if by_ground:
        far = (targets[row].name for row in ground.rows[~by_ground.inliers])
        rejected |= dict.fromkeys(far, "its coordinates are far from where the photos put it")
        ground = ground.select(by_ground.inliers)
    fits = [(by_ground, ground, marks.points), (by_gps, gps, centres)]
    usable = [(fit, anchors, points[anchors.rows]) for fit, anchors, points in fits if fit]
    notes = (COARSE,) * bool(control.fixes and not by_gps)
    if not usable or not control.crs:
        return replace(_scaled(model, marks, targets, distances, rejected), notes=notes)

    fit, anchors, points = min(usable, key=lambda each: each[0].slope_errors.max())
    world_from_model, level = levelled(model, points, anchors, fit, up, pitches or {})
    if len(ground):
        offsets = ground.positions - transformed(world_from_model, marks.points[ground.rows])
        world_from_model[:3, 3] += np.ma.median(np.ma.masked_invalid(offsets), axis=0).filled(0)
    origin = np.median(transformed(world_from_model, model.points), axis=0)
    world_from_model[:3, 3] -= origin
    model, marks = (_with_full_lenses(each.moved(world_from_model)) for each in (model, marks))
    # A map stretches the ground a little. Flying heights must follow, or the ground would rise.
    stretch = np.linalg.det(
        stretch_at(control.crs, convert(origin[None] / unit, control.crs, GPS)[0])
    )
    start = Block(
        thinned(model, max(_FEW_PHOTOS // len(centres), 1)),
        marks,
        replace(gps, positions=(gps.positions - origin) * (1, 1, np.sqrt(stretch))),
        replace(ground, positions=ground.positions - origin),
        distances,
        level,
        focals or {},
        ground_pixel(model),
    )
    progress = (workers or Workers()).progress
    progress("Georeferencing", 0, 1)
    adjusted, blunders = without_blunders(start)
    model = refitted(
        replace(model, cameras=adjusted.block.ties.cameras), pixel_error(adjusted.block.ties)
    )
    progress("Georeferencing", 1, 1)
    rejected |= {targets[row].name: why for row, why in blunders.items()}
    surveyed = [np.multiply(t.position or np.nan, unit) - origin for t in targets]
    facts = accuracy_facts(adjusted, targets, surveyed, rejected)
    return Placed(
        model.moved(affine(np.eye(3) / unit, origin / unit)),
        control.crs,
        facts,
        notes + (_LEVELLED,) * bool(len(level.axes)),
    )


def _fit_ground(
    marks: SparseModel,
    ground: Anchors,
    by_gps: Fit | None,
    asked: tuple[Target, ...],
    rejected: dict[str, str],
) -> Fit | None:
    """None if there are too few control points, and GPS or distances will do instead."""
    points = marks.points[ground.rows]
    fit = fit_anchors(points, ground)
    if fit is None:
        if any(target.position for target in asked) and not (by_gps and by_gps.sets_scale):
            causes = "".join(f". {name}: {why}" for name, why in list(rejected.items())[:5])
            raise InputError(
                f"only {len(ground)} control points can be used, and it takes 3{causes}"
            )
        return None
    if not fit.sets_scale:
        raise InputError(
            "the control points do not lie as they do in the photos: look for mistyped "
            "coordinates, mixed-up names, or northing before easting"
        )
    views = np.array([camera.rotation[2] for camera in marks.cameras])
    climb = views.mean(axis=0) @ fit.world_from_model[2, :3] / scale_of(fit.world_from_model)
    swapped = fit_anchors(points, replace(ground, positions=ground.positions[:, [1, 0, 2]]))
    if (
        climb > 0.5
        and fit.slope_errors.max() < 0.25
        and swapped
        and swapped.sigmas[2] < 2 * fit.sigmas[2]
    ):
        raise InputError("the control points put the cameras under the ground; easting comes first")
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
