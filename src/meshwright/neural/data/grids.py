"""Shapes as grids over the unit frame's cube, indexed by x, y and z."""

import numpy as np
from scipy import ndimage

from meshwright.compute import Workers
from meshwright.geometry import Array, Mesh
from meshwright.geometry.sampling import sample_surface
from meshwright.geometry.winding import contains
from meshwright.neural.data.corpus import Shape
from meshwright.neural.data.placement import REACH, cell_centres, cells_of

SIDE = 32
"""Of the grids that dense decoders make."""
BAND = 3.0
"""Distance fields are cut off at this many cells."""
_MOST_SAMPLES = 4_000_000


def occupancy(mesh: Mesh, side: int = SIDE) -> Array:
    """The cells whose centres are inside, and those of sheets and rods that pass between centres.

    Only cells near the surface are tested, level by level. `side` is a power of two.
    """
    touched = np.zeros((side,) * 3, bool)
    count = min(int(8 * mesh.face_areas().sum() * (side / 2 / REACH) ** 2) + 64, _MOST_SAMPLES)
    touched[tuple(cells_of(sample_surface(mesh, count).points, side).T)] = True
    solid, doubtful = np.zeros((8,) * 3, bool), np.ones((8,) * 3, bool)
    while len(solid) < side:
        solid, doubtful = doubled(solid), doubled(doubtful)
        level, step = len(solid), side // len(solid)
        solid[doubtful] = contains(mesh, cell_centres(np.argwhere(doubtful), level), Workers(1))
        doubtful = np.asarray(touched.reshape([level, step] * 3).any(axis=(1, 3, 5)))
        doubtful |= solid & ~ndimage.binary_erosion(solid)
    return solid | (touched & ~ndimage.maximum_filter(solid, 3))


def doubled(grid: Array) -> Array:
    return grid.repeat(2, axis=0).repeat(2, axis=1).repeat(2, axis=2)


def voxels(shape: Shape, side: int) -> dict[str, Array]:
    return {"bits": np.packbits(occupancy(shape.mesh, side), axis=-1)}


def distance_field(shape: Shape) -> dict[str, Array]:
    """In cells, negative inside, and within the band."""
    full = occupancy(shape.mesh)
    outside, inside = ndimage.distance_transform_edt(~full), ndimage.distance_transform_edt(full)
    distances = np.where(full, 0.5 - inside, outside - 0.5)
    return {"grid": distances.clip(-BAND, BAND).astype(np.float16)}
