from dataclasses import replace

import pytest
import torch

from meshwright.compute import Workers
from meshwright.metrics.surfaces import surface_scores
from meshwright.neural.data import open_corpus
from meshwright.neural.shapes.predictor import Predictor
from meshwright.neural.shapes.recipe import recipe_named
from meshwright.neural.shapes.recipes import local_codes
from meshwright.neural.shapes.training import fit
from meshwright.neural.trainer import Run, seeded

SMALL = {"points": 1000, "resolution": 32, "rate": 1e-2, "width": 16, "batch": 2}


def trained(name, solids, steps, **more):
    kind, run = recipe_named(name), Run(steps=steps, device="cpu", workers=Workers(1))
    return fit(kind, kind.choose(SMALL | more), open_corpus(solids, Workers(1)), run)


@pytest.mark.parametrize("name", ["convonet", "if-net"])
def test_features_in_grids_move_with_the_scan(name, solids):
    """A shift by whole cells of the coarsest grid shifts the field, which no global code does."""
    recipe = trained(name, solids, 25, rate=4e-3)[0]
    with seeded(0), torch.no_grad():
        cloud, points = (0.1 * torch.rand(2, 1, 200, 3) - 0.05).unbind()
        shift = torch.tensor([1.1 / 4, 0, 0])
        cloud, points = cloud - shift / 2, points - shift / 2
        before = recipe.logits(recipe.grids(cloud), points)
        moved = recipe.grids(cloud + shift)
        error = (recipe.logits(moved, points + shift) - before).abs().mean()
        assert error < 0.5 * (recipe.logits(moved, points) - before).abs().mean()


@pytest.mark.parametrize("name", ["lig", "deepls"])
def test_codes_of_parts_are_fitted_under_a_fixed_decoder(
    name, solids, box, prepared_box, monkeypatch
):
    recipe = trained(name, solids, 100, code=8)[0]
    before = [weights.clone() for weights in recipe.parameters()]
    monkeypatch.setattr(local_codes, "FITTING_STEPS", 50)
    turned = replace(prepared_box, points=prepared_box.points[:, [1, 2, 0]])
    turned = replace(turned, normals=prepared_box.normals[:, [1, 2, 0]])
    mesh = Predictor(recipe).from_shape(turned)
    assert surface_scores(mesh, replace(box, vertices=box.vertices[:, [1, 2, 0]])).chamfer < 0.015
    assert all(map(torch.equal, before, recipe.parameters()))
    assert recipe.cells(torch.zeros(1, 3))[0].shape[1] == {"lig": 8, "deepls": 1}[name]


def test_points2surf_takes_the_distance_from_near_and_the_sign_from_afar(solids):
    recipe = trained("points2surf", solids, 10)[0]
    with seeded(0), torch.no_grad():
        cloud, query = torch.rand(1, 1000, 3) - 0.5, torch.zeros(1, 1, 3)
        other = torch.where(cloud.norm(dim=-1, keepdim=True) > 0.3, 1.5 * cloud, cloud)
        (size, _, sign), (same, _, changed) = recipe(cloud, query), recipe(other, query)
    assert torch.equal(size, same)
    assert not torch.isclose(sign, changed)
