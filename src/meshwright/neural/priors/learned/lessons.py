"""What the prior learns from: simulated scans, with true distances at points near them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.clouds import prepare_cloud
from meshwright.clouds.patches import Patches
from meshwright.compute import Workers
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.sampling import sample_surface
from meshwright.geometry.tree import Tree, partition
from meshwright.geometry.winding import contains
from meshwright.scenes.scanner import Scanner, scan

_GUIDES = 2200
"""The rough normals come from this many points, as finding them is most of a lesson's cost."""
_QUERIES = 10_000
_BLURS = (0.08, 0.25, 0.25, 0.8)
"""In voxels: how far from the surface queries lie."""


class Lesson(NamedTuple):
    """All in voxels."""

    points: Array
    normals: Array
    queries: Array
    distances: Array

    def varied(self, rng: np.random.Generator, slot: int) -> "Lesson":
        """Turned, mirrored and scaled, and moved to where the other slots are out of reach."""
        scale = np.exp(rng.uniform(-0.25, 0.25))
        turn = scale * rng.choice((-1, 1)) * Rotation.random(rng=rng).as_matrix()
        shift = 1024 * (1 + slot) + rng.uniform(0, 8, 3)
        points, queries = self.points @ turn + shift, self.queries @ turn + shift
        return Lesson(points, self.normals @ turn / scale, queries, self.distances * scale)


def is_solid(mesh: Mesh) -> bool:
    """Whether nearly all of the surface parts an inside from an outside: no sheets, none buried."""
    cloud, step = sample_surface(mesh, 300), 1e-3 * np.ptp(mesh.vertices, axis=0).max()
    points, steps = mesh.frame.to_world(cloud.points), step * np.asarray(cloud.normals)
    above, below = np.split(contains(mesh, np.vstack([points + steps, points - steps])), 2)
    return bool(np.mean(below & ~above) > 0.92)


def lesson_of(mesh: Mesh, rng: np.random.Generator, dense: bool = False) -> Lesson:
    """From a solid that is stretched at random, under a random scanner or a dense and noisy one."""
    vertices = (mesh.vertices - mesh.vertices.mean(axis=0)) * np.exp(rng.normal(0, 0.15, 3))
    mesh = Mesh((vertices / np.ptp(vertices, axis=0).max()).astype(np.float32), mesh.faces)
    scanner, voxel = (_dense_scanner if dense else _random_scanner)(
        float(mesh.face_areas().sum()), rng
    )
    cloud = scan(mesh, scanner, seed := int(rng.integers(2**31)))
    normals = _rough_normals(cloud, knows_sides=rng.random() < 0.25)

    near = sample_surface(mesh, _QUERIES * 3 // 4, seed + 1).points
    near = near + voxel * rng.choice(_BLURS, (len(near), 1)) * rng.standard_normal(near.shape)
    about = rng.choice(cloud.points, _QUERIES // 4) + rng.normal(0, voxel, (_QUERIES // 4, 3))
    queries = partition(np.vstack([near, about]), 8)[0]
    distances = nearest(queries, Tree.of(mesh))[0]
    distances[contains(mesh, queries, Workers(1))] *= -1
    points, order, _ = partition(cloud.points, 8)  # Neighbours together are looked up faster.
    points, queries, distances = (
        (each / voxel).astype(np.float32) for each in (points, queries, distances)
    )
    return Lesson(points, normals[order], queries, distances)


def _random_scanner(area: float, rng: np.random.Generator) -> tuple[Scanner, float]:
    """And a voxel that suits it. Denser clean scans would only show the same at a larger cost."""
    noise = rng.uniform(0.005, 0.05) if rng.random() < 0.5 else 10 ** rng.uniform(-3.2, -1.8)
    noise *= min(1, np.sqrt(area))
    spacing = np.sqrt(area / np.exp(rng.uniform(np.log(1500), np.log(60_000))))
    if (voxel := np.hypot(0.85 * spacing, 0.55 * noise)) < np.sqrt(area / 4500):
        spacing = np.sqrt(area / rng.uniform(1200, 4000))
        voxel = np.hypot(0.85 * spacing, 0.55 * noise)
    views = rng.choice(np.array([0, rng.integers(2, 5), rng.integers(5, 31)]), p=(0.3, 0.1, 0.6))
    scanner = Scanner(int(area / spacing**2), noise, views=int(views))
    return replace(scanner, outliers=rng.uniform(0, 0.01) * (rng.random() < 0.15)), float(voxel)


def _dense_scanner(area: float, rng: np.random.Generator) -> tuple[Scanner, float]:
    voxel = np.sqrt(area / rng.uniform(900, 3000))
    count, views = area / (voxel * rng.uniform(0.22, 0.7)) ** 2, rng.integers(4, 31)
    noise = min(voxel * rng.uniform(0.5, 2), 0.05)
    return Scanner(int(count), noise, views=int(views) * (rng.random() < 0.85)), float(voxel)


def _rough_normals(cloud: PointCloud, knows_sides: bool) -> Array:
    """As a run finds them, with their mistakes: from the points alone, or facing the scanner."""
    few = cloud.select(np.arange(min(_GUIDES, len(cloud.points))))
    if knows_sides:
        normals = Patches.of(few.points, Workers(1)).normals
        normals[np.sum(normals * few.normals, axis=1) < 0] *= -1
        guide = replace(few, normals=normals)
    else:
        guide = prepare_cloud(PointCloud(few.points), workers=Workers(1)).cloud
    return np.asarray(guide.normals)[nearest(cloud.points, Tree.of(guide.points))[1]]
