"""Unsigned distances, which can hold open surfaces: NDF (Chibane et al. 2020) and DUDE (Venkatesh
et al. 2020). Both move many points onto the surface, and a rolling ball joins them."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.clouds import prepared
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.thinning import thin
from meshwright.neural.layers import Mlp, sinusoids
from meshwright.neural.priors.fitted.fitting import BATCH, FittedMethod, Fitting, with_gradient
from meshwright.neural.trainer import Step
from meshwright.surface import pivot_ball

CLAMP = 0.1
_STRIDES = (1, 1, 0.5, 0.3, 0.15)
"""Shares of the distance. A fitted one is never quite 0, so whole steps would overshoot."""


class Waves(nn.Module):
    def __init__(self, outputs: int, octaves: int = 5, width: int = 128) -> None:
        super().__init__()
        self.octaves, self.layers = octaves, Mlp([3 + 6 * octaves, width, width, width, outputs])

    def forward(self, points: Tensor) -> Tensor:
        return self.layers(sinusoids(points, self.octaves))


class Distance(Waves):
    def __init__(self) -> None:
        super().__init__(1)

    def forward(self, points: Tensor) -> Tensor:
        return CLAMP * super().forward(points)[:, 0].abs()

    def error(self, scan: Fitting, queries: Array, rows: Array) -> Tensor:
        """From the distance to a disc about the nearest point, which is 0 between points too."""
        offsets = queries - scan.points[rows]
        height = np.sum(offsets * scan.normals[rows], axis=1)
        aside = np.sqrt(np.maximum(np.sum(offsets**2, axis=1) - height**2, 0))
        true = np.hypot(height, np.maximum(aside - scan.spacing[rows], 0)).clip(max=CLAMP)
        return (self(scan.tensor(queries)) - scan.tensor(true)).abs().mean() / CLAMP


@FittedMethod
def ndf(scan: Fitting) -> Mesh:
    """Points go down the gradient by their distance."""
    distance = Distance()

    def losses(step: Step) -> dict[str, Tensor]:
        queries, _, rows = scan.queries(step.rng, 2 * BATCH)
        return {"distance": distance.error(scan, queries, rows)}

    def way(points: Tensor) -> Tensor:
        sizes, slopes = with_gradient(distance, points)
        return -sizes[:, None] * functional.normalize(slopes)

    scan.fit(distance, losses, rate=3e-3)
    return _joined(scan, way)


@FittedMethod
def dude(scan: Fitting) -> Mesh:
    """A second network holds normals of either sign, which are smooth across the surface."""
    distance, normal = Distance(), Waves(3, octaves=4, width=64)

    def losses(step: Step) -> dict[str, Tensor]:
        queries, _, rows = scan.queries(step.rng, 2 * BATCH)
        found, true = normal(scan.tensor(queries)), scan.tensor(scan.normals[rows])
        errors = torch.minimum((found - true).norm(dim=1), (found + true).norm(dim=1))
        return {"distance": distance.error(scan, queries, rows), "normal": errors.mean()}

    def way(points: Tensor) -> Tensor:
        step = distance(points)[:, None] * functional.normalize(normal(points))
        ahead = distance(points + step) < distance(points - step)
        return torch.where(ahead[:, None], step, -step)

    scan.fit(nn.ModuleList([distance, normal]), losses, rate=3e-3)
    return _joined(scan, way)


@torch.no_grad()
def _joined(scan: Fitting, way: Callable[[Tensor], Tensor]) -> Mesh:
    """`way` takes (N, 3) points to the steps that bring them onto the surface."""
    rng, gap = np.random.default_rng(scan.run.seed), scan.cell
    areas = np.square(scan.spacing, dtype=float)
    count = int(np.clip(4 * areas.sum() / gap**2, 1000, 1_000_000))
    rows = rng.choice(len(areas), count, p=areas / areas.sum())
    points = scan.tensor(
        scan.points[rows] + rng.normal(0, 0.6 * scan.spacing[rows, None], (count, 3))
    )
    for stride in _STRIDES:
        points = torch.cat([part + stride * way(part) for part in points.split(8192)])
    dense = points.cpu().numpy()
    distances, rows = nearest(dense, scan.tree)
    dense = dense[distances < 1.5 * scan.spacing[rows] + scan.noise[rows]]
    workers = scan.run.workers
    return pivot_ball(prepared(PointCloud(dense[thin(dense, gap)]), workers), workers=workers)
