"""Rays, and samples along them. Fields live in the cube from -1 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Rays:
    origins: Tensor
    """(R, 3)."""
    directions: Tensor
    """(R, 3) unit vectors."""
    spreads: Tensor
    """(R,) the width of the pixel's cone at distance 1."""

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, rows: Tensor | slice) -> "Rays":
        return Rays(self.origins[rows], self.directions[rows], self.spreads[rows])

    def at(self, distances: Tensor) -> Tensor:
        return self.origins + distances[:, None] * self.directions

    @torch.no_grad()
    def through(self, corner: Tensor) -> tuple[Tensor, Tensor]:
        """Where each enters and leaves the box from -corner to corner. A miss leaves first."""
        steps = 1 / torch.where(self.directions == 0, 1e-12, self.directions)
        middle, half = -self.origins * steps, corner * steps.abs()
        return (middle - half).amax(1).clamp_min(0), (middle + half).amin(1)


@dataclass(frozen=True, eq=False)
class Samples:
    """Packed: those of a ray lie side by side, nearest first. A ray may have none."""

    rays: Tensor
    """(N,) int64, ascending."""
    distances: Tensor
    """(N,)."""
    widths: Tensor
    """(N,) the length of ray that each stands for."""
    count: int
    """The number of rays."""

    def __len__(self) -> int:
        return len(self.rays)

    def __getitem__(self, rows: Tensor) -> "Samples":
        return Samples(self.rays[rows], self.distances[rows], self.widths[rows], self.count)

    @staticmethod
    def regular(rays: Tensor, distances: Tensor, widths: Tensor, count: int) -> "Samples":
        """From (M, K) distances and widths, along the (M,) of the `count` rays."""
        each = rays.repeat_interleave(distances.shape[1])
        return Samples(each, distances.flatten(), widths.flatten(), count)

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> tuple["Samples", Tensor]:
        """Each part lies beyond the one before. Also returns the order that packs them."""
        columns = zip(*((part.rays, part.distances, part.widths) for part in parts), strict=True)
        rays, distances, widths = map(torch.cat, columns)
        order = rays.argsort(stable=True)
        return Samples(rays, distances, widths, parts[0].count)[order], order

    @cached_property
    def has_next(self) -> Tensor:
        """(N,) whether the next sample is on the same ray."""
        return self.rays.diff(append=self.rays.new_full((1,), -1)) == 0

    def spread(self, per_ray: Tensor) -> Tensor:
        return per_ray.index_select(0, self.rays)

    def total(self, per_sample: Tensor) -> Tensor:
        """(N,) values to their (R,) sums."""
        return per_sample.new_zeros(self.count).index_add(0, self.rays, per_sample)

    def points(self, rays: Rays) -> Tensor:
        origins, directions = self.spread(rays.origins), self.spread(rays.directions)
        return torch.addcmul(origins, self.distances[:, None], directions)

    def sizes(self, rays: Rays) -> tuple[Tensor, Tensor, Tensor]:
        """Each cone section as a Gaussian: deviations across and along the ray, and its axis."""
        across = self.spread(rays.spreads) * self.distances / 12**0.5
        return across, self.widths / 12**0.5, self.spread(rays.directions)
