"""What a recipe is given, and what it should have made of it. All is in the unit frame."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from meshwright.geometry import Array
from meshwright.neural.data import Corpus, Placement, grids, samples, views
from meshwright.neural.data.turns import TURNS, Turn
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.voxels import cell_axes, resampled


@dataclass(frozen=True, eq=False)
class Given:
    """A network's input: points or pictures."""

    points: Tensor | None = None
    """(B, N, 3)."""
    normals: Tensor | None = None
    """(B, N, 3), where they are known."""
    pictures: Tensor | None = None
    """(B, V, 2, SIZE, SIZE) from 0 to 1. The first is seen from about +z."""
    angles: Tensor | None = None
    """(B, V, 2) azimuths and elevations in degrees, where they are known."""

    @property
    def cloud(self) -> Tensor:
        assert self.points is not None
        return self.points

    @property
    def images(self) -> Tensor:
        assert self.pictures is not None
        return self.pictures

    @property
    def poses(self) -> Tensor:
        assert self.angles is not None
        return self.angles


@dataclass(frozen=True, eq=False)
class Batch:
    """Some shapes, all under one turn. Only what a recipe asks for is ever prepared."""

    corpus: Corpus
    shapes: Array
    """The rows of the corpus that are on this side of the split."""
    chosen: Array
    """(B,) indices into `shapes`."""
    options: Options
    rng: np.random.Generator
    device: torch.device
    progress: float = 1.0
    """The share of the training that is done."""
    turn: Turn = TURNS[0]

    @staticmethod
    def of_one(corpus: Corpus, row: int, options: Options, device: torch.device) -> "Batch":
        """A shape that is to be scored. Every recipe is given the same of it."""
        rng = np.random.default_rng(row)
        return Batch(corpus, np.array([row]), np.zeros(1, int), options, rng, device)

    @cached_property
    def given(self) -> Given:
        """The input of the task."""
        if self.options.from_images:
            most = self.options.views if self.options.task == "multi-view" else 1
            return self.pictures(int(self.rng.integers(most)) + 1)
        if self.options.task in ("scan", "completion"):
            points, normals = self.scan["points"], self.scan["normals"]
            return Given(self._placed(points), self.tensor(self.turn.points(normals)))
        return Given(*self.surface(self.options.points))

    def surface(self, count: int) -> tuple[Tensor, Tensor]:
        """(B, count, 3) points on the true surfaces, and their normals."""
        found = self._some(samples.surface_points, count)
        return self._placed(found["points"]), self.tensor(self.turn.points(found["normals"]))

    def queries(self, count: int) -> tuple[Tensor, Tensor]:
        """(B, count, 3) points, most near the surfaces, and (B, count) distances: inside, < 0."""
        found = self._some(samples.signed_distances, count)
        return self._placed(found["points"]), self.tensor(found["distances"] / self._frames[1])

    def distance_fields(self) -> Tensor:
        """(B, SIDE, SIDE, SIDE) truncated signed distances, in cells."""
        return self._regridded(self.tensor(self.turn.grids(self.of(grids.distance_field)["grid"])))

    def voxels(self, side: int = grids.SIDE) -> Tensor:
        """(B, side, side, side) bool."""
        if side == grids.SIDE:
            return self.distance_fields() < 0.1  # A sheet stays whole when it is resampled.
        full = np.unpackbits(self.of(grids.voxels, side=side)["bits"], axis=-1).view(bool)
        tensor = torch.from_numpy(self.turn.grids(full).copy()).to(self.device)
        return self._regridded(tensor.float()) > 0.4 if self._is_partial else tensor

    def pictures(self, count: int) -> Given:
        """One from the front, and others from anywhere."""
        found = self.corpus.arrays(views.views)
        angles = self.turn.angles(found["angles"][self.rows])
        luck = self.rng.random(angles.shape[:2])
        first = (np.abs(angles[..., 0]).clip(45) + luck).argmin(axis=1)
        luck[np.arange(len(luck)), first] = -1
        order = luck.argsort(axis=1)[:, :count]
        pictures = self.turn.pictures(found["pictures"][self.rows[:, None], order])
        angles = np.take_along_axis(angles, order[..., None], axis=1)
        return Given(pictures=self.tensor(pictures) / 255, angles=self.tensor(angles))

    def viewpoints(self) -> Tensor:
        """(B, 3) where the scanner of a partial scan stood."""
        return self._placed(self.scan["viewpoint"][:, None])[:, 0]

    def of(self, make: Callable[..., Mapping[str, Array]], **options: Any) -> dict[str, Array]:
        """These shapes' part of `Corpus.arrays`, not turned."""
        return {k: array[self.rows] for k, array in self.corpus.arrays(make, **options).items()}

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.array(array, order="C")).to(self.device, torch.float32)

    @cached_property
    def rows(self) -> Array:
        return self.shapes[self.chosen]

    @cached_property
    def scan(self) -> dict[str, Array]:
        """One take of each shape, as the scanner gave it."""
        found = self.corpus.arrays(samples.scans, scanner=self.options.scanner)
        takes = self.rng.integers(found["points"].shape[1], size=len(self.rows))
        return {name: array[self.rows, takes] for name, array in found.items()}

    @property
    def _is_partial(self) -> bool:
        return self.options.task == "completion"

    @cached_property
    def _frames(self) -> tuple[Array, Array]:
        """(B, 3) centres and (B, 1) sizes. A partial scan gives its own, as it must in use."""
        if not self._is_partial:
            return np.zeros((1, 3), np.float32), np.ones((1, 1), np.float32)
        clouds = self.turn.points(self.scan["points"])
        places = [Placement.about(cloud, side=self.options.input_side) for cloud in clouds]
        centres, sizes = [place.centre for place in places], [[place.size] for place in places]
        return np.array(centres, np.float32), np.array(sizes, np.float32)

    def _placed(self, points: Array) -> Tensor:
        centres, sizes = self._frames
        return self.tensor((self.turn.points(points) - centres[:, None]) / sizes[:, None])

    def _regridded(self, fields: Tensor) -> Tensor:
        if not self._is_partial:
            return fields
        centres, sizes = (self.tensor(array[..., None]) for array in self._frames)
        with torch.autocast(self.device.type, enabled=False):
            return resampled(fields, cell_axes(fields.shape[1], self.device) * sizes + centres)

    def _some(self, make: Callable[..., Mapping[str, Array]], count: int) -> dict[str, Array]:
        first = self.rng.integers(samples.POOL - count + 1)
        found = self.corpus.arrays(make)
        return {name: array[self.rows, first : first + count] for name, array in found.items()}
