"""From what a decoder makes to a mesh in the unit frame. None of these gives an empty one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from scipy.sparse import csr_array
from torch import Tensor

from meshwright.compute import Workers
from meshwright.geometry import Array, Frame, Mesh
from meshwright.geometry.grid import SIDE, SparseGrid, keys_of
from meshwright.geometry.volume import Volume
from meshwright.neural.data import REACH
from meshwright.neural.data.placement import cells_of
from meshwright.neural.extraction import extract_field, on_tensors
from meshwright.neural.shapes.neighbours import gathered, several_nearest
from meshwright.neural.shapes.voxels import cell_points
from meshwright.scenes.solids import joined, sheet
from meshwright.surface import marching_cubes

CUBE = np.array([[-REACH] * 3, [REACH] * 3])
LIKELY = 0.4
"""The probability from which a place counts as full, as in 3D-R2N2."""


def mesh_of_distances(grid: Array) -> Mesh:
    """The zero level of a grid over the cube that is negative inside, or else its lowest part."""
    side, blocks = len(grid), len(grid) // SIDE + 1
    level = max(0.0, 0.9 * float(grid.min()) + 0.1 * float(grid.max()) + 1e-6) * (grid.min() >= 0)
    padded = np.pad(grid - level, (1, blocks * SIDE - side - 1), constant_values=np.ptp(grid) + 1)
    places = np.argwhere(np.ones((1, blocks, blocks, blocks)))
    sparse = SparseGrid.covering(2 * REACH / side, keys_of(places))
    cubes = padded.reshape([blocks, SIDE] * 3).transpose(0, 2, 4, 1, 3, 5)
    values = cubes[tuple(sparse.blocks[:, 1:].T)].reshape(-1, SIDE**3).astype(np.float32)
    volume = Volume(sparse, values, np.ones_like(values), np.zeros(values.shape, "i4"), Frame())
    mesh = marching_cubes(volume, Workers(1))
    return Mesh(mesh.vertices - np.float32(REACH + sparse.cell), mesh.faces)


def mesh_of_logits(logits: Tensor) -> Mesh:
    """Of a grid's occupancies. Where the network is unsure of all, the likelier half is full."""
    belief = logits.float().sigmoid().cpu().numpy()
    return _smoothed(mesh_of_distances(min(LIKELY, belief.max() / 2) - belief), rounds=2)


def mesh_of_field(
    field: Callable[[Tensor], Tensor], device: torch.device, resolution: int, margin: float
) -> Mesh:
    """Of a network that is negative inside. The level is `margin` above its least, at least."""
    at = on_tensors(field, device)
    least = at(cell_points(21, torch.device("cpu")).view(-1, 3).numpy()).min()
    level = max(0.0, least + margin)
    mesh = extract_field(lambda p: at(p) - level, CUBE, resolution, coarse=16, workers=Workers(1))
    if len(mesh.faces):
        return replace(mesh, attributes={})
    coarse = at(cell_points(32, torch.device("cpu")).view(-1, 3).numpy())
    return mesh_of_distances(coarse.reshape(32, 32, 32))


def mesh_of_points(points: Tensor, side: int = 48) -> Mesh:
    """What a ball cannot reach from outside as it rolls over (N, 3) points. It needs no normals."""
    cloud = points.float().nan_to_num()[None]
    groups = gathered(cloud, several_nearest(cloud, cloud, 12))[0]
    gaps = (groups[:, 4] - groups[:, 0]).norm(dim=1)
    radius = float((2 * gaps.median() * side / (2 * REACH)).clamp(1.5, 7))
    margin = int(radius) + 2
    cells = cells_of(_flattened(groups).cpu().numpy(), side)
    low, high = cells.min(axis=0), cells.max(axis=0) + 1
    empty = np.ones(high - low + 2 * margin, bool)
    empty[tuple((cells - low + margin).T)] = False
    regions = ndimage.label(ndimage.distance_transform_edt(empty) > radius)[0]
    closed = ndimage.distance_transform_edt(regions != regions[0, 0, 0]) > radius - 0.5
    full = np.zeros((side + 2 * margin,) * 3, np.float32)
    full[tuple(slice(a, b + 2 * margin) for a, b in zip(low, high, strict=True))] = closed
    belief = ndimage.gaussian_filter(full[(slice(margin, -margin),) * 3], 0.6, mode="constant")
    return _smoothed(mesh_of_distances(min(0.5, 0.8 * belief.max()) - belief))


def mesh_of_patches(patches: Tensor) -> Mesh:
    """Of (K, rows, columns, 3) grids of points, each facing away from the middle of all."""
    grids, sheets = patches.float().cpu().numpy(), []
    for grid in grids:
        part = sheet(grid)
        outward = part.vertices[part.faces[:, 0]] - grids.mean(axis=(0, 1, 2))
        sheets.append(part if np.sum(outward * part.face_vectors()) >= 0 else sheet(grid[::-1]))
    return joined(sheets)


def square(side: int, device: torch.device) -> Tensor:
    """(side, side, 2) from -1 to 1."""
    steps = torch.linspace(-1, 1, side, device=device)
    return torch.cartesian_prod(steps, steps).view(side, side, 2)


def _flattened(groups: Tensor) -> Tensor:
    """The first of each of (N, K, 3) neighbours, moved onto the plane through them all."""
    offsets = groups - groups.mean(1, keepdim=True)
    normals = torch.linalg.eigh(offsets.mT @ offsets)[1][..., 0]
    return groups[:, 0] - normals * (offsets[:, 0] * normals).sum(1, keepdim=True)


def _smoothed(mesh: Mesh, rounds: int = 10) -> Mesh:
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    shares = 1 / np.bincount(starts).astype(np.float32)[starts]
    mean_about, vertices = csr_array((shares, (starts, ends))), mesh.vertices
    for _ in range(rounds):
        vertices = mean_about @ vertices
    return Mesh(vertices, mesh.faces)
