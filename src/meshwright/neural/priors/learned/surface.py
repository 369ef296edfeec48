"""From a scan to a mesh with the prior.

In each tile the network gives signed distances, averaged over several turns of its lattice. Their
zero level is a clean, even and oriented copy of the scan, which screened Poisson joins into one
surface.
"""

from os import PathLike
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from meshwright.clouds import prepared
from meshwright.clouds.prepare import FEWEST
from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.neural.checkpoint import read_checkpoint
from meshwright.neural.devices import on_threads, torch_device
from meshwright.neural.priors.learned.distances import better_normals, mean_distance, zero_level
from meshwright.neural.priors.learned.network import Network
from meshwright.neural.priors.learned.tiles import Tile, cut
from meshwright.surface import poisson_surface

WEIGHTS = Path(__file__).with_name("weights.safetensors")

_EFFORT = {"draft": 0, "default": 40_000, "high": 400_000}
"""The surface, in squared voxels, times the turns."""
_MOST_TURNS = 6
_SPARSE = 0.7
"""In squared voxels for each point. Denser scans lose by a second pass."""
_CONTEXT = 10
"""In voxels: how far beyond its own points a tile sees."""
_MOST_MERGED = 8
"""A scan with more points for each prepared one is too large to be worth reading again."""


def learned_surface(
    cloud: PointCloud,
    *,
    scan: PointCloud | None = None,
    checkpoint: str | PathLike[str] | None = None,
    voxel: float | None = None,
    watertight: bool = False,
    quality: str = "default",
    device: str = "auto",
    workers: Workers | None = None,
) -> Mesh:
    """A mesh in the frame of a cloud, which may be raw or prepared.

    `scan` is a prepared cloud as it was before: noise is best seen in points that are not merged.
    """
    workers = workers or Workers()
    stored = read_checkpoint(Path(checkpoint or WEIGHTS), method="learned")
    network = stored.restore(lambda config: Network(**config)).to(torch_device(device))
    scan, cloud = scan or cloud, prepared(cloud, workers)
    if len(scan.points) > _MOST_MERGED * len(cloud.points):
        scan = cloud
    tiles = cut(cloud, voxel)
    area = sum(tile.area for tile in tiles)
    turns = int(np.clip(_EFFORT[quality] / area, 1, _MOST_TURNS))
    cell = float(np.clip(np.sqrt(area / 80_000), 0.6, 1))
    source = _Source(cloud, cloud.frame.to_local(scan.frame.to_world(scan.points)))

    def samples(tile: Tile) -> Array:
        """(N, 7) places, normals and spacing."""
        middle, (points, normals) = cloud.points[tile.rows[0]], source.about(tile)
        points = (points - middle) / tile.voxel
        if turns > 1 and tile.area > _SPARSE * len(tile.rows):
            normals = better_normals(mean_distance(network, points, normals, 2), points, normals)
        places, normals = zero_level(mean_distance(network, points, normals, turns), points, cell)
        places = places * tile.voxel + middle
        spacing = np.full(len(places), cell * tile.voxel / np.sqrt(1.5))  # Of marching cubes.
        own = np.isin(source.tree.query(places)[1], tile.rows)
        return np.column_stack([places, normals, spacing])[own].astype(np.float32)

    with on_threads(1 if len(tiles) >= workers.threads else workers.threads):
        found = np.vstack(list(workers.each_taking(1e9).map("Applying the prior", samples, tiles)))
    if len(found) < FEWEST:
        raise InputError("the prior finds no surface in these points; try --method poisson")
    places, normals, spacing = found[:, :3].copy(), found[:, 3:6].copy(), found[:, 6].copy()
    clean = PointCloud(places, normals, attributes={"spacing": spacing}, frame=cloud.frame)
    return poisson_surface(clean, watertight=watertight, quality="draft", workers=workers)


class _Source:
    """A scan's points, filed under the nearest of the prepared ones."""

    def __init__(self, cloud: PointCloud, points: Array) -> None:
        self.cloud, self.tree = cloud, KDTree(cloud.points)
        gaps, owners = self.tree.query(points)
        order = np.argsort(owners, kind="stable")
        self.points, self.gaps = points[order], gaps[order]
        self.starts = np.searchsorted(owners[order], np.arange(len(cloud.points) + 1))

    def about(self, tile: Tile) -> tuple[Array, Array]:
        """The points that a tile sees, without outliers, and their rough normals."""
        own, reach = self.cloud.points[tile.rows], _CONTEXT * tile.voxel
        low, high = own.min(axis=0), own.max(axis=0)
        half = (high - low).max() / 2 + reach
        near = np.array(self.tree.query_ball_point((low + high) / 2, half, np.inf))
        gaps = KDTree(own).query(self.cloud.points[near], distance_upper_bound=reach)[0]
        near = near[gaps < reach]
        counts = self.starts[near + 1] - self.starts[near]
        rows = np.repeat(self.starts[near + 1] - counts.cumsum(), counts) + np.arange(counts.sum())
        kept = self.gaps[rows] < 2 * tile.voxel
        normals = np.asarray(self.cloud.normals)
        if not kept.any():
            return self.cloud.points[near], normals[near]
        return self.points[rows[kept]], normals[np.repeat(near, counts)[kept]]
