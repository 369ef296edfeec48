"""A field's networks: geometry from a position, and colour from its features and a direction."""

import torch
from torch import Tensor, nn

from meshwright.neural.devices import half_precision
from meshwright.neural.fields.encodings import Cones, Encoding
from meshwright.neural.layers import Mlp

FEATURES = 16
"""What geometry tells colour. The first is the value: a log density, or a signed distance."""

_TETRAHEDRON = torch.tensor([(1.0, -1, -1), (-1, -1, 1), (-1, 1, -1), (1, 1, 1)])


class Geometry(nn.Module):
    """(N, 3) points to (N, FEATURES). Distances need `exact` arithmetic; densities do not."""

    def __init__(
        self, encoding: Encoding, hidden: list[int], exact: bool, outputs: int = FEATURES
    ) -> None:
        super().__init__()
        self.encoding, self.exact = encoding, exact
        self.mlp = Mlp([encoding.width, *hidden, outputs], skips=(4,) if len(hidden) > 5 else ())

    def forward(self, points: Tensor, cones: Cones | None = None) -> Tensor:
        features = self.encoding(points, cones)
        return self.mlp(features) if self.exact else _roughly(self.mlp, features)

    def value(self, points: Tensor) -> Tensor:
        return self(points)[:, 0]

    def gradient(self, points: Tensor) -> Tensor:
        """(N, 3) finite differences over the finest cell, so no second derivative is needed."""
        corners, reach = _TETRAHEDRON.to(points), self.encoding.cell() / 2
        values = self.value((points[:, None] + reach * corners).flatten(0, 1))
        return values.view(-1, 4) @ corners / (4 * reach)


class Displaced(Geometry):
    """HF-NeuS (Wang et al. 2022): a smooth base, which a fine field moves along its normal."""

    def __init__(self, base: Geometry, encoding: Encoding, hidden: list[int], outputs: int) -> None:
        super().__init__(encoding, hidden, True, outputs)
        self.base = base

    def forward(self, points: Tensor, cones: Cones | None = None) -> Tensor:
        fine, reach = super().forward(points), 2 * self.base.encoding.cell()
        with torch.no_grad():
            normals = nn.functional.normalize(self.base.gradient(points))
            near = torch.sigmoid(self.base.value(points) / reach)
        moved = points - (4 * near * (1 - near) * reach * fine[:, 0].tanh())[:, None] * normals
        return torch.cat([self.base(moved)[:, :1], fine[:, 1:]], 1)


class Colour(nn.Module):
    """(N, 3) points, their features and (N, VIEW) of `view` to (N, 3) colours from 0 to 1."""

    VIEW = 16

    def __init__(self, hidden: list[int], encoding: Encoding | None = None) -> None:
        """With an encoding of its own, it ignores geometry's and cannot dent the surface."""
        super().__init__()
        self.encoding = encoding
        self.mlp = Mlp([(encoding.width if encoding else FEATURES) + self.VIEW, *hidden, 3])

    def forward(self, points: Tensor, features: Tensor, view: Tensor) -> Tensor:
        features = self.encoding(points) if self.encoding else features
        return torch.sigmoid(_roughly(self.mlp, torch.cat([features, view], 1))) * 1.002 - 0.001

    @staticmethod
    def view(directions: Tensor, normals: Tensor | None = None) -> Tensor:
        """Polynomials of the direction or, for gloss, of its reflection with the normal."""
        if normals is None:
            low = _quadratics(directions)
            return torch.cat([low, low[:, 2:] * directions[:, :1], directions[:, 1:] ** 3], 1)
        cosines = (directions * normals).sum(1, keepdim=True)
        mirrored = directions - 2 * cosines * normals
        return torch.cat([_quadratics(mirrored), directions, normals, cosines, cosines**2], 1)


def _quadratics(vectors: Tensor) -> Tensor:
    """(N, 8): with a constant, they span the spherical harmonics up to degree 2."""
    return torch.cat([vectors, vectors * vectors.roll(1, 1), vectors[:, :2] ** 2], 1)


def _roughly(mlp: Mlp, inputs: Tensor) -> Tensor:
    """In half precision, whose routines are compiled for each size; so sizes are rounded up."""
    padded = nn.functional.pad(
        inputs, (0, 0, 0, -len(inputs) % (1024 if len(inputs) > 2048 else 256))
    )
    with half_precision(inputs.device):
        return mlp(padded)[: len(inputs)].float()
