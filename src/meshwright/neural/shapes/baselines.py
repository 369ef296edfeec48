"""What a recipe has to beat. All are meshes in the unit frame."""

from dataclasses import replace

import numpy as np
import torch

from meshwright.compute import spans
from meshwright.geometry import Array, Mesh
from meshwright.neural.data import Corpus, grids, samples, splits, views
from meshwright.neural.data.turns import TURNS, Turn
from meshwright.neural.shapes.graphs import icosphere
from meshwright.neural.shapes.meshing import mesh_of_distances
from meshwright.neural.shapes.points import chamfer

_SHORTLIST = 16


def mean_shape(corpus: Corpus, train: Array) -> Mesh:
    """The mean occupancy, cut at the level that has the best IoU on the training shapes."""
    some = np.random.default_rng(0).permutation(train)[:4096]
    full = corpus.arrays(grids.distance_field)["grid"][some] < 0
    mean = full.mean(axis=0)

    def overlap(level: float) -> float:
        both, either = full & (mean > level), full | (mean > level)
        return np.mean(both.sum(axis=(1, 2, 3)) / either.sum(axis=(1, 2, 3)))

    return mesh_of_distances(max(np.linspace(0.1, 0.9, 9) * mean.max(), key=overlap) - mean)


def ellipsoid(truth: Mesh) -> Mesh:
    """The one that fills a shape's box."""
    ball, sides = icosphere(3), np.ptp(truth.vertices, axis=0).clip(1e-3)
    return replace(ball, vertices=ball.vertices * sides / 2)


def nearest_by_shape(corpus: Corpus, train: Array, row: int) -> Mesh:
    """The training shape, under any turn, with the least Chamfer distance to the true one."""
    signatures = corpus.arrays(splits.signature)["grid"]
    clouds = corpus.arrays(samples.surface_points)["points"][:, :1024]
    gaps = splits.unlikeness(signatures[[row]], signatures[train])[:, 0]
    turns, places = np.unravel_index(gaps.argsort(axis=None)[:_SHORTLIST], gaps.shape)
    truth = torch.tensor(clouds[[row]], dtype=torch.float32)

    def distance(candidate: tuple[int, int]) -> float:
        points = TURNS[candidate[0]].points(clouds[[candidate[1]]])
        return float(chamfer(torch.from_numpy(points), truth))

    turn, found = min(zip(turns, train[places], strict=True), key=distance)
    return TURNS[turn].mesh(corpus.mesh(found))


def nearest_by_picture(corpus: Corpus, train: Array, pictures: Array) -> list[Mesh]:
    """For (N, 2, H, W) pictures from 0 to 1: the training shapes with the most alike pixels."""
    stored, wanted = corpus.arrays(views.views), 255 * pictures.reshape(len(pictures), -1)
    gaps = []
    for span in spans(len(train), 64):
        known = stored["pictures"][train[span]].reshape(-1, wanted.shape[1]).astype(np.float32)
        gaps.append(np.einsum("ij,ij->i", known, known) - 2 * wanted @ known.T)
    places, taken = np.divmod(np.hstack(gaps).argmin(axis=1), views.VIEWS)
    return [
        Turn.to_front(stored["angles"][row, view, 0]).mesh(corpus.mesh(row))
        for row, view in zip(train[places], taken, strict=True)
    ]
