"""How far each vertex is likely to be from the true surface, judged by the evidence for it.

Three errors add in quadrature: the noise that is left after averaging the measurements, their
disagreement with the mesh, and the detail that they are too coarse to show. Where nothing was
measured, the error grows with the distance from what was.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from meshwright.compute import Workers, spans
from meshwright.compute.kernels import I32, F, kernel
from meshwright.errors import InputError
from meshwright.geometry import Array, DepthMap, Mesh, PointCloud
from meshwright.geometry.depth import GUESSED
from meshwright.geometry.nearby import nearby
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.tree import Tree

LEAST_NOISE, USUAL_NOISE = 0.02, 0.3
"""In pixel footprints: a floor, and what is assumed of a map that does not state its noise."""
BAND = 3.0
"""A depth within this many footprints of a vertex, or this many times its noise, is of it."""
GUESS = 1.0
"""The error of a depth that no other view confirms, in footprints."""
DRIFT = 0.25
"""The slope at which an invented surface leaves the true one."""
_RUN = 4096


def estimate_uncertainty(
    mesh: Mesh, evidence: Sequence[DepthMap] | PointCloud, *, workers: Workers | None = None
) -> Mesh:
    """The mesh with the attribute `uncertainty`, a distance in its own units.

    The evidence is depth maps, or a cloud from `prepare_cloud`. Depth maps also give `views`: how
    many of them measured the vertex.
    """
    workers = workers or Workers()
    if isinstance(evidence, PointCloud):
        variance, found = _from_points(mesh, evidence, workers), {}
    else:
        variance, views = _from_maps(mesh, evidence, workers)
        found = {"views": views}
    # The errors of neighbours are far from independent, and one vertex is a small sample.
    variance = np.maximum(variance, 0)
    for _ in range(2):
        variance = _around(mesh, variance)
    found["uncertainty"] = np.sqrt(variance).astype(np.float32)
    return replace(mesh, attributes={**mesh.attributes, **found})


def _from_maps(mesh: Mesh, depths: Sequence[DepthMap], workers: Workers) -> tuple[Array, Array]:
    """(V,) variances, and (V,) uint16 counts of views."""
    vertices, normals = np.ascontiguousarray(mesh.vertices, np.float32), mesh.vertex_normals()
    starts = np.arange(0, len(vertices), _RUN)
    boxes = [bound.reduceat(vertices, starts) for bound in (np.minimum, np.maximum)]
    corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T[:, None], *boxes)
    sums = np.zeros((len(vertices), 6))
    measure = partial(_measure, mesh.frame.origin, vertices, normals, corners)
    for rows, terms in workers.map("Weighing the evidence", measure, depths):
        _add(rows, terms, sums)
    weight, misfit, blur, views, passed, width = sums.T
    seen = weight > 0
    if not seen.any():
        return np.full(len(vertices), float(np.ptp(vertices, axis=0).max()) ** 2), views.astype(
            "u2"
        )
    variance = (1 + misfit + blur) / np.where(seen, weight, np.inf)
    # Views that look through a vertex vote against those that found it.
    variance += BAND**2 * width / np.maximum(passed, 1) * (passed / (passed + views + 1)) ** 2
    if not seen.all():
        gaps, donors = nearest(vertices[~seen], Tree.of(vertices[seen]), workers)
        variance[~seen] += (np.sqrt(variance[seen][donors]) + DRIFT * gaps) ** 2
    return variance, views.clip(0, 65535).astype(np.uint16)


def _measure(
    origin: Sequence[float], vertices: Array, normals: Array, corners: Array, depth: DepthMap
) -> tuple[Array, Array]:
    """The vertices that one map says something about, and its terms of their sums."""
    camera, lens = depth.camera, depth.camera.intrinsics
    projection = camera.projection(origin)
    x, y, z = np.moveaxis(corners @ projection[:, :3].T + projection[:, 3], -1, 0)
    beyond = np.array([x < 0, y < 0, x > lens.width * z, y > lens.height * z])
    firsts = _RUN * np.flatnonzero(~beyond.all(axis=1).any(axis=0))
    rows, terms = np.empty(len(firsts) * _RUN, np.int32), np.empty((len(firsts) * _RUN, 6), "f4")
    noise = np.full_like(depth.depth, USUAL_NOISE) if depth.noise is None else depth.noise
    pose = np.linalg.solve(lens.matrix, projection).astype(np.float32)
    numbers = tuple(map(F, (lens.fx, lens.fy, lens.cx, lens.cy, depth.resolution)))
    layers = (depth.depth, depth.normals, depth.confidence, noise)
    arrays = (np.require(layer, np.float32, ["C", "W"]) for layer in layers)
    count = _compare(vertices, normals, firsts, pose, numbers, *arrays, rows, terms)
    return rows[:count], terms[:count]


@kernel
def _compare(
    vertices: Array,
    normals: Array,
    firsts: Array,
    m: Array,
    lens: tuple[float, ...],
    depth: Array,
    slopes: Array,
    confidence: Array,
    noise: Array,
    rows: Array,
    terms: Array,
) -> int:
    fx, fy, cx, cy, resolution = lens
    count = 0
    for first in firsts:
        for vertex in range(first, min(first + _RUN, len(vertices))):
            a, b, c = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
            x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
            y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
            z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
            if z <= 0:
                continue
            u, v = fx * x / z + cx, fy * y / z + cy
            if u < 0 or v < 0 or u >= depth.shape[1] or v >= depth.shape[0]:
                continue
            i, j = I32(v), I32(u)
            found, footprint = depth[i, j], z / fx
            if found <= 0:
                continue
            a, b, c = normals[vertex, 0], normals[vertex, 1], normals[vertex, 2]
            nx = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c
            ny = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c
            nz = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c
            facing = -(nx * x + ny * y + nz * z) / np.sqrt(x * x + y * y + z * z)
            if facing < F(0.1):
                continue
            px, py = found * (F(j) + F(0.5) - cx) / fx, found * (F(i) + F(0.5) - cy) / fy
            height = nx * (px - x) + ny * (py - y) + nz * (found - z)
            sure = confidence[i, j] > F(GUESSED)
            spread = max(noise[i, j], F(LEAST_NOISE) if sure else F(GUESS))
            near = abs(found - z) * facing < F(BAND) * max(spread, F(1)) * footprint
            if not (near or (sure and found > z)):
                continue
            weight = facing / (spread * footprint) ** 2 if near else F(0)
            # A window that straddles a bend finds a tilted plane, and misses by its sagitta.
            cosine = nx * slopes[i, j, 0] + ny * slopes[i, j, 1] + nz * slopes[i, j, 2]
            sagitta = (F(1) - cosine) * F(0.5) * (resolution * footprint) ** 2
            rows[count], own = vertex, terms[count]
            own[0], own[1], own[2] = weight, weight * height * height, weight * sagitta
            own[3], own[4], own[5] = near and sure, not near, F(0) if near else footprint**2
            count += 1
    return count


@kernel
def _add(rows: Array, terms: Array, sums: Array) -> None:
    for n in range(len(rows)):
        for k in range(terms.shape[1]):
            sums[rows[n], k] += terms[n, k]


def _from_points(mesh: Mesh, cloud: PointCloud, workers: Workers) -> Array:
    """(V,) variances, from the eight points nearest to each vertex."""
    if not cloud.attributes.keys() >= {"noise", "spacing"}:
        raise InputError("the cloud has no `noise` and `spacing`; `prepare_cloud` measures them")
    tree, normals = Tree.of(cloud), mesh.vertex_normals()
    shift = np.subtract(mesh.frame.origin, cloud.frame.origin)

    def variance(span: slice) -> Array:
        places = mesh.vertices[span]
        distances, near = nearby(mesh.frame.to_world(places), tree, 8, Workers(1))
        offsets = cloud.points.take(near, axis=0) - (places + shift).astype(np.float32)[:, None]
        heights = np.einsum("vnk,vk->vn", offsets, normals[span])
        noise, spacing = (cloud.attributes[name][near[:, 0]] for name in ("noise", "spacing"))
        # Scatter that the noise explains averages out; the rest is shape that the mesh misses.
        misfit = np.maximum(np.mean(heights**2, axis=1) - noise**2, heights.mean(axis=1) ** 2)
        gap = np.maximum(distances[:, 0] - spacing, 0)
        return noise**2 / near.shape[1] + misfit + (DRIFT * gap) ** 2

    pieces = spans(len(mesh.vertices), 32768)
    return np.concatenate(list(workers.map("Weighing the evidence", variance, pieces)))


def _around(mesh: Mesh, values: Array) -> Array:
    """The mean of (V,) values over the faces at each vertex."""
    corners, count = mesh.faces.ravel(), len(values)
    sums = np.bincount(corners, np.repeat(values.take(mesh.faces.T).sum(axis=0), 3), count)
    faces = np.bincount(corners, minlength=count)
    return np.where(faces, sums / np.maximum(3 * faces, 1), values)
