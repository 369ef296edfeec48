"""What the user has done to the model: a crop and a scale. The files stay as they are."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.files import save
from meshwright.formats.names import numbered
from meshwright.formats.shapes import positions
from meshwright.geometry import Array, Box, Camera, Frame, Intrinsics, Mesh, PointCloud
from meshwright.render import rasterise
from meshwright.render.draw import splat
from meshwright.render.orbit import Stance
from meshwright.report.stance import in_unit_ball

LENGTHS = ("uncertainty", "spacing", "noise")
"""The attributes that a scale changes."""
_PICK = Intrinsics(9, 9, 600, 600, 4.5, 4.5)


@dataclass(frozen=True, eq=False)
class Edited:
    original: Mesh | PointCloud
    stance: Stance
    box: Box | None = None
    """In the unit ball's frame."""
    metres: float | None = None
    """The length of one of the original's units, once the user has set it."""

    @cached_property
    def cropped(self) -> Mesh | PointCloud:
        shape = self.original
        if self.box is None:
            return shape
        inside = self.box.contains(positions(in_unit_ball(shape, self.stance)))
        rows = inside[shape.faces].min(axis=1) if isinstance(shape, Mesh) else inside
        if not rows.any():
            raise InputError("nothing is inside the box")
        return shape.select(rows)

    @cached_property
    def shown(self) -> Mesh | PointCloud:
        """In the unit ball, with its attributes in the units that the user has set."""
        shape = in_unit_ball(self.cropped, self.stance)
        return replace(shape, attributes=self._attributes(), frame=Frame(unit=self.unit))

    @property
    def unit(self) -> str | None:
        return "m" if self.metres else self.original.frame.unit

    def pick(self, origin: Array, way: Array) -> Array | None:
        """The first point of what is shown along a ray."""
        camera = Camera.looking_at("", _PICK, origin, origin + way, np.eye(3)[abs(way).argmin()])
        if isinstance(self.shown, Mesh):
            depth = rasterise(self.shown, camera).depth[4, 4]
            return origin + depth * camera.rotation[2] if depth else None
        seen, depths = splat(self.shown, camera)
        if not depths.any():
            return None
        # Of the nearest surface, the point that is closest to the ray.
        points = self.shown.points[seen[(depths > 0) & (depths < 1.02 * depths[depths > 0].min())]]
        return points[np.linalg.norm(np.cross(points - origin, way), axis=1).argmin()]

    def save_beside(self, source: Path, suffix: str, glb_from_world: Array | None) -> Path:
        """Under a name that nothing has yet. A scale is about the world's origin."""
        names = (source.with_name(stem + suffix) for stem in numbered(f"{source.stem}-edited"))
        path = next(name for name in names if not (name.exists() or name.is_symlink()))
        if self.metres and glb_from_world is not None:
            glb_from_world = glb_from_world.copy()
            glb_from_world[:3, 3] *= self.metres
        save(self._scaled(), path, glb_from_world)
        return path

    def _scaled(self) -> Mesh | PointCloud:
        shape, factor = self.cropped, self.metres
        if not factor:
            return shape
        x, y, z = (factor * value for value in shape.frame.origin)
        shape = replace(
            shape, attributes=self._attributes(), frame=Frame((x, y, z), "m", shape.frame.up)
        )
        if isinstance(shape, Mesh):
            return replace(shape, vertices=shape.vertices * factor)
        places = None if shape.viewpoints is None else shape.viewpoints * factor
        return replace(shape, points=shape.points * factor, viewpoints=places)

    def _attributes(self) -> dict[str, Array]:
        found = dict(self.cropped.attributes)
        return found | {name: found[name] * (self.metres or 1) for name in LENGTHS if name in found}
