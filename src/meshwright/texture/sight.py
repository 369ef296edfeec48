"""What one photo sees of the mesh, and how well."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from meshwright.compute.kernels import I32, F, inline, kernel
from meshwright.geometry import Array, Mesh
from meshwright.geometry.triples import Triple, between, cross, dot, row
from meshwright.geometry.view import View, working_camera
from meshwright.render import rasterise

VISIBILITY_PIXELS = 500_000
FEATHER = 5
"""Pixels from an outline over which a view's worth fades in."""
BORDER = 0.04
"""The same from the frame, as a share of the side."""


@dataclass(frozen=True, eq=False)
class Sight:
    field: Array
    """(H, W, 2) float32, reduced: the farthest visible depth, and the view's worth."""
    faces: Array
    """(N,) int32: the faces that it sees at least in part."""
    worth: Array
    """(N,) float32: pixels per unit of area, lowered near outlines and for hidden parts."""
    colours: Array
    """(N, 3) uint8."""


def take_sight(mesh: Mesh, normals: Array, views: Sequence[View]) -> Sight:
    """`views` holds one view. `normals` are smoothed face normals."""
    view = views[0]
    camera = working_camera(view.camera, VISIBILITY_PIXELS)
    lens, raster = camera.intrinsics, rasterise(mesh, camera)
    depth, square = raster.depth, np.ones((3, 3), np.uint8)
    footprint = depth / np.float32(lens.focal)
    open_to_view = depth > 0
    if view.mask is not None:
        size = lens.width, lens.height
        subject = cv2.resize(view.mask * np.uint8(255), size, interpolation=cv2.INTER_AREA)
        # Pixels at the mask's edge are mixed with the background, and worth spreads by one more.
        open_to_view &= cv2.erode(subject, square, iterations=2) == 255

    smooth = open_to_view & (np.abs(cv2.Laplacian(depth, cv2.CV_32F)) < 10 * footprint)
    clearance = cv2.distanceTransform(smooth.view(np.uint8), cv2.DIST_L2, 3)
    feather = np.minimum(clearance / FEATHER + 0.03, 1)
    for axis, side in enumerate(depth.shape):
        inward = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
        feather *= np.expand_dims(np.minimum(inward / (BORDER * side), 1), 1 - axis)

    centres = mesh.vertices.take(mesh.faces[:, 0], axis=0) - mesh.frame.to_local(camera.centre)
    facing = np.abs(np.einsum("fi,fi->f", centres, normals)) / np.sqrt(
        np.einsum("fi,fi->f", centres, centres)
    )
    zoom = view.camera.intrinsics.focal
    density = (
        cv2.blur(facing.take(raster.faces) * open_to_view, (7, 7))
        * (zoom / np.where(depth > 0, depth, np.inf)) ** 2
    )
    limit = cv2.dilate(depth + 2 * footprint, square)
    worth = np.maximum(density * feather, cv2.dilate(density, square) * 0.003) * cv2.dilate(
        open_to_view.view(np.uint8), square
    )
    field = np.dstack([limit, worth]).astype(np.float32)

    image = cv2.resize(view.image, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
    worths, colours = (
        np.zeros(len(mesh.faces), np.float32),
        np.zeros((len(mesh.faces), 3), np.uint8),
    )
    _look_at_faces(raster.projected, mesh.faces, field, cv2.blur(image, (3, 3)), worths, colours)
    faces = np.flatnonzero(worths).astype(np.int32)
    return Sight(field, faces, worths[faces], colours[faces])


@inline
def worth_at(field: Array, x: float, y: float, depth: float) -> float:
    """The view's worth for a point at a pixel of the field, 0 if it is hidden or out of frame."""
    if depth <= 0 or x < 0 or y < 0 or x >= field.shape[1] or y >= field.shape[0]:
        return F(0)
    return field[I32(y), I32(x), 1] if depth <= field[I32(y), I32(x), 0] else F(0)


@inline
def _far_out(p: Triple, field: Array) -> bool:
    return (
        p[2] <= 0
        or abs(p[0] / p[2] / field.shape[1] - 0.5) > 1
        or abs(p[1] / p[2] / field.shape[0] - 0.5) > 1
    )


@kernel
def _look_at_faces(
    projected: Array, faces: Array, field: Array, image: Array, worths: Array, colours: Array
) -> None:
    """Probe each face that fronts the camera at its centre and near its corners."""
    for face in range(len(faces)):
        a, b, c = (
            row(projected, faces[face, 0]),
            row(projected, faces[face, 1]),
            row(projected, faces[face, 2]),
        )
        if (
            dot(cross(a, b), c) >= 0
            or _far_out(a, field)
            or _far_out(b, field)
            or _far_out(c, field)
        ):
            continue
        centre = between(between(a, b, 0.5), c, 1 / 3)
        seen, total, red, green, blue = 0, 0.0, 0, 0, 0
        for target in (centre, a, b, c):
            u, v, depth = between(centre, target, 0.7)
            x, y = u / depth, v / depth
            worth = worth_at(field, x, y, depth)
            if worth > 0:
                seen, total = seen + 1, total + worth
                red += image[I32(y), I32(x), 0]
                green += image[I32(y), I32(x), 1]
                blue += image[I32(y), I32(x), 2]
        if seen:
            worths[face] = total / 4 * (1 if seen == 4 else 0.1)
            colours[face, 0], colours[face, 1], colours[face, 2] = (
                red // seen,
                green // seen,
                blue // seen,
            )
