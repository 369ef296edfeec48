"""A model that can be turned, as a piece of a page. preview.js draws it."""

import io
import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from meshwright.formats.shapes import positions, texture_parts
from meshwright.geometry import Array, Camera, Mesh, PointCloud, SparseModel
from meshwright.render.draw import splat
from meshwright.render.orbit import FIELD_OF_VIEW, Stance, some
from meshwright.render.shade import render
from meshwright.report.colours import RAMP, colourings
from meshwright.report.light import lighter
from meshwright.report.markup import Html, data_url, tag
from meshwright.report.stance import frustum_size, in_unit_ball, sparse_cloud, stance_of

FACES, TEXELS, CAMERAS = 150_000, 3_000_000, 300
BACKDROP = (34, 38, 46)
_WIDE = 1.6
_STEPS = 8192
"""Coordinates and uv are sent as whole numbers of these to the unit."""


@dataclass(frozen=True, eq=False)
class Preview:
    shape: Mesh | PointCloud
    """Light, and in the unit ball of `stance`."""
    stance: Stance
    cameras: Sequence[Camera]

    @staticmethod
    def of(shape: Mesh | PointCloud, stance: Stance, cameras: Sequence[Camera] = ()) -> "Preview":
        return Preview(lighter(in_unit_ball(shape, stance), FACES, TEXELS), stance, cameras)

    @staticmethod
    def of_run(shape: Mesh | PointCloud | None, model: SparseModel) -> "Preview | None":
        """A run that made no shape shows its sparse points, or else its cameras alone."""
        if shape is None or not len(positions(shape)):
            shape = sparse_cloud(model) if model.cameras else None
        return Preview.of(shape, stance_of(shape, model.cameras), model.cameras) if shape else None

    def still(self, camera: Camera) -> str:
        """The address of a picture through a camera in the unit ball's frame."""
        shape = self.shape
        if isinstance(shape, Mesh):
            rays = shape.vertices[shape.faces[:, 0]] - camera.centre
            fronts = np.einsum("fi,fi->f", rays, shape.face_vectors()) < 0
            shape = shape.select(fronts) if _is_room(shape) else shape
            return _jpeg(render(shape, camera, background=BACKDROP))
        seen = splat(shape, camera)[0]
        colours = np.full(shape.points.shape, 200) if shape.colours is None else shape.colours
        return _jpeg(np.vstack([colours, BACKDROP]).astype(np.uint8)[seen])

    def html(self) -> Html:
        """A still picture stands in where scripts do not run, as in a mail program."""
        shape, found = self.shape, colourings(self.shape)
        is_mesh = isinstance(shape, Mesh)
        coloured = shape.colours is not None or getattr(shape, "texture", None) is not None
        modes = ["Colour"] * (coloured or not is_mesh) + ["Shaded"] * is_mesh + list(found)
        buttons = [tag("button", mode, data_mode=mode) for mode in modes]
        buttons += [tag("button", "Cameras", data_toggle="cameras")] * bool(self.cameras)
        keys = [tag("div", c.key(), class_="key", data_key=n, hidden="") for n, c in found.items()]
        levels = {name: np.rint(255 * colouring.levels) for name, colouring in found.items()}
        model = {
            "steps": _STEPS,
            "fov": FIELD_OF_VIEW,
            "elevation": np.radians(self.stance.elevation),
            "reach": self._reach(),
            "wide": _WIDE,
            "ramp": (RAMP / 255).ravel().tolist(),
            "room": isinstance(shape, Mesh) and _is_room(shape),
            "parts": _parts(shape, levels),
        }
        if self.cameras:
            ends = self._frusta()
            span = max(float(np.linalg.norm(ends, axis=1).max()), 1)
            model |= {"cameras": _packed(ends * _STEPS), "span": span}
        unit = Stance(np.zeros(3), 1.0, np.eye(3), self.stance.elevation)
        return tag(
            "figure",
            tag("img", src=self.still(unit.camera((800, 450))), alt="The model"),
            tag("canvas", hidden="", tabindex=0, aria_label="The model"),
            tag("nav", buttons, hidden=""),
            keys,
            tag("figcaption", "Drag to turn, right-drag to move, scroll to zoom", hidden=""),
            tag("script", Html(json.dumps(model)), type="application/json"),
            id="preview",
        )

    def _reach(self) -> float:
        """How far from the centre the first view must be for the subject to fill a wide frame."""
        x, y, z = some(positions(self.shape), 5000).T
        tilt = np.radians(self.stance.elevation)
        up, near = y * np.sin(tilt) + z * np.cos(tilt), z * np.sin(tilt) - y * np.cos(tilt)
        needed = near + 1.15 * np.maximum(np.abs(x) / _WIDE, np.abs(up)) / np.tan(FIELD_OF_VIEW / 2)
        return float(np.clip(np.percentile(needed, 99), 1.3, 3))

    def _frusta(self) -> Array:
        """(N, 3) the ends of the lines that show the cameras."""
        cameras = self.cameras[:: len(self.cameras) // CAMERAS + 1]
        depth, ends = frustum_size(cameras, self.stance) * self.stance.radius, []
        for camera in cameras:
            lens = camera.intrinsics.pinhole()
            pixels = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (lens.width, lens.height)
            corners = camera.with_intrinsics(lens).unproject(pixels, np.full(4, depth))
            ends.append(np.vstack([corners, camera.centre]))
        lines = [0, 1, 1, 2, 2, 3, 3, 0, 4, 0, 4, 1, 4, 2, 4, 3]
        return self.stance.to_unit(np.array(ends)[:, lines].reshape(-1, 3))


def _is_room(mesh: Mesh) -> bool:
    """Whether it faces inward on the whole. Then the near walls are left out, to look inside."""
    few = Mesh(mesh.vertices, some(mesh.faces))
    places = few.vertices[few.faces[:, 0]]
    outward = np.einsum("fi,fi->f", places, few.face_vectors())[(places**2).sum(axis=1) < 1]
    return bool(outward.sum() < -0.7 * np.abs(outward).sum())


def _parts(shape: Mesh | PointCloud, levels: dict[str, Array]) -> list[dict[str, Any]]:
    """What is drawn in one call: a texture's page, or else the whole shape."""
    places = positions(shape) * _STEPS

    def part(rows: Any, **own: Array | None) -> dict[str, Any]:
        arrays = {"position": places[rows], **{k: v[rows, None] for k, v in levels.items()}, **own}
        return {"arrays": {name: _packed(a) for name, a in arrays.items() if a is not None}}

    if isinstance(shape, PointCloud):
        heights = np.interp(
            shape.points[:, 2], np.percentile(shape.points[:, 2], (2, 98)), (90, 250)
        )
        plain = heights[:, None].repeat(3, axis=1)
        return [part(slice(None), colour=plain if shape.colours is None else shape.colours)]
    if shape.texture is None:
        return [part(slice(None), colour=shape.colours, faces=shape.faces)]
    return [
        part(vertices, uv=uv * _STEPS, faces=faces) | {"page": _jpeg(page)}
        for page, vertices, uv, faces in texture_parts(shape)
    ]


def _packed(values: Array) -> tuple[int, str]:
    """(N, C) numbers as C and text. Steps between whole numbers, byte by byte, deflate well."""
    whole = np.rint(values.astype(float).clip(-(2**29), 2**29)).astype("<i4")
    steps = np.diff(whole, axis=0, prepend=np.zeros_like(whole[:1])).ravel()
    planes = (steps << 1 ^ steps >> 31).view(np.uint8).reshape(-1, 4).T
    return values.shape[1], b64encode(zlib.compress(planes.tobytes(), 1)).decode()


def _jpeg(picture: Array) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=80)
    return data_url("image/jpeg", file.getvalue())
