"""Masks for photos of a turntable: where the sparse points are, and what differs from the room."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes, distance_transform_edt
from scipy.spatial import KDTree

from meshwright.compute import Workers, select
from meshwright.geometry import Array, Camera, Photo, SparseModel
from meshwright.geometry.reading import bytes_to_read
from meshwright.geometry.sharpness import shrunk
from meshwright.geometry.view import in_view
from meshwright.sfm.turntable import Stand

_SIDE = 800
_SAMPLES = 24
_NEIGHBOURS = 6
_UNKNOWN = np.int16(999)
_CHANGE = 12
"""Grey levels."""
# Shares of the longer side.
_TRAVEL = 0.02
_GAP = 0.03
_SLACK = 0.004


def find_silhouettes(
    photos: Sequence[Photo],
    model: SparseModel,
    stands: Sequence[Stand],
    *,
    workers: Workers | None = None,
) -> Sequence[Array]:
    """A reduced bool mask for each photo. Each must have a camera and be in one of the stands."""
    workers = (workers or Workers()).each_taking(bytes_to_read(photos))
    camera_of = {camera.name: camera for camera in model.cameras}
    cameras = [camera_of[photo.name] for photo in photos]
    places = {
        name: (k, w) for k, s in enumerate(stands) for name, w in zip(s.names, s.warps, strict=True)
    }
    points = _sure_points(model, {name: warp for name, (_, warp) in places.items()})
    numbers, warps = zip(*(places[photo.name] for photo in photos), strict=True)
    members = [np.flatnonzero(np.equal(numbers, k)) for k in range(len(stands))]
    samples = [rows[:: len(rows) // _SAMPLES + 1] for rows in members]
    columns = ([select(column, rows) for rows in samples] for column in (photos, cameras, warps))
    rooms = workers.keep("Finding the background", partial(_room, points), *columns)
    each = [select(rooms, [number]) for number in numbers]
    return workers.keep("Masking", partial(_silhouette, points), photos, cameras, warps, each)


def _sure_points(model: SparseModel, warps: dict[str, Array]) -> Array:
    """What is left of the background gives points that hardly move against it, or lie apart."""
    places = np.full_like(model.track_pixels, np.nan)
    for camera, rows in zip(model.cameras, model.observations(), strict=True):
        if camera.name in warps and len(rows):
            back = cv2.perspectiveTransform(
                model.track_pixels[None, rows], np.linalg.inv(warps[camera.name])
            )
            places[rows] = back[0] / max(camera.intrinsics.width, camera.intrinsics.height)
    low, high = np.full((2, len(model.points), 2), np.nan)
    np.fmin.at(low, model.track_points, places)
    np.fmax.at(high, model.track_points, places)
    travel = np.linalg.norm(high - low, axis=1)
    points = model.points[~(travel < min(_TRAVEL, np.nanmedian(travel)))]
    apart = KDTree(points).query(points, [min(_NEIGHBOURS, len(points))])[0][:, 0]
    return points[apart <= 4 * np.median(apart)]


def _room(
    points: Array, photos: Sequence[Photo], cameras: Sequence[Camera], warps: Sequence[Array]
) -> Array:
    """(H, W, 3) int16: each pixel's median over the photos in which the subject leaves it free.

    Where it seldom does, the nearest other pixel's.
    """
    layers: list[Array] = []
    for photo, camera, warp in zip(photos, cameras, warps, strict=True):
        image, covered, warp = _reduced(points, photo, camera, warp)
        # A plain part of the subject has no points, and must not pass for the room.
        near = binary_fill_holes(~_grown(~_grown(covered, 3 * _GAP), 2.5 * _GAP))
        layer = np.where(near[..., None], _UNKNOWN, image)
        layer = _warped(layer, np.linalg.inv(warp))
        layers.append(_exposed_like(layer, layers[0]) if layers else layer)
    stack = np.sort(layers, axis=0)
    counts = (stack < _UNKNOWN).sum(axis=0, keepdims=True)
    room = np.take_along_axis(stack, counts // 2, axis=0)[0]
    return room[
        tuple(
            distance_transform_edt(counts[0, ..., 0] < min(3, counts.max()), return_indices=True)[1]
        )
    ]


def _silhouette(
    points: Array, photo: Photo, camera: Camera, warp: Array, rooms: Sequence[Array]
) -> Array:
    image, covered, warp = _reduced(points, photo, camera, warp)
    room = _warped(rooms[0], warp)
    image, window = _exposed_like(image, room), _disc(image, _SLACK)
    known = room[..., 0] < _UNKNOWN
    lowest, highest = cv2.erode(room, window), cv2.dilate(room * known[..., None], window)
    changed = np.maximum(lowest - image, image - highest).max(axis=2) > _CHANGE
    subject = (covered | known & changed & _grown(_hull(covered), 2 * _GAP)).astype(np.uint8)
    subject = cv2.morphologyEx(subject, cv2.MORPH_OPEN, window)
    subject = cv2.morphologyEx(subject, cv2.MORPH_CLOSE, _disc(image, 2 * _SLACK))
    parts = cv2.connectedComponents(subject)[1]
    return np.isin(parts, parts[covered]) & (subject > 0)


def _reduced(
    points: Array, photo: Photo, camera: Camera, warp: Array
) -> tuple[Array, Array, Array]:
    """At the working size: the int16 photo, where the points cover it, and the homography.

    Hidden points count too, as they lie within the outline all the same.
    """
    image = cv2.blur(shrunk(photo.read(), _SIDE), (3, 3)).astype(np.int16)
    scale = image.shape[1] / photo.width
    pixels, depths = camera.project(points)
    columns, rows = (pixels[in_view(camera, pixels, depths)] * scale).astype(int).T
    dots = np.zeros(image.shape[:2], bool)
    dots[rows.clip(max=len(dots) - 1), columns] = True
    covered = ~_grown(~_grown(dots, _GAP), _GAP + _SLACK)
    resize = np.diag([scale, scale, 1])
    return image, _grown(covered, _SLACK), resize @ warp @ np.linalg.inv(resize)


def _exposed_like(image: Array, other: Array) -> Array:
    """The image with the other's exposure and white balance."""
    a, b = (picture[::4, ::4].reshape(-1, 3) for picture in (image, other))
    both = (a[:, 0] < _UNKNOWN) & (b[:, 0] < _UNKNOWN)
    gains = np.median((b[both] + 1) / (a[both] + 1), axis=0) if both.any() else 1
    return np.where(image < _UNKNOWN, np.minimum(image * gains, 255), _UNKNOWN).astype(np.int16)


def _warped(image: Array, warp: Array) -> Array:
    options = {"flags": cv2.INTER_NEAREST, "borderValue": (int(_UNKNOWN),) * 3}
    return cv2.warpPerspective(image, warp, image.shape[1::-1], **options)


def _grown(mask: Array, radius: float) -> Array:
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
    return distance <= radius * max(mask.shape)


def _hull(mask: Array) -> Array:
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), 1)
    return hull > 0


def _disc(image: Array, radius: float) -> Array:
    width = 2 * max(1, round(radius * max(image.shape))) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
