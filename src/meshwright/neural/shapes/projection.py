"""Looking up, in maps of pictures, the features that lie under points in space."""

import torch
from torch import Tensor
from torch.nn import functional

from meshwright.neural.data.views import DISTANCE, FILL


def bearings(turn: Tensor, rise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(..., 3) right, down and back for a camera at an azimuth and an elevation in radians."""
    right = torch.stack([turn.cos(), 0 * turn, -turn.sin()], -1)
    back = torch.stack([turn.sin() * rise.cos(), rise.sin(), turn.cos() * rise.cos()], -1)
    return right, right.cross(back, -1), back


def projected(points: Tensor, outline: Tensor, angles: Tensor) -> Tensor:
    """(B, N, 3) points in (B, V, 2) views: (B, V, N, 2), from -1 to 1 across the pictures.

    Each view is cropped to the (B, M, 3) `outline`, as the pictures were to their objects.
    """
    with torch.autocast(points.device.type, enabled=False):
        axes = torch.stack(bearings(*angles.deg2rad().unbind(-1)), -1)
        seen, whole = (
            local[..., :2] / (DISTANCE - local[..., 2:]).clamp(min=0.5)
            for local in (points[:, None] @ axes, outline[:, None] @ axes)
        )
        low, high = whole.amin(2, keepdim=True), whole.amax(2, keepdim=True)
        return FILL * (2 * seen - low - high) / ((high - low).amax(3, keepdim=True) + 1e-6)


def pooled(maps: Tensor, places: Tensor) -> Tensor:
    """(B V, C, H, W) maps at (B, V, N, 2) places: (B, V, N, C)."""
    found = functional.grid_sample(maps, places.flatten(0, 1)[:, None], align_corners=False)
    return found[:, :, 0].mT.unflatten(0, places.shape[:2])
