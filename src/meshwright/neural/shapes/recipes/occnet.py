"""Occupancy Networks (Mescheder et al. 2019): a classifier of points, conditioned on a code."""

from torch import Tensor, nn
from torch.nn import functional

from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.implicit import (
    FEATURES,
    QUERIES,
    ImplicitOptions,
    OccupancyRecipe,
    features,
)


class ConditionalNorm(nn.Module):
    """Batch normalisation whose scale and shift come from the code, then a ReLU."""

    def __init__(self, code: int, width: int) -> None:
        super().__init__()
        self.norm, self.affine = nn.BatchNorm1d(width, affine=False), nn.Linear(code, 2 * width)
        nn.init.normal_(self.affine.weight, std=0.01)

    def forward(self, codes: Tensor, hidden: Tensor) -> Tensor:
        scale, shift = self.affine(codes)[:, None].chunk(2, -1)
        return shift.addcmul(self.norm(hidden.flatten(0, 1)).view_as(hidden), 1 + scale).relu()


class Decoder(nn.Module):
    def __init__(self, code: int, width: int, blocks: int = 2) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(FEATURES, width), nn.Linear(width, 1)
        self.norms = nn.ModuleList(ConditionalNorm(code, width) for _ in range(2 * blocks + 1))
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(2 * blocks))

    def forward(self, codes: Tensor, points: Tensor) -> Tensor:
        hidden = self.first(features(points))
        for i in range(0, len(self.layers), 2):
            inner = self.layers[i](self.norms[i](codes, hidden))
            hidden = hidden + self.layers[i + 1](self.norms[i + 1](codes, inner))
        return self.last(self.norms[-1](codes, hidden))[..., 0].float()


class OccNet(OccupancyRecipe):
    name, defaults = "occnet", ImplicitOptions("scan")

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        self.encoder, self.decoder = encoder_for(options), Decoder(options.code, options.width)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points, distances = batch.queries(QUERIES)
        logits, inside = self.decoder(self.encode(batch.given), points), (distances < 0).float()
        return {"occupancy": functional.binary_cross_entropy_with_logits(logits, inside)}
