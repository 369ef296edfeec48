"""Point clouds and meshes. Their coordinates are float32 about `frame.origin`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np

from meshwright.geometry.arrays import Array, normalised, take
from meshwright.geometry.frame import Frame


def _rows(values: Array | None, rows: Array) -> Array | None:
    return None if values is None else take(values, rows)


class _Shape:
    def save(self: Any, path: str | PathLike[str]) -> None:
        """Write to a file in the format that its suffix names."""
        from meshwright.formats.files import save

        save(self, path)

    def _repr_html_(self: Any) -> str:
        """What a notebook shows: a preview that can be turned."""
        from meshwright.report.notebook import shape_as_html

        return shape_as_html(self)


@dataclass(frozen=True, eq=False)
class PointCloud(_Shape):
    points: Array
    """(N, 3) float32."""
    normals: Array | None = None
    """(N, 3) float32, outward."""
    colours: Array | None = None
    """(N, 3) uint8."""
    attributes: Mapping[str, Array] = field(default_factory=dict)
    """(N,) values by name, such as `confidence`, and `viewpoint`: an index into `viewpoints`."""
    viewpoints: Array | None = None
    """(V, 3) float32 places that the points were seen from."""
    frame: Frame = field(default_factory=Frame)

    def select(self, rows: Array) -> "PointCloud":
        """The points that an index or a mask names."""
        return replace(
            self,
            points=self.points[rows],
            normals=_rows(self.normals, rows),
            colours=_rows(self.colours, rows),
            attributes={name: values[rows] for name, values in self.attributes.items()},
        )


@dataclass(frozen=True, eq=False)
class Texture:
    pages: tuple[Array, ...]
    """(H, W, 3) uint8 images."""
    uv: Array
    """(F, 3, 2) float32 per face corner; (0, 0) is a page's top left corner, as in glTF."""
    face_pages: Array
    """(F,) int32 indices into `pages`."""


@dataclass(frozen=True, eq=False)
class Mesh(_Shape):
    vertices: Array
    """(V, 3) float32."""
    faces: Array
    """(F, 3) int32, counter-clockwise from outside."""
    colours: Array | None = None
    """(V, 3) uint8."""
    texture: Texture | None = None
    attributes: Mapping[str, Array] = field(default_factory=dict)
    """(V,) values by name."""
    frame: Frame = field(default_factory=Frame)

    def face_vectors(self) -> Array:
        """(F, 3) outward normals, each as long as its face's area."""
        a, b, c = (take(self.vertices, corner) for corner in self.faces.T)
        return np.cross(b - a, c - a) / 2

    def face_normals(self) -> Array:
        return normalised(self.face_vectors())

    def face_areas(self) -> Array:
        return np.linalg.norm(self.face_vectors(), axis=1)

    def vertex_normals(self) -> Array:
        """(V, 3) float32, weighted by area."""
        corners, count = self.faces.ravel(), len(self.vertices)
        sums = [np.bincount(corners, np.repeat(axis, 3), count) for axis in self.face_vectors().T]
        return normalised(np.column_stack(sums)).astype(np.float32)

    def select(self, rows: Array) -> "Mesh":
        """The faces that an index or a mask names, with only the vertices that they use."""
        faces = take(self.faces, rows)
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        texture = self.texture and Texture(
            self.texture.pages, self.texture.uv[rows], self.texture.face_pages[rows]
        )
        return Mesh(
            take(self.vertices, used),
            (np.cumsum(used, dtype=np.int32) - 1)[faces],
            _rows(self.colours, used),
            texture,
            {name: values[used] for name, values in self.attributes.items()},
            self.frame,
        )
