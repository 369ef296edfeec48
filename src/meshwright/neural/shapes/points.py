"""Losses between batches of clouds, and the decoder of the point autoencoders."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.layers import Mlp
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.meshing import mesh_of_points
from meshwright.neural.shapes.neighbours import gathered, nearest
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.recipe import Recipe

POINTS = 1024
"""That a decoder makes, and that they are compared with."""


def chamfer(points: Tensor, truth: Tensor) -> Tensor:
    """The average of the two mean distances to the nearest point, for (B, N, 3) and (B, M, 3)."""
    points = points.float()
    there = _mean_distance(points, gathered(truth, nearest(points, truth)))
    return (there + _mean_distance(gathered(points, nearest(truth, points)), truth)) / 2


def earth_movers(points: Tensor, truth: Tensor) -> Tensor:
    """The mean distance under the best matching of clouds of one size."""
    costs = torch.cdist(points.detach().float(), truth).nan_to_num().cpu().numpy()
    matches = np.stack([linear_sum_assignment(cost)[1] for cost in costs])
    return _mean_distance(
        points.float(), gathered(truth, torch.from_numpy(matches).to(truth.device))
    )


def _mean_distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().sum(-1) + 1e-8).sqrt().mean()


class PointDecoder(nn.Module):
    """Fully connected, from (B, code) to (B, count, 3). The points start spread over a sphere."""

    def __init__(self, code: int, width: int, count: int = POINTS) -> None:
        super().__init__()
        self.layers = Mlp([code, 4 * width, 4 * width, 3 * count])
        self.start = nn.Parameter(0.25 * nn.functional.normalize(torch.randn(count, 3)))

    def forward(self, codes: Tensor) -> Tensor:
        return self.start + 0.1 * self.layers(codes).view(len(codes), -1, 3).float()


class PointAutoencoder(Recipe):
    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        self.encoder, self.decoder = encoder_for(options), PointDecoder(options.code, options.width)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {
            "chamfer": chamfer(self.decoder(self.encode(batch.given)), batch.surface(POINTS)[0])
        }

    def mesh(self, code: Tensor) -> Mesh:
        return mesh_of_points(self.decoder(code[None])[0])
