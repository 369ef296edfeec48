"""Spheres of triangles, each finer than the last, and convolution over their edges."""

from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.spatial import ConvexHull
from torch import Tensor, nn
from torch.nn import functional

from meshwright.geometry import Array, Mesh
from meshwright.geometry.arrays import normalised


def icosphere(levels: int) -> Mesh:
    """Of radius 1. Each level adds a vertex for each of `edges_of`, after those that it has."""
    corners = [(0, a, b * (1 + 5**0.5) / 2) for a, b in product((-1, 1), repeat=2)]
    vertices = normalised(np.vstack([np.roll(corners, shift, axis=1) for shift in range(3)]))
    faces = ConvexHull(vertices).simplices
    faces = np.where(np.linalg.det(vertices[faces])[:, None] > 0, faces, faces[:, ::-1])
    for _ in range(levels):
        edges, sides = edges_of(faces)
        six = np.hstack([faces, sides + len(vertices)])
        faces = six[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)
        vertices = np.vstack([vertices, normalised(vertices[edges].sum(axis=1))])
    return Mesh(vertices.astype(np.float32), faces.astype(np.int32))


def edges_of(faces: Array) -> tuple[Array, Array]:
    """(E, 2) distinct edges, and (F, 3) those of each face."""
    pairs = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, sides = np.unique(pairs, axis=0, return_inverse=True)
    return edges, sides.reshape(-1, 3)


class Graph(nn.Module):
    """A sphere's connections, for values that are (B, V, C)."""

    sphere: Tensor
    faces: Tensor
    edges: Tensor
    rings: Tensor
    degrees: Tensor

    def __init__(self, levels: int) -> None:
        super().__init__()
        mesh = icosphere(levels)
        edges = edges_of(mesh.faces)[0]
        both = np.unique(np.vstack([edges, edges[:, ::-1]]), axis=0)
        arrays = {"sphere": mesh.vertices, "faces": mesh.faces, "edges": edges}
        arrays |= {"rings": both[:, 1].astype(int), "degrees": np.bincount(both[:, 0])}
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def mean_about(self, values: Tensor) -> Tensor:
        """The mean of each vertex's neighbours."""
        sums = _RingSums.apply(values.transpose(0, 1).flatten(1).float(), self)
        return (sums / self.degrees[:, None]).view(-1, *values.shape[::2]).transpose(0, 1)

    def ends(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """(B, E, C) twice."""
        return values.index_select(1, self.edges[:, 0]), values.index_select(1, self.edges[:, 1])

    def unpooled(self, values: Tensor) -> Tensor:
        """The values on the next finer sphere."""
        first, second = self.ends(values)
        return torch.cat([values, (first + second) / 2], 1)


class _RingSums(torch.autograd.Function):
    """Edges run both ways, so the gradient is the same sum, which is far faster than a scatter."""

    @staticmethod
    def forward(context: Any, rows: Tensor, graph: Graph) -> Tensor:
        context.graph, starts = graph, graph.degrees.cumsum(0) - graph.degrees
        return functional.embedding_bag(graph.rings, rows.detach().contiguous(), starts, mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _RingSums.apply(gradient, context.graph), None


class GraphConvolution(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.own, self.about = nn.Linear(before, after), nn.Linear(before, after, bias=False)

    def forward(self, graph: Graph, values: Tensor) -> Tensor:
        return self.own(values) + graph.mean_about(self.about(values))
