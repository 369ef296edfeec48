"""A simulated range scanner, and what looking at a mesh from outside tells of its sides."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.errors import InputError
from meshwright.geometry import Array, Camera, Intrinsics, Mesh, PointCloud
from meshwright.geometry.arrays import normalised
from meshwright.geometry.sampling import sample_surface
from meshwright.geometry.topology import components, opposites
from meshwright.geometry.welding import distinct_rows, welded
from meshwright.render import rasterise

_RANGE = 3.0
"""From the scanner to the mesh's middle, in radii of the mesh."""


@dataclass(frozen=True)
class Scanner:
    points: int = 3000
    noise: float = 0.005
    """The standard deviation, as a share of the mesh's longest side."""
    outliers: float = 0.0
    """The share of the points that are strewn over the mesh's box."""
    views: int = 0
    """Range images from random places, with noise along the rays; what none sees is missing.

    With 0, points lie evenly on all faces, and each coordinate has the noise.
    """


def scan(mesh: Mesh, scanner: Scanner, seed: int = 0) -> PointCloud:
    """Points in random order, with the true normals of their sources. Outliers have zeros."""
    rng, strays = np.random.default_rng([seed, 1]), round(scanner.outliers * scanner.points)
    count = scanner.points - strays
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    size = float((high - low).max())
    if scanner.views:
        directions = normalised(rng.standard_normal((scanner.views, 3)))
        points, normals, rays = _range_images(mesh, count, directions, rng)
        middle, radius = _ball_about(mesh)
        places = (middle + _RANGE * radius * directions).astype(np.float32)
        errors = rays * rng.standard_normal((count, 1))
    else:
        even = sample_surface(mesh, count, seed)
        points, normals, places = even.points, np.asarray(even.normals), None
        errors = rng.standard_normal((count, 3))
    strewn = rng.uniform(low - 0.05 * size, high + 0.05 * size, (strays, 3))
    points = np.vstack([points + scanner.noise * size * errors, strewn]).astype(np.float32)
    normals = np.vstack([normals, 0 * strewn]).astype(np.float32)
    cloud = PointCloud(points, normals, viewpoints=places, frame=mesh.frame)
    return cloud.select(rng.permutation(scanner.points))


def faced_outward(mesh: Mesh) -> Mesh:
    """Without doubled faces, and with each part turned to the side that is seen more.

    After this, `winding.contains` is right for meshes that have holes, parts that overlap, and
    parts that were modelled inside out.
    """
    mesh = welded(Mesh(mesh.vertices, mesh.faces, frame=mesh.frame))
    mesh = mesh.select(distinct_rows(np.sort(mesh.faces, axis=1))[0])
    parts, normals = components(opposites(mesh.faces)), mesh.face_normals()
    votes = np.zeros(len(parts))
    axes = Rotation.create_group("T").as_matrix() @ normalised(np.array([0.2, 0.5, 0.85]))
    for direction in axes:
        _, faces, rays = _look(mesh, direction, 96)
        facing = -np.sign(np.einsum("ni,ni->n", normals[faces], rays))
        votes += np.bincount(parts[faces], facing, len(parts))
    return replace(mesh, faces=np.where(votes[parts, None] < 0, mesh.faces[:, ::-1], mesh.faces))


def _range_images(
    mesh: Mesh, count: int, directions: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Points, their normals and their rays. The images are made just fine enough."""
    side = 48
    while True:
        looks = [_look(mesh, direction, side) for direction in directions]
        points, faces, rays = map(np.concatenate, zip(*looks, strict=True))
        if len(points) >= count:
            break
        if side > 4096:
            raise InputError("the mesh is too thin for a scanner to see")
        side = int(side * min(np.sqrt(count / (len(points) + 1)) * 1.03, 4)) + 1
    rows = rng.permutation(len(points))[:count]
    normals, rays = mesh.face_normals()[faces[rows]], rays[rows]
    normals[np.einsum("ni,ni->n", normals, rays) > 0] *= -1
    return points[rows], normals, rays


def _look(mesh: Mesh, direction: Array, side: int) -> tuple[Array, Array, Array]:
    """What a square image from that direction sees: points, their faces, and unit rays."""
    middle, radius = _ball_about(mesh)
    focal, target = side / 2 * np.sqrt(_RANGE**2 - 1), mesh.frame.to_world(middle)
    lens = Intrinsics(side, side, focal, focal, side / 2, side / 2)
    up = np.roll(direction, 1) * (1, -1, 1) + np.eye(3)[np.abs(direction).argmin()] * 2
    camera = Camera.looking_at("", lens, target + _RANGE * radius * direction, target, up)
    raster = rasterise(mesh, camera)
    rows, columns = np.nonzero(raster.faces >= 0)
    points = camera.unproject(np.column_stack([columns, rows]) + 0.5, raster.depth[rows, columns])
    rays = normalised(points - camera.centre)
    return mesh.frame.to_local(points), raster.faces[rows, columns], rays


def _ball_about(mesh: Mesh) -> tuple[Array, float]:
    middle = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    return middle, np.linalg.norm(mesh.vertices - middle, axis=1).max()
