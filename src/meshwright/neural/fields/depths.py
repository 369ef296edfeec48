"""A field's depth maps. A density has no one surface, so its mesh is fused from these."""

from collections.abc import Sequence

import numpy as np
import torch

from meshwright.compute import spans
from meshwright.geometry import Camera, DepthMap
from meshwright.geometry.sensor import measured_map
from meshwright.geometry.view import working_camera
from meshwright.neural.fields.encodings import HashGrid
from meshwright.neural.fields.field import Field

PIXELS = 5_000_000
"""In all maps together."""


def depth_cameras(field: Field, cameras: Sequence[Camera]) -> list[Camera]:
    """Sinusoids take ten times as long to ask as a hash grid, and hold less detail."""
    share = 1 if isinstance(field.model.geometry.encoding, HashGrid) else 0.2
    return [
        working_camera(c, int(share * min(PIXELS / len(cameras), 500_000, _area(c))))
        for c in cameras
    ]


def _area(camera: Camera) -> int:
    return camera.intrinsics.width * camera.intrinsics.height


@torch.no_grad()
def depth_map(field: Field, camera: Camera) -> DepthMap:
    """Where half of each ray's light is spent, with the colour of that one point."""
    model, lens = field.model, camera.intrinsics
    every, lengths = field.rays(camera)
    table = lengths.new_zeros(len(every), 4)
    for rows in spans(len(every), 8192):
        hits, distances = model.surface(model.probe(every[rows]))
        rays = every[rows][hits]
        colours = model.paint(rays.at(distances), rays.directions)
        table[rows.start + hits] = torch.column_stack([distances, 255 * colours.clamp(0, 1)])
    table[:, 0] *= field.bounds.radius / lengths
    images = table.view(lens.height, lens.width, 4).cpu().numpy()
    return measured_map(camera, images[..., 0].copy(), np.rint(images[..., 1:]).astype(np.uint8))
