"""binvox grids, as the faces between their full and empty cells."""

from pathlib import Path

import numpy as np

from meshwright.formats.reading import reading
from meshwright.geometry import Array, Mesh
from meshwright.geometry.welding import welded

MAX_SIDE = 1024


def read_binvox(path: Path) -> Mesh:
    from trimesh.exchange.binvox import parse_binvox  # trimesh is slow to import

    with reading(path, "binvox"), path.open("rb") as file:
        runs, shape, corner, size = parse_binvox(file)
        if shape.max() > MAX_SIDE:
            raise ValueError(f"it has more than {MAX_SIDE} cells a side")
        if runs[1::2].sum() != shape.prod():
            raise ValueError("its runs do not fill its grid")
        full = np.repeat(runs[::2] > 0, runs[1::2]).reshape(shape).transpose(0, 2, 1)
        corners = corner + _boundary(full) * size / shape.max()
    faces = np.arange(len(corners), dtype=np.int32).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]]
    return welded(Mesh(corners.astype(np.float32), faces.reshape(-1, 3)))


def _boundary(full: Array) -> Array:
    """(4 Q, 3) the corners of the squares, counter-clockwise from outside."""
    squares = []
    for axis in range(3):
        _, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        square = np.array([0 * u, u, u + v, v])
        steps = np.diff(full.view(np.int8), axis=axis, prepend=np.int8(0), append=np.int8(0))
        squares += [np.argwhere(steps == sign)[:, None] + square[::-sign] for sign in (-1, 1)]
    return np.concatenate(squares).reshape(-1, 3)
