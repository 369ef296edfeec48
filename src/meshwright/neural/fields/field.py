"""A fitted field in the world: storing it, and drawing it into cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from meshwright.compute import spans
from meshwright.geometry import Array, Box, Camera, Intrinsics
from meshwright.neural.checkpoint import (
    Card,
    Checkpoint,
    History,
    read_checkpoint,
    write_checkpoint,
)
from meshwright.neural.devices import torch_device
from meshwright.neural.fields.bounds import Bounds
from meshwright.neural.fields.lenses import Lenses
from meshwright.neural.fields.model import Model
from meshwright.neural.fields.rays import Rays
from meshwright.neural.fields.recipes import Recipe, build

_RAYS = 4096
"""Drawn at a time."""


class Drawing(NamedTuple):
    colour: Array
    """(H, W, 3) uint8, over white where the field has no background."""
    depth: Array
    """(H, W) float32 along z, 0 where nothing in the box stops the ray."""
    normals: Array
    """(H, W, 3) float32 in the world."""


@dataclass(frozen=True, eq=False)
class Field:
    model: Model
    bounds: Bounds
    cameras: Sequence[Camera]
    """Pinholes at the size that it was fitted at."""
    card: Card
    history: History

    @property
    def box(self) -> Box:
        return self.bounds.box

    @property
    def device(self) -> torch.device:
        return self.model.progress.device

    def save(self, path: Path) -> None:
        """Without the optimiser's state, which is twice as large."""
        write_checkpoint(Checkpoint(self.card, self.history, self.model.state_dict()), path)

    @torch.no_grad()
    def draw(self, camera: Camera) -> Drawing:
        lens = camera.intrinsics
        rays, lengths = self.rays(camera)
        parts = [self._shade(rays[rows]) for rows in spans(len(rays), _RAYS)]
        table = torch.cat(parts)
        table[:, 3] *= self.bounds.radius / lengths
        images = table.view(lens.height, lens.width, 7).cpu().numpy()
        colour = np.rint(255 * images[..., :3].clip(0, 1)).astype(np.uint8)
        return Drawing(colour, images[..., 3].copy(), images[..., 4:].copy())

    def rays(self, camera: Camera) -> tuple[Rays, Tensor]:
        """Those of all pixels, row by row, and their lengths per unit of depth."""
        lens, lenses = camera.intrinsics, Lenses([camera], self.bounds, self.device)
        pixels = lenses.grid(0)
        if not lens.is_pinhole:
            straight = lens.pinhole().to_pixels(lens.to_rays(pixels.cpu().numpy()))
            pixels = torch.from_numpy(np.nan_to_num(straight)).to(pixels)
        return lenses.rays(pixels.new_zeros(len(pixels)).long(), pixels)

    def _shade(self, rays: Rays) -> Tensor:
        """(R, 7): colour, distance and normal."""
        model, traced = self.model, self.model(rays)
        table = traced.colours.new_zeros(len(rays), 7)
        table[:, :3] = model.over_white(traced)
        gradients = traced.gradients
        if gradients is None:
            gradients = -model.gradient(rays[traced.hits].at(traced.distances))
        table[traced.hits, 3:] = torch.column_stack(
            [traced.distances, functional.normalize(gradients)]
        )
        return table


def describe(recipe: Recipe, bounds: Bounds, cameras: Sequence[Camera]) -> dict[str, Any]:
    """The config of a field's checkpoint."""
    views = [
        {
            "name": c.name,
            "intrinsics": asdict(c.intrinsics),
            "cam_from_world": c.cam_from_world.tolist(),
        }
        for c in cameras
    ]
    return {"recipe": asdict(recipe), "bounds": asdict(bounds), "cameras": views}


def open_field(path: Path, device: str = "auto") -> Field:
    return field_in(read_checkpoint(path, stages=["field"]), device)


def field_in(checkpoint: Checkpoint, device: str = "auto") -> Field:
    config = checkpoint.card.config
    model = checkpoint.restore(
        lambda c: build(Recipe(**c["recipe"]), _bounds(c), len(c["cameras"]))
    )
    cameras = [
        Camera(
            c["name"],
            Intrinsics(**c["intrinsics"] | {"distortion": ()}),
            np.array(c["cam_from_world"]),
        )
        for c in config["cameras"]
    ]
    return Field(
        model.to(torch_device(device)).requires_grad_(False),
        _bounds(config),
        cameras,
        checkpoint.card,
        checkpoint.history,
    )


def _bounds(config: Mapping[str, Any]) -> Bounds:
    box = config["bounds"]["box"]
    return Bounds(Box(tuple(box["low"]), tuple(box["high"])), config["bounds"]["footprint"])
