"""Each kernel against the plain PyTorch that a GPU runs."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from meshwright.neural.devices import on_threads
from meshwright.neural.fields import fast, plain
from meshwright.neural.fields.encodings import HashGrid
from meshwright.neural.fields.rays import Rays
from meshwright.neural.fields.space import Space


@pytest.fixture(autouse=True, params=[1, 3])
def threads(request):
    torch.manual_seed(request.param)
    with on_threads(request.param):
        yield


def packed(rays=40, samples=300):
    return torch.randint(rays, (samples,)).sort().values


def test_lookup_and_both_of_its_gradients():
    grid = HashGrid(200, levels=5, rows=2**12, coarsest=4)
    assert grid.levels[:, 3].tolist() == [0, 0, 1, 1, 1]
    where, pulls, found = torch.rand(2500, 3) * 1.98 - 0.99, torch.randn(2500, 5, 4), []
    rows = torch.randn(grid.table.shape)
    for operations in (fast, plain):
        points, table = where.clone().requires_grad_(), rows.clone().requires_grad_()
        features = operations.look_up(points, table, grid.levels)
        features.backward(pulls)
        found.append((features, table.grad, points.grad / 100))
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)


def test_lookup_beyond_the_cube_stays_on_its_face():
    grid, points = HashGrid(40, levels=2, rows=2**12), torch.randn(300, 3) * 5
    table = torch.randn(grid.table.shape)
    expected = plain.look_up(points.clamp(-1, 1), table, grid.levels)
    torch.testing.assert_close(
        fast.look_up(points, table, grid.levels), expected, atol=1e-4, rtol=0
    )


def test_marching_leaps_over_no_open_cell():
    space, solid = (
        Space(40, (1, 0.7, 1), signed=False),
        np.random.default_rng(0).random((40,) * 3) < 0.002,
    )
    space.start(np.where(solid, 0, 1).astype(np.float32))
    inside = np.s_[:, 6:-6]
    distances = ndimage.distance_transform_cdt(space.clearance.numpy() > 0)
    assert np.array_equal(space.clearance.numpy()[inside], distances.clip(0, 8)[inside])
    origins = torch.randn(3000, 3)
    directions = torch.nn.functional.normalize(torch.randn(3000, 3) / 2 - origins)
    rays = Rays(origins, directions, torch.zeros(3000))
    ours, theirs = (
        each.march(rays, *rays.through(space.corner), 0.013, space.clearance, 6)
        for each in (fast, plain)
    )
    assert (theirs >= 0).sum() > 500
    assert (ours != theirs).any(1).sum() <= 2  # A step may round into the next cell.


def test_transmittance_and_its_gradient():
    rays, values, pulls, found = packed(), torch.rand(300) * 0.9, torch.randn(300), []
    for operations in (fast, plain):
        alphas = values.clone().requires_grad_()
        light = operations.transmit(rays, alphas)
        light.backward(pulls)
        found.append((light, alphas.grad))
    torch.testing.assert_close(*found)
    own = values[rays == 7]
    torch.testing.assert_close(found[0][0][rays == 7][1:], (1 - own).cumprod(0)[:-1])


def test_inverting_the_distribution_along_each_ray():
    rays, masses = packed(), torch.rand(300) * (torch.rand(300) > 0.3)
    wanted = rays[masses > 0].unique()[::2].contiguous()
    shares = torch.rand(len(wanted), 9).sort().values
    shares[:, 0], shares[:, -1] = 0, 1
    torch.testing.assert_close(
        *(each.invert(rays, masses, wanted, shares) for each in (fast, plain)), atol=1e-4, rtol=0
    )
