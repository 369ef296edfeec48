"""From a raw scan to points that a surface can be made from."""

from dataclasses import dataclass, replace

import numpy as np

from meshwright.clouds.normals import outward_normals
from meshwright.clouds.patches import Patches
from meshwright.clouds.scale import FLAT, line_strides, measure_scale
from meshwright.clouds.thinning import merged, one_in, within_budget
from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Array, PointCloud
from meshwright.geometry.thinning import voxel_labels
from meshwright.geometry.tree import partition

FEWEST = 30
BUDGETS = {"draft": 500_000, "default": 3_000_000, "high": 12_000_000}
"""About the most points that are kept."""
_ENOUGH = 16
"""Noisy points are merged until one in this many makes a flat patch."""


@dataclass(frozen=True, eq=False)
class Prepared:
    cloud: PointCloud
    """With outward normals, and each point's `spacing` and `noise`."""
    outliers: int
    merged: int
    oriented_by: str
    """`file`, `scanner`, `above`, `winding` or `neighbours`."""


def prepare_cloud(
    cloud: PointCloud,
    *,
    quality: str = "default",
    voxel: float | None = None,
    from_above: bool = False,
    workers: Workers | None = None,
) -> Prepared:
    """Remove outliers, thin, and find normals.

    Points within one cube of side `voxel` are merged. `from_above` says that the scanner flew over.
    """
    workers, total = workers or Workers(), len(cloud.points)
    require_surface(cloud.points)
    workers.progress("Cleaning points", 0, 3)
    if voxel:
        cloud = merged(cloud, voxel_labels(cloud.points, voxel, np.zeros(3)))
        if len(cloud.points) < FEWEST:
            raise InputError(
                f"--voxel {voxel:g} is too large: it leaves {len(cloud.points)} points"
            )
    cloud = _in_order(within_budget(cloud, BUDGETS[quality], workers))
    patches = _patches(cloud, workers)
    if (patches.distances[:, 1] == 0).mean() > 0.001:
        cloud = _in_order(
            merged(cloud, np.unique(cloud.points, axis=0, return_inverse=True)[1].ravel())
        )
        patches = _patches(cloud, workers)
    if (
        thinned := one_in(cloud, line_strides(cloud.points, patches, workers), workers)
    ) is not cloud:
        cloud, patches = thinned, _patches(thinned, workers)
    if outliers := int((stray := _strays(patches)).sum()):
        del patches
        cloud = cloud.select(~stray)
        patches = _patches(cloud, workers)
    workers.progress("Cleaning points", 1, 3)
    scale = measure_scale(cloud.points, patches, workers)
    if (thinned := one_in(cloud, np.maximum(scale.stride / _ENOUGH, 1), workers)) is not cloud:
        cloud, patches = thinned, _patches(thinned, workers)
        scale = measure_scale(cloud.points, patches, workers)
    workers.progress("Cleaning points", 2, 3)
    normals, scale, oriented_by = outward_normals(cloud, patches, scale, from_above, workers)
    workers.progress("Cleaning points", 3, 3)
    spacing = np.maximum(scale.spacing, np.float32(1e-7) * np.ptp(cloud.points, axis=0).max())
    attributes = {**cloud.attributes, "spacing": spacing, "noise": scale.noise}
    cloud = replace(cloud, normals=normals.astype(np.float32, copy=False), attributes=attributes)
    return Prepared(cloud, outliers, total - outliers - len(cloud.points), oriented_by)


def prepared(cloud: PointCloud, workers: Workers | None = None) -> PointCloud:
    """The cloud as `prepare_cloud` leaves it, unless it has been through that already."""
    if cloud.normals is not None and {"spacing", "noise"} <= cloud.attributes.keys():
        return cloud
    return prepare_cloud(cloud, workers=workers).cloud


def require_surface(points: Array) -> None:
    """Refuse points that can span no surface."""
    if len(points) < FEWEST:
        raise InputError(f"only {len(points)} distinct points; a surface needs at least {FEWEST}")
    sample = points[:: len(points) // 100_000 + 1].astype(float)
    _, across, along = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(sample.T))))
    if across <= 1e-5 * along:
        where = "on one line" if along else "in one place"
        raise InputError(f"all points lie {where}, so they span no surface")


def _in_order(cloud: PointCloud) -> PointCloud:
    """Neighbours together, for the cache, and so that every n-th point is an even sample."""
    return cloud.select(partition(cloud.points, 4)[1])


def _patches(cloud: PointCloud, workers: Workers) -> Patches:
    require_surface(cloud.points)
    return Patches.of(np.ascontiguousarray(cloud.points, np.float32), workers)


def _strays(patches: Patches) -> Array:
    """Points far lonelier than their neighbours, and thin formless crowds such as dust."""
    reach = patches.distances[:, 8]
    lonely = reach > 3 * patches.averaged(patches.least(reach))
    scattered = (reach > 4 * np.median(reach)) & (patches.averaged(patches.roughness()) > FLAT)
    return lonely | scattered
