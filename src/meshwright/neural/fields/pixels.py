"""The pixels that a field is fitted to, with what stereo and masks say of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from meshwright.compute import Workers, select
from meshwright.geometry import Array, Camera, DepthMap, Photo
from meshwright.geometry.view import undistort, working_camera
from meshwright.neural.fields.bounds import Bounds
from meshwright.neural.fields.rays import Rays

MAX_PIXELS = 60_000_000
"""In all photos together, at 11 bytes each. More are reduced."""
MAX_PIXELS_EACH = 2_000_000
HELD_OUT = 251
"""Every such pixel is kept for validation."""
CALM = 0.2
"""How often a pixel is drawn where the surface is flat or absent, against a busy one."""
UNUSABLE, EMPTY, SUBJECT, UNMASKED, BACKDROP = range(5)
"""What a pixel is, by its lens, its mask and, without a mask, by stereo."""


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
        read = partial(_read, _pixels_each(len(photos)), bounds)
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
        rows = np.sort(rng.integers(len(self.depths), size=count))
        rows = torch.from_numpy(rows[rows % HELD_OUT > 0]).to(self.depths.device)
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
        kinds, depths = self.bytes[rows, 3], self.depths[rows]
        return tuple(a.cpu().numpy().reshape(lens.height, lens.width) for a in (kinds, depths))


def working_cameras(cameras: Sequence[Camera]) -> list[Camera]:
    return [working_camera(camera, _pixels_each(len(cameras))) for camera in cameras]


def _pixels_each(photos: int) -> int:
    return min(MAX_PIXELS // photos, MAX_PIXELS_EACH)


def _read(
    max_pixels: int, bounds: Bounds, photo: Photo, camera: Camera, single: Sequence[DepthMap]
) -> tuple[Camera, Array, Array]:
    view = undistort(photo, camera, max_pixels)
    kinds = np.full(view.image.shape[:2], SUBJECT if photo.read_mask else UNMASKED, np.uint8)
    if view.mask is not None:
        kinds[~view.mask] = EMPTY
    if not camera.intrinsics.is_pinhole:
        kinds *= undistort(replace(photo, read_mask=None), camera, max_pixels).mask
    depth, confidence = _resampled(single[0], view.camera)
    kinds[(kinds == UNMASKED) & _backdrop(depth)] = BACKDROP
    busy = _bends(single[0], depth.shape) | ((depth == 0) & np.isin(kinds, (SUBJECT, UNMASKED)))
    stored = np.dstack([view.image, kinds, (255 * confidence).astype(np.uint8), busy])
    return view.camera, stored.reshape(-1, 6), (depth / np.float32(bounds.radius)).ravel()


def _bends(found: DepthMap, shape: tuple[int, ...]) -> Array:
    """Where normals vary by over about 10 degrees nearby, or the surface ends."""
    reach = max(found.depth.shape) // 40 | 3
    normals = cv2.blur(found.normals * (found.depth > 0)[..., None], (3, 3))
    lengths = np.linalg.norm(cv2.blur(normals, (reach, reach)), axis=2)
    return np.asarray(
        cv2.resize(((lengths > 0.01) & (lengths < 0.985)).view(np.uint8), shape[::-1]) > 0
    )


def _backdrop(depth: Array) -> Array:
    """The wide regions without depth that reach the frame: sky, or a plain wall or cloth."""
    reach = max(depth.shape) // 100 | 1
    wide = cv2.erode((depth == 0).view(np.uint8), np.ones((reach, reach), np.uint8))
    _, regions, stats, _ = cv2.connectedComponentsWithStats(wide, connectivity=4)
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    large = np.isin(np.arange(len(stats)), rim[rim > 0]) & (stats[:, 4] > 0.01 * depth.size)
    return np.asarray(large[regions])


def _resampled(found: DepthMap, camera: Camera) -> tuple[Array, Array]:
    """The depth and confidence at each of a camera's pixels, on the plane of the nearest cell."""
    lens, grid = camera.intrinsics, found.camera.intrinsics
    x, y = (
        (np.arange(lens.width) + 0.5 - lens.cx) / lens.fx,
        (np.arange(lens.height) + 0.5 - lens.cy) / lens.fy,
    )
    columns = np.clip(x * grid.fx + grid.cx, 0, grid.width - 1).astype(int)
    rows = np.clip(y * grid.fy + grid.cy, 0, grid.height - 1).astype(int)
    depth, normals, confidence = (
        a[rows][:, columns] for a in (found.depth, found.normals, found.confidence)
    )

    def facing(x: Array, y: Array) -> Array:
        along = normals[..., 0] * x.astype("f4") + normals[..., 1] * y.astype("f4")[:, None]
        return np.minimum(along + normals[..., 2], -0.05)

    nearest = facing((columns + 0.5 - grid.cx) / grid.fx, (rows + 0.5 - grid.cy) / grid.fy)
    return depth * nearest / facing(x, y), confidence
