"""A trained recipe at work: from clouds, meshes, pictures or nothing to meshes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from meshwright.errors import InputError
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.sampling import as_cloud
from meshwright.neural.checkpoint import Checkpoint
from meshwright.neural.data import Corpus, Placement
from meshwright.neural.data.turns import Turn
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.recipe import Recipe, recipe_named
from meshwright.neural.trainer import seeded

FEWEST_POINTS = 16


class Predictor:
    """The same input and seed give the same mesh."""

    def __init__(self, recipe: Recipe, seed: int = 0) -> None:
        self.recipe, self.options, self.seed = recipe, recipe.options, seed

    @staticmethod
    def of(checkpoint: Checkpoint, device: torch.device, seed: int = 0) -> "Predictor":
        kind = recipe_named(checkpoint.card.method)

        def build(config: Mapping[str, Any]) -> Recipe:
            with seeded(seed):
                return kind(kind.choose(config["options"]), config["shapes"])

        return Predictor(checkpoint.restore(build).to(device), seed)

    def from_shape(self, shape: Mesh | PointCloud) -> Mesh:
        """In the input's frame."""
        given, place = self.given_shape(shape)
        return place.from_unit(self.from_given(given), shape.frame)

    def from_pictures(self, pictures: Array, angles: Array | None = None) -> Mesh:
        """Upright, in the frame of (V, 2) angles, or else with the first picture's side to +z."""
        given, turn = self.given_pictures(pictures, angles)
        return self.upright(Turn(-turn.quarters).mesh(self.from_given(given)))

    def from_given(self, given: Given) -> Mesh:
        with torch.no_grad(), seeded(self.seed):
            return self.recipe.reconstruct(given)

    def from_corpus(self, corpus: Corpus, row: int, views: int | None = None) -> Mesh:
        """From the task's input for one shape, which no seed changes. In the unit frame."""
        options = self.options
        batch = Batch.of_one(corpus, row, options, self.recipe.device)
        if options.from_images:
            views = views or (options.views if options.task == "multi-view" else 1)
            return self.from_given(batch.pictures(views))
        if options.task not in ("scan", "completion"):
            return self.from_given(batch.given)
        cloud = PointCloud(*(batch.scan[name][0].astype("f4") for name in ("points", "normals")))
        given, place = self.given_shape(cloud, "y")
        return place.from_unit(self.from_given(given), cloud.frame)

    def codes(self, source: Given | int) -> Tensor:
        """The code of an input, or that many random ones."""
        with torch.no_grad(), seeded(self.seed):
            recipe = self.recipe
            return recipe.sample(source) if isinstance(source, int) else recipe.encode(source)

    def meshes(self, codes: Tensor) -> Iterator[Mesh]:
        """In the unit frame."""
        for code in codes:
            with torch.no_grad(), seeded(self.seed):
                mesh = self.recipe.mesh(code)
            yield mesh

    def upright(self, mesh: Mesh) -> Mesh:
        """From the unit frame to the axes of the training data."""
        return Placement(np.zeros(3), 1.0, self.options.up).from_unit(mesh, mesh.frame)

    def given_shape(self, shape: Mesh | PointCloud, up: str = "") -> tuple[Given, Placement]:
        count, side = self.options.points, self.options.input_side
        cloud = as_cloud(shape, count, self.seed)
        if len(cloud.points) < FEWEST_POINTS:
            raise InputError(f"has {len(cloud.points)} points, and {FEWEST_POINTS} are the fewest")
        if isinstance(shape, Mesh):
            extent, side = shape.vertices[shape.faces.ravel()], min(side, 1)
        else:
            cloud = cloud.select(_is_near(cloud.points))
            extent = cloud.points
        place = Placement.about(extent, up or self.options.up, side)
        if not self.recipe.all_points:
            rows = np.random.default_rng(self.seed).permutation(len(cloud.points))
            cloud = cloud.select(np.resize(rows, count))
        given = Given(self._tensor(place.to_unit(cloud.points)))
        if cloud.normals is not None:
            given = replace(given, normals=self._tensor(place.directions(cloud.normals)))
        return given, place

    def given_pictures(self, pictures: Array, angles: Array | None) -> tuple[Given, Turn]:
        turn = Turn() if angles is None else Turn.to_front(angles[0, 0])
        turned = None if angles is None else self._tensor(turn.angles(angles))
        return Given(pictures=self._tensor(pictures) / 255, angles=turned), turn

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array[None], dtype=torch.float32, device=self.recipe.device)


def _is_near(points: Array) -> Array:
    """False for the few strays that lie far from all the rest, and would shrink it."""
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    room = (high - low).max() or np.inf
    return ((points >= low - room) & (points <= high + room)).all(axis=1)
