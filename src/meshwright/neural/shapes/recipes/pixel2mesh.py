"""Pixel2Mesh (Wang et al. 2018): graph convolutions deform an ellipsoid, coarse to fine.

Each vertex is told the image's features at the place to which it projects.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.geometry import Mesh
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.graphs import Graph, GraphConvolution
from meshwright.neural.shapes.neighbours import gathered, nearest
from meshwright.neural.shapes.options import FROM_IMAGES, Options
from meshwright.neural.shapes.points import chamfer
from meshwright.neural.shapes.projection import pooled, projected
from meshwright.neural.shapes.recipe import Recipe

POOLED = 8
"""Channels that are looked up in the pictures."""


class Deformation(nn.Module):
    def __init__(self, levels: int, code: int, before: int, width: int) -> None:
        super().__init__()
        self.graph, self.steer = Graph(levels), nn.Linear(code, width)
        self.first = nn.Linear(before + POOLED + 6, width)
        self.second = GraphConvolution(width, width)
        self.last = GraphConvolution(width, 3)

    def forward(self, code: Tensor, vertices: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.cat([features, 4 * vertices, 2 * self.graph.sphere.expand_as(vertices)], -1)
        hidden = (self.first(inputs) + self.steer(code)[:, None]).relu()
        hidden = hidden + self.second(self.graph, hidden).relu()
        return vertices + 0.1 * self.last(self.graph, hidden), hidden

    def loss(self, vertices: Tensor, points: Tensor, normals: Tensor) -> Tensor:
        """Chamfer, with edges that are short and lie in the surface, and a small Laplacian."""
        first, second = self.graph.ends(vertices)
        edges, on_edges = first - second, torch.lerp(first, second, torch.rand_like(first[..., :1]))
        edges, on_edges = (each[:, :: 1 + len(each[0]) // 1000] for each in (edges, on_edges))
        across = (edges * gathered(normals, nearest(on_edges, points))).sum(-1).abs().mean()
        laplacian = (vertices - self.graph.mean_about(vertices)).square().sum(-1).mean()
        smooth = 0.1 * across + 0.1 * edges.square().sum(-1).mean() + 0.3 * laplacian
        return chamfer(on_edges, points) + smooth


class Pixel2Mesh(Recipe):
    name, defaults = "pixel2mesh", Options("single-view", batch=8)
    tasks, needs_angles, halved = FROM_IMAGES, True, False

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        code, width = options.code, options.width
        self.encoder, self.posed = encoder_for(options), nn.Linear(code + 4, code)
        self.taps = nn.ModuleList(nn.Conv2d(c, POOLED, 1) for c in self.encoder.channels[:3])
        sizes = [(1, 0, width), (2, width, width // 2), (3, width // 2, width // 4)]
        self.blocks: Any = nn.ModuleList(Deformation(level, code, a, b) for level, a, b in sizes)

    def look(self, given: Given) -> tuple[Tensor, Tensor]:
        """One code for all views, and each view's features of three scales in one map."""
        (codes, maps), angles = self.encoder.look(given), given.poses.deg2rad()
        code = self.posed(torch.cat([codes, 4 * angles.sin(), 4 * angles.cos()], -1)).relu().mean(1)
        size = maps[0].shape[2:]
        scales = (tap(scale) for tap, scale in zip(self.taps, maps, strict=False))
        resized = [functional.interpolate(scale, size, mode="bilinear") for scale in scales]
        return code, torch.stack(resized).sum(0)

    def deformed(self, code: Tensor, maps: Tensor, given: Given) -> Iterator[Tensor]:
        """(B, V, 3) vertices after each block: 42, 162 and 642 of them."""
        vertices = 0.35 * self.blocks[0].graph.sphere.expand(len(code), -1, -1)
        hidden = vertices[..., :0]
        for block in self.blocks:
            places = projected(vertices, vertices, given.poses).detach()
            seen = pooled(maps, places).mean(1)
            vertices, hidden = block(code, vertices, torch.cat([hidden, seen], -1))
            yield vertices
            if block is not self.blocks[-1]:
                vertices, hidden = block.graph.unpooled(vertices), block.graph.unpooled(hidden)

    def coarse_losses(self, stages: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        points, normals = batch.surface(768)
        return {
            f"{len(vertices[0])} vertices": block.loss(vertices, points[:, :n], normals[:, :n])
            for block, vertices, n in zip(self.blocks, stages, (192, 384, 768), strict=True)
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.coarse_losses(list(self.deformed(*self.look(batch.given), batch.given)), batch)

    def encode(self, given: Given) -> Tensor:
        """The vertices themselves."""
        return list(self.deformed(*self.look(given), given))[-1]

    def mesh(self, code: Tensor) -> Mesh:
        return Mesh(code.cpu().numpy(), self.blocks[-1].graph.faces.cpu().numpy())
