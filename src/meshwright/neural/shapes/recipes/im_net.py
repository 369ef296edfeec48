"""IM-NET (Chen and Zhang 2019): a narrowing network that sees point and code at every layer."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.implicit import (
    FEATURES,
    QUERIES,
    CodeLinear,
    ImplicitOptions,
    OccupancyRecipe,
    features,
)


class Decoder(nn.Module):
    def __init__(self, code: int, width: int) -> None:
        super().__init__()
        widths = pairwise([0, 2 * width, 2 * width, width, width // 2])
        self.layers = nn.ModuleList(CodeLinear(code, a + FEATURES, b) for a, b in widths)
        self.last = nn.Linear(width // 2, 1)

    def forward(self, codes: Tensor, points: Tensor) -> Tensor:
        place = 2 * features(points)
        hidden = place[..., :0]
        for layer in self.layers:
            joined = torch.cat([hidden, place.to(hidden.dtype)], -1)
            hidden = functional.leaky_relu(layer(codes, joined), 0.02)
        return self.last(hidden)[..., 0].float()


class ImNet(OccupancyRecipe):
    name, defaults = "im-net", ImplicitOptions("scan")

    def __init__(self, options: ImplicitOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        self.encoder, self.decoder = encoder_for(options), Decoder(options.code, options.width)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        points, distances = batch.queries(QUERIES)
        belief = self.decoder(self.encode(batch.given), points).sigmoid()
        return {"squared": functional.mse_loss(belief, (distances < 0).float())}
