"""What the fitted methods share: the scan in the unit frame, and a budget."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from meshwright.clouds import prepared
from meshwright.compute import Workers
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.tree import Tree
from meshwright.neural.checkpoint import Card
from meshwright.neural.data import REACH, Placement
from meshwright.neural.devices import on_threads, torch_device
from meshwright.neural.extraction import extract_field, on_tensors
from meshwright.neural.trainer import Losses, Run, seeded, train

MINUTES = 2.0
BATCH = 1024


class Fitting:
    """One scan, centred and with a longest side of 1, and the run that fits a network to it."""

    def __init__(self, method: str, cloud: PointCloud, run: Run) -> None:
        cloud = prepared(cloud, run.workers)
        self.method, self.run, self.device = method, run, torch_device(run.device)
        self.place = Placement.about(cloud.points)
        self.points, self.normals = self.place.to_unit(cloud.points), np.asarray(cloud.normals)
        self.spacing, self.noise = (
            cloud.attributes[name] / np.float32(self.place.size) for name in ("spacing", "noise")
        )
        self.cloud = PointCloud(self.points, self.normals, attributes={"noise": self.noise})
        self.tree = Tree.of(self.points)
        self.cell = float(np.clip(np.median(self.spacing + self.noise) / 2, 1 / 256, 1 / 64))
        """Of the mesh."""

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.asarray(array, np.float32)).to(self.device)

    def queries(self, rng: np.random.Generator, count: int) -> tuple[Array, Array, Array]:
        """Points near the scan and a few anywhere, with the nearest point's distance and row."""
        rows = rng.integers(len(self.points), size=count)
        spread = np.where(rng.random(count) < 0.7, (self.spacing + self.noise)[rows], 0.05)
        queries = self.points[rows] + spread[:, None] * rng.standard_normal((count, 3))
        queries[: count // 8] = rng.uniform(-REACH, REACH, (count // 8, 3))
        return queries, *nearest(queries, self.tree)

    def fit(self, model: nn.Module, losses: Losses, rate: float, share: float = 1.0) -> None:
        """With that share of the budget."""
        minutes, steps = self.run.minutes, self.run.steps
        run = replace(
            self.run,
            minutes=minutes and share * minutes,
            steps=steps and max(int(share * steps), 1),
        )
        train(model.to(self.device), losses, Card(self.method, "surface"), run, rate=rate)

    def zero_level(self, field: Callable[[Tensor], Tensor]) -> Mesh:
        """The parts of it that come near the scan."""
        box = np.array([self.points.min(axis=0) - 0.04, self.points.max(axis=0) + 0.04])
        at, seeds = on_tensors(field, self.device), self.points[:: len(self.points) // 5000 + 1]
        return extract_field(
            at, box, round(1.08 / self.cell), seeds=seeds, workers=self.run.workers
        )


class FittedMethod:
    """A surface method from a function that fits a network and gives a mesh in the unit frame."""

    def __init__(self, fit: Callable[[Fitting], Mesh]) -> None:
        self.fit, self.__module__, self.__qualname__ = fit, fit.__module__, fit.__name__

    def __call__(
        self,
        cloud: PointCloud,
        *,
        minutes: float | None = None,
        seed: int = 0,
        device: str = "auto",
        workers: Workers | None = None,
    ) -> Mesh:
        run = Run(minutes or MINUTES, seed=seed, device=device, workers=workers or Workers())
        return self.within(cloud, run)

    def within(self, cloud: PointCloud, run: Run) -> Mesh:
        """With a budget of any kind, such as steps."""
        fitting = Fitting(self.__qualname__, cloud, run)
        with seeded(run.seed), on_threads(run.workers.threads):
            return fitting.place.from_unit(self.fit(fitting), cloud.frame)


def with_gradient(field: Callable[[Tensor], Tensor], points: Tensor) -> tuple[Tensor, Tensor]:
    """(N,) values and their (N, 3) gradients, both of which a loss can be made from."""
    learning, points = torch.is_grad_enabled(), points.detach().requires_grad_()
    with torch.enable_grad():
        values = field(points)
        return values, torch.autograd.grad(values.sum(), points, create_graph=learning)[0]
