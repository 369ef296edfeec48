"""The network at work on one tile. All is in voxels, about the origin."""

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from meshwright.compute import Workers
from meshwright.geometry import Array
from meshwright.geometry.arrays import normalised
from meshwright.geometry.thinning import voxel_labels
from meshwright.neural.extraction import Field, extract_field
from meshwright.neural.priors.learned.network import Network

_REACH = 1.25
"""The network goes on past the rim of a scan, which is cut off this far from the points."""
_LONELY = 1.35
"""A sample with this much more room than a place before or behind it is off the scan."""


def mean_distance(network: Network, points: Array, normals: Array, turns: int) -> Field:
    """Over several turns of the lattice, and only near the points."""
    rotations = Rotation.random(turns, rng=np.random.default_rng(0)).as_matrix()
    shift = np.abs(points).sum(axis=1).max() + 64
    with torch.no_grad():
        encoded = [network(points @ turn + shift, normals @ turn) for turn in rotations]

    @torch.no_grad()
    def field(queries: Array) -> Array:
        sums, counts = np.zeros((2, len(queries)))
        for turn, (lattice, features) in zip(rotations, encoded, strict=True):
            within, nodes, weights = lattice.corners(queries @ turn + shift)
            sums[within] += network.distances(features, nodes, weights).cpu().numpy()
            counts += within
        return np.asarray(sums / np.where(2 * counts >= turns, counts, np.nan))

    return field


def better_normals(field: Field, points: Array, normals: Array) -> Array:
    """The field's slopes. A second pass with them parts walls that were taken as one."""
    slopes = np.column_stack(
        [field(points + step) - field(points - step) for step in np.eye(3) / 2]
    )
    return normalised(np.where(np.isnan(slopes), normals, slopes) + 0.1 * normals)


def zero_level(field: Field, points: Array, cell: float) -> tuple[Array, Array]:
    """Places and normals, without the backs that are guessed for walls seen from one side."""
    box = np.array([points.min(axis=0) - 2, points.max(axis=0) + 2])
    seeds = points[np.unique(voxel_labels(points, 1.5), return_index=True)[1]]
    resolution = int(np.ptp(box, axis=0).max() / cell)
    mesh = extract_field(field, box, resolution, seeds=seeds, closed=False, workers=Workers(1))
    places, normals, tree = mesh.vertices, mesh.vertex_normals(), KDTree(points)
    own, *others = (tree.query(places + step * normals, [8])[0] for step in (0, -2.5, -1, 1, 2.5))
    kept = (own < _LONELY * np.min(others, axis=0))[:, 0] & (tree.query(places)[0] < _REACH)
    return places[kept], normals[kept]
