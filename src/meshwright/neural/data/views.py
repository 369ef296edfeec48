"""Pictures as networks take them: brightness and coverage, cropped to the object.

Cropping makes a picture's framing and the camera's distance of no account. All that is left of a
camera is its azimuth, from +z towards +x, and its elevation, in degrees.
"""

import logging
from pathlib import Path

import cv2
import numpy as np

from meshwright.errors import InputError
from meshwright.formats.corpora import read_view_angles
from meshwright.formats.rasters import read_raster
from meshwright.geometry import Array, Camera, Intrinsics, Mesh
from meshwright.neural.data.corpus import Shape
from meshwright.render import render

SIZE = 64
VIEWS = 24
DISTANCE = 2.5
FILL = 0.92
"""The share of a picture's side that the object takes."""
ELEVATIONS = (5, 45)

_log = logging.getLogger("meshwright")


def camera_at(azimuth: float, elevation: float, size: int) -> Camera:
    """One that sees all of a shape in the unit frame."""
    turn, rise = np.radians([azimuth, elevation])
    place = DISTANCE * np.array([np.sin(turn), np.tan(rise), np.cos(turn)]) * np.cos(rise)
    lens = Intrinsics(size, size, 1.35 * size, 1.35 * size, size / 2, size / 2)
    return Camera.looking_at("", lens, place, np.zeros(3), np.array([0, 1, 0]))


def views(shape: Shape) -> dict[str, Array]:
    """(VIEWS, 2, SIZE, SIZE) pictures and their (VIEWS, 2) angles: the set's own, or rendered."""
    if shape.renderings:
        try:
            angles = read_view_angles(shape.renderings) + np.array([shape.azimuth, 0])
            rows = np.arange(VIEWS) % len(angles)
            pictures = [read_picture(shape.renderings / f"{row:02}.png") for row in rows]
            return {"pictures": np.stack(pictures), "angles": angles[rows].astype(np.float32)}
        except InputError as error:
            _log.warning("Rendering in place of %s", error)
    rng = np.random.default_rng(shape.seed)
    azimuths = (np.arange(VIEWS) + rng.random(VIEWS)) * 360 / VIEWS
    angles = np.column_stack([azimuths, rng.uniform(*ELEVATIONS, VIEWS)]).astype(np.float32)
    return {"pictures": np.stack([_drawn(shape.mesh, *pair) for pair in angles]), "angles": angles}


def read_picture(path: Path) -> Array:
    """An image of one object, on a transparent or plain background."""
    pixels = read_raster(path)
    if pixels.dtype.kind != "u" or pixels.ndim not in (2, 3):
        raise InputError(f"{path}: is not a picture of 8 or 16 bits")
    pixels = np.atleast_3d(pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8))
    colours = np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)))
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 128:
        coverage = pixels[..., 3]
    else:
        coverage = _apart_from_background(colours, path)
    if coverage.max() < 128:
        raise InputError(f"{path}: shows nothing but its background")
    return cropped(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), coverage)


def cropped(brightness: Array, coverage: Array) -> Array:
    """(2, SIZE, SIZE) uint8 from two (H, W) ones. The brightness is 0 off the object."""
    x, y, width, height = cv2.boundingRect((coverage >= 128).view(np.uint8))
    picture = np.zeros((2, SIZE, SIZE), np.uint8)
    if width:
        across, down = (
            max(round(n * FILL * SIZE / max(width, height)), 1) for n in (width, height)
        )
        left = (SIZE - across) // 2
        top = (SIZE - down) // 2
        window = np.s_[y : y + height, x : x + width]
        layers = cv2.multiply(brightness[window], coverage[window], scale=1 / 255), coverage[window]
        for layer, channel in zip(layers, picture, strict=True):
            small = cv2.resize(layer, (across, down), interpolation=cv2.INTER_AREA)
            channel[top : top + down, left : left + across] = small
    return picture


def _drawn(mesh: Mesh, azimuth: float, elevation: float) -> Array:
    camera = camera_at(azimuth, elevation, 2 * SIZE)
    pixels = render(mesh, camera, clay=True, background=(0, 0, 0))[..., 1]
    return cropped(pixels, (pixels > 0) * np.uint8(255))


def _apart_from_background(colours: Array, path: Path) -> Array:
    border = np.vstack([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
    background = np.median(border, axis=0)
    roughness = np.quantile(np.abs(border - background).max(axis=1), 0.8)
    if roughness > 20:
        raise InputError(f"{path}: needs a plain or transparent background; cut the object out")
    margin = 8 + 2 * roughness
    apart = ~cv2.inRange(colours, background - margin, background + margin)
    _, labels, facts, _ = cv2.connectedComponentsWithStats(apart)
    areas = facts[:, cv2.CC_STAT_AREA]
    return apart * (areas >= areas[1:].max(initial=0) / 100)[labels]  # Without specks.
