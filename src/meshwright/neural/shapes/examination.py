"""Scoring recipes and baselines on the test shapes of a corpus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch

from meshwright.errors import InputError
from meshwright.geometry import Array, Mesh
from meshwright.geometry.sampling import world_points
from meshwright.metrics import sets
from meshwright.metrics.surfaces import surface_scores
from meshwright.metrics.volumes import iou
from meshwright.neural.data import Corpus, grids, split
from meshwright.neural.data.views import camera_at
from meshwright.neural.shapes import baselines
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.predictor import Predictor
from meshwright.render import render

MOST_TESTED = 500
SHOWN, TILE = 12, 96
SET_POINTS = 512


@dataclass(frozen=True, eq=False)
class Result:
    """A row of the table."""

    name: str
    task: str
    scores: dict[str, float]
    strip: Array = field(repr=False)
    """(TILE, SHOWN TILE) uint8 pictures of some of its meshes."""


class Examination:
    def __init__(self, corpus: Corpus, holdout: float) -> None:
        self.corpus, self.sides = corpus, split(corpus, holdout)
        self.rows = np.sort(np.random.default_rng(0).permutation(self.sides.test)[:MOST_TESTED])
        if len(self.rows) < 2:
            raise InputError(f"{len(corpus)} shapes are too few to hold {holdout:.0%} out")

    @cached_property
    def truths(self) -> list[Mesh]:
        return [self.corpus.mesh(row) for row in self.rows]

    def of_recipe(self, name: str, predictor: Predictor) -> list[Result]:
        """One result; for `multi-view`, one with a single view as well."""
        task, most = predictor.options.task, predictor.options.views
        if task == "sampling":
            return [self.of_samples(name, predictor.meshes(predictor.codes(len(self.rows))))]
        counts = {task: 1} if task != "multi-view" else {"1 view": 1, f"{most} views": most}
        return [
            self.of_meshes(
                name, label, (predictor.from_corpus(self.corpus, row, n) for row in self.rows)
            )
            for label, n in counts.items()
        ]

    def of_baselines(self, kind: str) -> list[Result]:
        """Those for `reconstruction`, `images` or `sampling`."""
        corpus, train, count = self.corpus, self.sides.train, len(self.rows)
        if kind == "images":
            found = baselines.nearest_by_picture(corpus, train, self._pictures())
            return [self.of_meshes("nearest by image", "baseline", found)]
        mean = [baselines.mean_shape(corpus, train)] * count
        if kind == "sampling":
            some = np.resize(np.random.default_rng(0).permutation(train), count)
            drawn = {"mean shape": mean, "training shapes": list(map(corpus.mesh, some))}
            return [self.of_samples(name, meshes, "baseline") for name, meshes in drawn.items()]
        made: dict[str, Iterable[Mesh]] = {
            "mean shape": mean,
            "ellipsoid": map(baselines.ellipsoid, self.truths),
            "nearest by shape": (baselines.nearest_by_shape(corpus, train, r) for r in self.rows),
        }
        return [self.of_meshes(name, "baseline", meshes) for name, meshes in made.items()]

    def of_meshes(self, name: str, task: str, meshes: Iterable[Mesh]) -> Result:
        """Means in percent, of a mesh for each test shape."""
        fields = self.corpus.arrays(grids.distance_field)["grid"]

        def score(i: int, mesh: Mesh) -> list[float]:
            overlap = iou(grids.occupancy(mesh), fields[self.rows[i]] < 0) or 0.0
            return [overlap, *surface_scores(mesh, self.truths[i])]

        scores, strip = self._each(f"Scoring {name}", score, meshes)
        means = (100 * np.mean(scores, axis=0)).tolist()
        return Result(
            name, task, dict(zip(("iou", "chamfer", "f_score"), means, strict=True)), strip
        )

    def of_samples(self, name: str, meshes: Iterable[Mesh], task: str = "sampling") -> Result:
        """Of as many meshes as there are test shapes, as one set against the other."""
        ours, strip = self._each(
            f"Sampling {name}", lambda i, mesh: world_points(mesh, SET_POINTS, i), meshes
        )
        count = len(ours)
        theirs = [world_points(mesh, SET_POINTS, count + i) for i, mesh in enumerate(self.truths)]
        distances = sets.pairwise(ours + theirs, workers=self.corpus.workers)
        scores = {
            "coverage": 100 * sets.coverage(distances[:count, count:]),
            "mmd": 1000 * sets.minimum_matching_distance(distances[:count, count:]),
            "1_nna": 100 * sets.one_nearest_neighbour_accuracy(distances, count),
        }
        return Result(name, task, scores, strip)

    def true_strip(self) -> Array:
        return self._each("", lambda i, mesh: None, self.truths)[1]

    def _each(
        self, label: str, function: Callable[[int, Mesh], Any], meshes: Iterable[Mesh]
    ) -> tuple[list[Any], Array]:
        """The function's results, and pictures of some meshes, holding one mesh at a time."""
        count, camera = len(self.rows), camera_at(35, 25, 2 * TILE)
        shown, results, tiles = np.linspace(0, count - 1, SHOWN).astype(int), [], []
        for i, mesh in enumerate(meshes):
            if label:
                self.corpus.workers.progress(label, i, count)
            results.append(function(i, mesh))
            if i in shown:
                tiles.append(render(mesh, camera, clay=True)[..., 0])
        if label:
            self.corpus.workers.progress(label, count, count)
        return results, cv2.resize(np.hstack(tiles), None, None, 0.5, 0.5, cv2.INTER_AREA)

    def _pictures(self) -> Array:
        """Those that single-view recipes are given."""
        options, cpu = Options("single-view"), torch.device("cpu")
        batches = (Batch.of_one(self.corpus, row, options, cpu) for row in self.rows)
        return np.stack([batch.pictures(1).images[0, 0].numpy() for batch in batches])
