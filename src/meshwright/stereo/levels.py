"""Lays views out for the kernels, and carries planes from one scale to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from meshwright.compute.kernels import I32, F, kernel
from meshwright.geometry import Array, Camera, Intrinsics
from meshwright.geometry.view import View
from meshwright.stereo.backdrop import find_backdrop
from meshwright.stereo.plan import Plan
from meshwright.stereo.state import COST, DISPARITY, PAD, SLOPE_X, SLOPE_Y, SOURCE, Level


@dataclass(frozen=True, eq=False)
class Estimate:
    """A view's planes, with cell (i, j) at pixel (i, j) times `spacing` of the working image."""

    planes: Array
    """(rows, columns, 4) float32."""
    spacing: int
    unit: float
    """Disparity times depth."""


def every_nth(lens: Intrinsics, step: int) -> Intrinsics:
    """The intrinsics of `image[::step, ::step]`, and of the like level of a Gaussian pyramid."""
    return replace(
        lens,
        width=-(-lens.width // step),
        height=-(-lens.height // step),
        fx=lens.fx / step,
        fy=lens.fy / step,
        cx=(lens.cx - 0.5) / step + 0.5,
        cy=(lens.cy - 0.5) / step + 0.5,
    )


def halved(image: Array, times: int) -> Array:
    for _ in range(times):
        image = cv2.pyrDown(image)
    return image


def source_warp(reference: Camera, source: Camera, step: int, unit: float) -> Array:
    """The 3x4 matrix from (x, y, 1, disparity) to a source pixel, both at every `step`th pixel."""
    mine, theirs = (every_nth(c.intrinsics, step).matrix for c in (reference, source))
    mine[:2, 2] -= 0.5
    theirs[:2, 2] -= 0.5
    turn = source.rotation @ reference.rotation.T @ np.linalg.inv(mine)
    shift = source.rotation @ (reference.centre - source.centre) / unit
    return theirs @ np.column_stack([turn, shift])


class Pyramid:
    """A reference view and its sources, from which a level is made at any scale."""

    def __init__(self, plan: Plan, views: Sequence[View], earlier: Sequence[Estimate]) -> None:
        self.plan, self.view, self.earlier = plan, views[0], earlier
        self.camera, self.sources = self.view.camera, [view.camera for view in views[1:]]
        self.greys = [[cv2.cvtColor(view.image, cv2.COLOR_RGB2GRAY) for view in views]]
        self.seed_pixels, self.seed_depths = self.camera.project(plan.seeds)
        self.gains = [self._gain(index) for index in range(len(self.sources))]

    def unit(self, octave: int) -> float:
        return self.camera.intrinsics.focal * self.plan.baseline / 2**octave

    def level(self, octave: int, stride: int) -> Level:
        """The images halved `octave` times, with a cell for every `stride`th pixel."""
        reference, *greys = (_padded(grey) for grey in self._greys(octave))
        pixels = cv2.cvtColor(_padded(halved(self.view.image, octave)), cv2.COLOR_RGB2RGBA)
        pixels[..., 3] = reference
        unit, step = self.unit(octave), 2**octave
        starts = np.cumsum([0, *(grey.size for grey in greys)])
        quads, table = np.zeros(starts[-1], np.int32), np.zeros(len(greys), SOURCE)
        for row, grey, camera, start in zip(table, greys, self.sources, starts, strict=False):
            _pack_quads(grey.ravel(), grey.shape[1], quads[start : start + grey.size])
            row["warp"] = source_warp(self.camera, camera, step, unit).ravel()
            row["start"], row["pitch"] = start, grey.shape[1]
            row["bottom"], row["right"] = (side - 2 * PAD - 1 for side in grey.shape)
        table["gain"] = self.gains
        maps = [np.zeros(1, np.float32)]
        for row, known in zip(table, self.earlier, strict=False):
            # Spare cells, as the last pixels of the source may round up to them.
            disparity = np.pad(known.planes[..., DISPARITY], (0, 2), "edge")
            row["map_start"], row["map_pitch"] = sum(map(len, maps)), disparity.shape[1]
            row["map_scale"] = step / known.spacing
            maps.append(disparity.ravel() * np.float32(unit / known.unit))
        grid = every_nth(self.camera.intrinsics, step * stride)
        near, far = np.percentile(self.seed_depths, [1, 99])
        return Level(
            pixels.view(np.int32).ravel(),
            quads,
            np.concatenate(maps),
            table,
            I32(reference.shape[1]),
            I32(grid.width),
            I32(grid.height),
            I32(stride),
            F(grid.focal * stride),
            F(0.6 * unit / far),
            F(1.6 * unit / near),
        )

    def unmasked(self, spacing: int) -> Array:
        """Which of every `spacing`th pixels the mask leaves."""
        if self.view.mask is None:
            return np.ones(self.view.image[::spacing, ::spacing].shape[:2], bool)
        return self.view.mask[::spacing, ::spacing].copy()

    def seeds(self, spacing: int) -> Array:
        """For every `spacing`th pixel, the depth of a sparse point there, or 0."""
        grid = every_nth(self.camera.intrinsics, spacing)
        cells = np.rint((self.seed_pixels - 0.5) / spacing)
        x, y = np.clip(cells, 0, (grid.width - 1, grid.height - 1)).astype(int).T
        depth = np.zeros((grid.height, grid.width), np.float32)
        depth[y, x] = self.seed_depths
        return depth

    def seeded(self, octave: int, stride: int) -> Estimate:
        """Planes that face the camera at the depth of the nearest sparse point."""
        spacing = 2**octave * stride
        depth = self.seeds(spacing)
        _, nearest = cv2.distanceTransformWithLabels(
            (depth == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        planes = np.zeros((*depth.shape, 4), np.float32)
        planes[..., DISPARITY] = self.unit(octave) / depth[depth > 0][nearest - 1]
        return Estimate(planes, spacing, self.unit(octave))

    def backdrop(self, known: Estimate, spacing: int) -> Array:
        """Which of every `spacing`th pixels show sky or backdrop."""
        octave = max(1, spacing.bit_length() - 1)
        greys, unit = self._greys(octave), self.unit(octave)
        disparity = resampled(known, greys[0].shape, 2**octave, 1, unit)[..., DISPARITY]
        warps = [source_warp(self.camera, source, 2**octave, unit) for source in self.sources[:3]]
        image, mask = np.ascontiguousarray(self.view.image[::spacing, ::spacing]), self.view.mask
        mask = None if mask is None else mask[:: 2**octave, :: 2**octave]
        return find_backdrop(image, greys, warps, disparity, mask)

    def _greys(self, octave: int) -> list[Array]:
        while len(self.greys) <= octave:
            self.greys.append([cv2.pyrDown(grey) for grey in self.greys[-1]])
        return self.greys[octave]

    def _gain(self, index: int) -> float:
        """The median ratio of brightness between the reference and a source at the seeds."""
        mine, theirs = self._greys(2)[0], self._greys(2)[index + 1]
        cells = [self.seed_pixels // 4, self.sources[index].project(self.plan.seeds)[0] // 4]
        inside = np.all(
            [(c >= 0) & (c < g.shape[::-1]) for c, g in zip(cells, (mine, theirs), strict=True)],
            axis=(0, 2),
        )
        if not inside.any():
            return 1.0
        (x, y), (u, v) = (c[inside].astype(int).T for c in cells)
        return float(np.median((mine[y, x] + 1.0) / (theirs[v, u] + 1.0)))


def resampled(
    known: Estimate, shape: tuple[int, ...], spacing: int, stride: int, unit: float
) -> Array:
    """The known planes on an equal or finer grid, whose cells are `stride` pixels apart."""
    planes = np.empty((*shape, 4), np.float32)
    ratio = known.spacing // spacing
    _extend(known.planes, ratio, unit / known.unit, float(stride), planes)
    return planes


def _padded(image: Array) -> Array:
    return cv2.copyMakeBorder(image, PAD, PAD, PAD, PAD, cv2.BORDER_REPLICATE)


@kernel
def _pack_quads(grey: Array, pitch: int, quads: Array) -> None:
    right, low, low_right = grey[1:], grey[pitch:], grey[pitch + 1 :]
    for i in range(len(low_right)):
        quads[i] = grey[i] | right[i] << 8 | low[i] << 16 | low_right[i] << 24


@kernel
def _extend(coarse: Array, ratio: int, scale: float, stride: float, fine: Array) -> None:
    """Slopes stay as they are, because disparities and pixels shrink alike."""
    for row in range(fine.shape[0]):
        y, dy = row // ratio, row % ratio * stride
        for column in range(fine.shape[1]):
            x, dx = column // ratio, column % ratio * stride
            a, b = coarse[y, x, SLOPE_X], coarse[y, x, SLOPE_Y]
            fine[row, column, DISPARITY] = coarse[y, x, DISPARITY] * scale + a * dx + b * dy
            fine[row, column, SLOPE_X], fine[row, column, SLOPE_Y] = a, b
            fine[row, column, COST] = coarse[y, x, COST]
