"""Points on, about and scanned from a shape, for `Corpus.arrays`. All are in random order."""

from dataclasses import replace

import numpy as np

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Array, PointCloud
from meshwright.geometry.sampling import sample_surface
from meshwright.geometry.winding import contains
from meshwright.metrics import distances_to
from meshwright.neural.data.corpus import Shape
from meshwright.neural.data.placement import REACH
from meshwright.scenes.scanner import Scanner, scan

POOL = 8192
"""Surface points and queries that are kept for each shape."""
SPREADS = (0.01, 0.04)
"""A third of the queries lies about the surface at each of these, and a third fills the cube."""


def surface_points(shape: Shape) -> dict[str, Array]:
    return _halved(sample_surface(shape.mesh, POOL, shape.seed))


def signed_distances(shape: Shape) -> dict[str, Array]:
    rng = np.random.default_rng(shape.seed)
    spread = rng.choice([*SPREADS, 0], (POOL, 1))
    near = sample_surface(shape.mesh, POOL, shape.seed + 1).points
    near = near + spread * rng.standard_normal((POOL, 3))
    points = np.where(spread > 0, near, rng.uniform(-REACH, REACH, (POOL, 3))).astype(np.float16)
    signs = np.where(contains(shape.mesh, points, Workers(1)), -1, 1)
    distances = signs * distances_to(points, shape.mesh)
    return {"points": points, "distances": distances.astype(np.float16)}


def scans(shape: Shape, scanner: Scanner) -> dict[str, Array]:
    """Several takes: (T, N, 3) points and normals, and the (T, 3) first place of the scanner."""
    takes = []
    for take in range(int(np.clip(POOL // scanner.points, 3, 8))):
        try:
            cloud = scan(shape.mesh, scanner, shape.seed + take)
        except InputError:  # Too thin to be seen.
            cloud = scan(shape.mesh, replace(scanner, views=0), shape.seed + take)
        place = np.ones(3) if cloud.viewpoints is None else cloud.viewpoints[0]
        takes.append({**_halved(cloud), "viewpoint": place.astype(np.float32)})
    return {name: np.stack([take[name] for take in takes]) for name in takes[0]}


def _halved(cloud: PointCloud) -> dict[str, Array]:
    """float16 is good to a four-thousandth of the unit."""
    return {name: np.asarray(getattr(cloud, name), np.float16) for name in ("points", "normals")}
