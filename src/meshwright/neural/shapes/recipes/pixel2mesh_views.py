"""Pixel2Mesh++ (Wen et al. 2019): all views judge places about each vertex, and it moves there."""

import torch
from torch import Tensor, nn

from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.graphs import Graph, GraphConvolution
from meshwright.neural.shapes.neighbours import gathered, nearest
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.projection import pooled, projected
from meshwright.neural.shapes.recipes.pixel2mesh import POOLED, Pixel2Mesh

STEP = 0.04
"""From a vertex to its hypotheses, which are the corners of an icosahedron."""
TRAINED = 48
"""Vertices of a shape that are moved in a training step. Each moves on its own."""


class Pixel2MeshPlusPlus(Pixel2Mesh):
    name, defaults = "pixel2mesh++", Options("multi-view", batch=8)

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        width = options.width // 4
        self.local, self.first = Graph(0), nn.Linear(3 * POOLED + 3, width)
        self.second, self.score = GraphConvolution(width, width), nn.Linear(width, 1)

    def moved(self, some: Tensor, vertices: Tensor, maps: Tensor, given: Given) -> Tensor:
        """Some (B, N, 3) of the vertices, each at the mean of its hypotheses by their scores."""
        hypotheses = some[:, :, None] + STEP * self.local.sphere
        places = hypotheses.flatten(1, 2)
        seen = pooled(maps, projected(places, vertices, given.poses))
        mean = seen.mean(1)
        spread = ((seen - mean[:, None]).square().mean(1) + 1e-4).sqrt()
        hidden = self.first(torch.cat([mean, seen.amax(1), spread, 4 * places], -1)).relu()
        hidden = hidden.view(-1, len(self.local.sphere), hidden.shape[-1])
        scores = self.score(hidden + self.second(self.local, hidden).relu())
        return some + STEP * scores.view(hypotheses.shape[:3]).softmax(-1) @ self.local.sphere

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        code, maps = self.look(batch.given)
        stages = list(self.deformed(code, maps, batch.given))
        vertices, points = stages[-1].detach(), batch.surface(1024)[0]
        some = vertices[:, batch.rng.permutation(vertices.shape[1])[:TRAINED]]
        targets = gathered(points, nearest(some, points))
        moved = (self.moved(some, vertices, maps, batch.given) - targets).norm(dim=-1).mean()
        return {**self.coarse_losses(stages, batch), "moved": moved}

    def encode(self, given: Given) -> Tensor:
        code, maps = self.look(given)
        vertices = list(self.deformed(code, maps, given))[-1]
        return self.moved(vertices, vertices, maps, given)
