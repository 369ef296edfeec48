"""Encodings turn points of the cube into features, which may be averaged over a pixel's cone."""

import numpy as np
import torch
from torch import Tensor, nn

from meshwright.neural.fields import operations
from meshwright.neural.fields.lattice import CELLS, FEATURES
from meshwright.neural.layers import sinusoids

Cones = tuple[Tensor, Tensor, Tensor]
"""Gaussians about the points: (N,) deviations across and along their (N, 3) axes."""


class Encoding(nn.Module):
    width: int
    resolutions: Tensor
    """(L,) how many cells, or half waves, each level has across the cube."""

    def __init__(self) -> None:
        super().__init__()
        self.detail: Tensor
        self.register_buffer("detail", torch.ones(()))

    def fading(self) -> Tensor:
        """(L,) weights. As `detail` goes from 0 to 1, finer levels join the coarsest three."""
        count = len(self.resolutions)
        return (3 + self.detail * max(count - 3, 0) - torch.arange(count).to(self.detail)).clamp(
            0, 1
        )

    def cell(self) -> float:
        """The size of the finest cells in use."""
        return 2 / float((self.resolutions * self.fading()).max())


class HashGrid(Encoding):
    """Lattices of learned features (Müller et al. 2022). The finer ones share rows by a hash."""

    def __init__(
        self, finest: int, levels: int = 8, rows: int = 2**18, coarsest: int = 16, taper: float = 0
    ) -> None:
        """Features scale with their cell to the power `taper`, as fine relief is shallow."""
        super().__init__()
        cells = np.geomspace(min(coarsest, finest), finest, levels).round().astype(np.int64)
        sizes = np.minimum((cells + 1) ** 3, rows)
        ends = np.cumsum(sizes + 1)  # A spare row, as the node at x + 1 follows that at x.
        self.levels = np.column_stack([cells, sizes, ends - sizes - 1, (cells + 1) ** 3 > rows])
        # NumPy asks the system for huge pages, which make scattered reads much faster.
        table = torch.from_numpy(np.empty((ends[-1], FEATURES), np.float32))
        self.table = nn.Parameter(table.uniform_(-1e-4, 1e-4))
        self.width, self.taper = levels * FEATURES, taper
        self.register_buffer("resolutions", torch.tensor(self.levels[:, CELLS]).float(), False)

    def forward(self, points: Tensor, cones: Cones | None = None) -> Tensor:
        """With cones, levels finer than a cone fade out, as in Zip-NeRF (Barron et al. 2023)."""
        if cones and self.training:
            points = points + cones[0][:, None] * torch.randn_like(points)
        fading = self.fading()
        used = self.levels[: int(fading.count_nonzero())]
        features = operations.on(points).look_up(points, self.table, used)
        if self.detail < 1 or self.taper:
            scales = fading * (self.resolutions[0] / self.resolutions) ** self.taper
            features = features * scales[: len(used), None]
        if len(used) < len(self.levels):
            features = nn.functional.pad(features, (0, 0, 0, len(self.levels) - len(used)))
        if cones:
            features = (
                features * torch.erf(0.5**0.5 / (cones[0][:, None] * self.resolutions))[..., None]
            )
        return features.flatten(1)


class Sinusoids(Encoding):
    """NeRF's positional encoding; with cones, Mip-NeRF's integrated one."""

    def __init__(self, octaves: int) -> None:
        super().__init__()
        self.width = 3 + 6 * octaves
        self.register_buffer("resolutions", 2.0 ** torch.arange(1, octaves + 1), False)

    def forward(self, points: Tensor, cones: Cones | None = None) -> Tensor:
        features = sinusoids(points, len(self.resolutions))
        if cones is None and self.detail == 1:
            return features
        weights = self.fading()[:, None].expand(len(points), -1, 3)
        if cones:
            across, along, axes = cones[0][:, None], cones[1][:, None], cones[2]
            variances = along**2 * axes**2 + across**2 * (1 - axes**2)
            rates = torch.pi / 2 * self.resolutions[:, None]
            weights = weights * torch.exp(-0.5 * rates**2 * variances[:, None])
        return features * nn.functional.pad(weights.repeat(1, 1, 2).flatten(1), (3, 0), value=1)
