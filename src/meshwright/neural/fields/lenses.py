"""Cameras as tensors, and their rays."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from meshwright.geometry import Camera
from meshwright.neural.fields.bounds import Bounds
from meshwright.neural.fields.rays import Rays


class Lenses:
    """Pinhole cameras in the cube's coordinates."""

    def __init__(self, cameras: Sequence[Camera], bounds: Bounds, device: torch.device) -> None:
        tensor = partial(torch.tensor, dtype=torch.float32, device=device)
        lenses = [camera.intrinsics for camera in cameras]
        self.centres = tensor(bounds.to_cube(np.array([camera.centre for camera in cameras])))
        self.rotations = tensor(np.array([camera.rotation for camera in cameras]))
        self.focals = tensor([(lens.fx, lens.fy) for lens in lenses])
        self.principals = tensor([(lens.cx, lens.cy) for lens in lenses])
        self.sizes = tensor([(lens.width, lens.height) for lens in lenses]).long()

    def rays(self, views: Tensor, pixels: Tensor) -> tuple[Rays, Tensor]:
        """The rays through (R, 2) pixels, and their (R,) lengths per unit of depth."""
        x, y = ((pixels - self.principals[views]) / self.focals[views]).T[..., None]
        right, down, forward = self.rotations.index_select(0, views).unbind(1)
        directions = x * right + y * down + forward
        lengths = directions.norm(dim=1)
        spreads = 1 / (self.focals[views, 0] * lengths)
        return Rays(self.centres[views], directions / lengths[:, None], spreads), lengths

    def grid(self, view: int) -> Tensor:
        """(H W, 2) the centres of a view's pixels, row by row."""
        columns, rows = (
            torch.arange(side, device=self.sizes.device) for side in self.sizes[view].tolist()
        )
        return torch.cartesian_prod(rows, columns).flip(1) + 0.5
