"""The pixels that a field is fitted to, with what stereo and masks say of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from meshwright.compute import Workers, select
from meshwright.geometry import Array, Camera, DepthMap, Photo
from meshwright.geometry.view import working_camera
from meshwright.neural.fields.bounds import Bounds
from meshwright.neural.fields.labels import UNUSABLE, label_pixels
from meshwright.neural.fields.lenses import Lenses
from meshwright.neural.fields.rays import Rays

MAX_PIXELS = 60_000_000
"""In all photos together, at 11 bytes each. More are reduced."""
MAX_PIXELS_EACH = 2_000_000
HELD_OUT = 251
"""Every such pixel is kept for validation."""
CALM = 0.2
"""How often a pixel is drawn where the surface is flat or absent, against a busy one."""


@dataclass(frozen=True, eq=False)
class Batch:
    rays: Rays
    views: Tensor
    """(R,) indices of photos."""
    pixels: Tensor
    """(R, 2) in them."""
    colours: Tensor
    """(R, 3) from 0 to 1."""
    kinds: Tensor
    distances: Tensor
    """(R,) along the ray by stereo, in the cube's units; 0 where it has none."""
    confidence: Tensor


class Pixels:
    """All photos in flat arrays, one after another and row by row."""

    def __init__(
        self,
        photos: Sequence[Photo],
        cameras: Sequence[Camera],
        depths: Sequence[DepthMap],
        bounds: Bounds,
        device: torch.device,
        workers: Workers,
    ) -> None:
        """`cameras` describe the photos as they were taken."""
        singles = [select(depths, [index]) for index in range(len(depths))]
        read = partial(label_pixels, _pixels_each(len(photos)), bounds)
        rows = list(workers.map("Loading pixels", read, photos, cameras, singles))
        self.cameras, self.bounds = [row[0] for row in rows], bounds
        self.lenses = Lenses(self.cameras, bounds, device)
        self.ends = self.lenses.sizes.prod(1).cumsum(0)
        self.starts = self.ends - self.lenses.sizes.prod(1)
        self.bytes = torch.from_numpy(np.concatenate([row[1] for row in rows])).to(device)
        """(P, 6) uint8: red, green, blue, kind, confidence and whether it is busy."""
        self.depths = torch.from_numpy(np.concatenate([row[2] for row in rows])).to(device)

    @cached_property
    def greys(self) -> Tensor:
        return self.bytes[:, 1].contiguous()  # Green stands for brightness.

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        """At most `count` random pixels, mostly busy ones, and none that is held out."""
        drawn = np.sort(rng.integers(len(self.depths), size=count))
        rows = torch.from_numpy(drawn[drawn % HELD_OUT > 0]).to(self.depths.device)
        lucky = torch.rand(len(rows), device=rows.device) < CALM
        return self.batch(rows[lucky | (self.bytes[:, 5][rows] > 0)])

    def held_out(self, count: int) -> Batch:
        stride = HELD_OUT * (len(self.depths) // (HELD_OUT * count) + 1)
        return self.batch(torch.arange(0, len(self.depths), stride, device=self.depths.device))

    def batch(self, rows: Tensor) -> Batch:
        stored = self.bytes.index_select(0, rows)
        usable = (stored[:, 3] != UNUSABLE).nonzero()[:, 0]
        rows, stored = rows[usable], stored[usable]
        views = torch.searchsorted(self.ends, rows, right=True)
        within, widths = rows - self.starts[views], self.lenses.sizes[views, 0]
        pixels = torch.stack([within % widths, within // widths], 1) + 0.5
        rays, lengths = self.lenses.rays(views, pixels)
        distances = self.depths[rows] * lengths
        colours, confidence = stored[:, :3] / 255, stored[:, 4] / 255
        return Batch(rays, views, pixels, colours, stored[:, 3], distances, confidence)

    def of_view(self, view: int) -> tuple[Array, Array]:
        """A photo's (H, W) kinds, and its depths in the cube's units."""
        rows, lens = slice(self.starts[view], self.ends[view]), self.cameras[view].intrinsics
        stored = self.bytes[rows, 3], self.depths[rows]
        kinds, depths = (each.cpu().numpy().reshape(lens.height, lens.width) for each in stored)
        return kinds, depths


def working_cameras(cameras: Sequence[Camera]) -> list[Camera]:
    return [working_camera(camera, _pixels_each(len(cameras))) for camera in cameras]


def _pixels_each(photos: int) -> int:
    return min(MAX_PIXELS // photos, MAX_PIXELS_EACH)
