"""Moves vertices along their normals until the photos, warped over the mesh, agree best.

Each round draws the mesh into every view, takes a Newton step on the NCC of each pixel's window
through the face that it sees, and spreads those steps over the vertices by their precision.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from scipy.sparse import csr_array

from meshwright.compute import Workers, select
from meshwright.geometry import Array, Mesh, Photo, SparseModel
from meshwright.geometry.view import View, lazy_views
from meshwright.render import interpolate, rasterise
from meshwright.stereo.devices import choose_device, matcher_for
from meshwright.stereo.levels import Pyramid
from meshwright.stereo.plan import Plan, plan_views
from meshwright.stereo.polish import MEASURED, PRECISION
from meshwright.stereo.schedule import bytes_to_match, schedule_for

ROUNDS = 2
FACING = 0.6
"""Faces seen at a cosine below this, and pixels near an outline, would bias the surface."""
OUTLINE = np.ones((11, 11), np.uint8)
STIFFNESS, DAMPING = 0.05, 0.5
"""The pull of each neighbour's shift, and of no shift, where the usual vertex's votes weigh 1."""


def refine_mesh(
    mesh: Mesh,
    photos: Sequence[Photo],
    model: SparseModel,
    *,
    device: str = "auto",
    workers: Workers | None = None,
) -> Mesh:
    """The same faces, with vertices that have moved by up to about a pixel in each round."""
    workers, device, work = (
        workers or Workers(),
        choose_device(device),
        schedule_for(photos, "high"),
    )
    views = lazy_views(photos, model.cameras, work.max_pixels)
    plans = {i: plan for i, plan in enumerate(plan_views(model, work.sources)) if plan.neighbours}
    workers = workers.each_taking(bytes_to_match(photos, work))
    groups = [select(views, (i, *plan.neighbours[: work.sources])) for i, plan in plans.items()]
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    links = csr_array((np.ones(len(starts), np.float32), (starts, ends)), (len(mesh.vertices),) * 2)
    for number in range(1, ROUNDS + 1):
        listen = partial(_votes, mesh, mesh.face_normals(), device)
        label, totals = f"Refining, round {number} of {ROUNDS}", np.zeros((2, len(mesh.vertices)))
        for votes in workers.map(label, listen, list(plans.values()), groups):
            totals += votes
        shifts = _smoothed(totals[0], totals[1], links).astype(np.float32)
        mesh = replace(mesh, vertices=mesh.vertices + shifts[:, None] * mesh.vertex_normals())
    return mesh


def _votes(mesh: Mesh, normals: Array, device: str, plan: Plan, views: Sequence[View]) -> Array:
    """(2, V): the first view's weighted shifts along the normals, and their weights."""
    pyramid = Pyramid(plan, list(views), [])
    camera, unit, lens = pyramid.camera, pyramid.unit(0), pyramid.camera.intrinsics
    raster = rasterise(mesh, camera)
    covered = raster.faces >= 0
    cells = np.flatnonzero(covered).astype(np.int32)
    faces, depth = raster.faces[covered], raster.depth[covered]
    nx, ny, nz = (normals @ camera.rotation.T.astype(np.float32)).take(faces, axis=0).T
    rows, columns = (i.astype(np.float32) + 0.5 for i in np.divmod(cells, lens.width))
    facing = nx * (columns - lens.cx) / lens.fx + ny * (rows - lens.cy) / lens.fy + nz

    outline = np.abs(cv2.Laplacian(raster.depth, -1)) > 4 * raster.depth / lens.focal
    clear = cv2.dilate(outline.view(np.uint8), OUTLINE) == 0
    if pyramid.view.mask is not None:
        clear &= pyramid.view.mask
    usable = (facing < -FACING) & clear[covered]
    facing, disparity = np.minimum(facing, -FACING), unit / depth
    planes = np.zeros((covered.size, 4), np.float32)
    planes[cells, :3] = (
        np.column_stack([facing, nx / lens.fx, ny / lens.fy]) * (disparity / facing)[:, None]
    )

    matcher = matcher_for(device)(pyramid.level(0, 1), planes)
    matcher.measure(cells[usable])
    found = matcher.results()[1][cells]
    outward = -facing * depth / disparity  # How far one pixel of disparity moves the surface.
    shift, weight = (found[:, MEASURED] - disparity) * outward, found[:, PRECISION] / outward**2
    shares = interpolate(raster, mesh.faces, np.broadcast_to(np.eye(3), (len(mesh.faces), 3, 3)))
    corners = mesh.faces.take(faces, axis=0).ravel()
    sums = [
        np.bincount(corners, (shares * v[:, None]).ravel(), len(mesh.vertices))
        for v in (weight * shift, weight)
    ]
    return np.array(sums)


def _smoothed(pulls: Array, weights: Array, links: csr_array) -> Array:
    """The shifts that best fit the votes and each other, by Jacobi iteration."""
    if not weights.any():
        return pulls
    usual = np.median(weights[weights > 0])
    stiffness = STIFFNESS * usual
    diagonal = weights + stiffness * links.sum(axis=1) + DAMPING * usual
    shifts = pulls / diagonal
    for _ in range(10):
        shifts = (pulls + stiffness * (links @ shifts)) / diagonal
    return shifts
