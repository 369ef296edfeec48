"""Every recipe learns, and each has its paper's mechanism."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from meshwright.errors import InputError
from meshwright.geometry.topology import components, opposites
from meshwright.metrics.surfaces import surface_scores
from meshwright.neural.shapes import octrees
from meshwright.neural.shapes.batch import Given
from meshwright.neural.shapes.image_encoders import ResNet18
from meshwright.neural.shapes.latents import gaussian
from meshwright.neural.shapes.meshing import square
from meshwright.neural.shapes.points import chamfer, earth_movers
from meshwright.neural.shapes.predictor import Predictor
from meshwright.neural.shapes.recipe import recipe_named
from meshwright.neural.shapes.recipes import aml, pointflow
from meshwright.neural.shapes.voxels import cell_points
from meshwright.pipeline.methods.shapes import METHODS

FLAT, TALL = 0, 2
FROM_IMAGES = {"task": "single-view"}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def moved_by(recipe, losses):
    """The parts of a recipe that these losses teach."""
    recipe.zero_grad()
    sum(losses).backward()
    return {
        name.split(".")[0]
        for name, weights in recipe.named_parameters()
        if weights.grad is not None and weights.grad.any()
    }


def pieces(mesh):
    return len(set(components(opposites(mesh.faces))))


@pytest.mark.parametrize(
    ("name", "changes"),
    [(method.name, {}) for method in METHODS if method.name != "3d-gan"]
    + [(name, FROM_IMAGES) for name in ("3d-gan", "occnet", "im-net", "deepsdf")],
    ids=str,
)
def test_what_it_makes_is_nearer_to_what_it_was_shown(name, changes, trained, corpus):
    recipe = trained(name, **changes)
    if hasattr(recipe.options, "resolution") and name != "ogn":
        recipe.options = replace(recipe.options, resolution=24)
    for shown, other in ((FLAT, TALL), (TALL, FLAT)):
        mesh = Predictor(recipe).from_corpus(corpus, shown)
        near, far = (
            surface_scores(mesh, corpus.mesh(r), count=300).chamfer for r in (shown, other)
        )
        assert near < 0.8 * far


def test_pointnet_heeds_only_its_critical_points_in_any_order(trained):
    encoder, points = trained("pointnet").encoder, torch.rand(1, 500, 3) - 0.5
    critical = encoder.shared(4 * points).argmax(1).unique().flip(0)
    assert len(critical) <= 64
    assert torch.allclose(encoder(Given(points)), encoder(Given(points[:, critical])), atol=1e-4)


def test_pointnet_plus_plus_describes_each_ball_by_itself(trained):
    level, points = trained("pointnet++").encoder.fine, torch.rand(1, 256, 3) - 0.5
    features = torch.zeros(1, 256, 3)
    centres, before = level(points, features)
    assert torch.pdist(centres[0]).min() > 2 * torch.pdist(points[0, :64]).min()
    assert torch.allclose(level(points + 0.25, features)[1], before, atol=1e-3)
    features[0, 0] = 50
    changed = (level(points, features)[1] != before).any(-1)[0]
    assert changed.any()
    assert (centres[0, changed] - points[0, 0]).norm(dim=1).max() <= level.radius


def test_psg_ignores_order_and_only_emd_minds_crowding(trained, batch_for):
    spread = torch.rand(1, 32, 3)
    crowded, even = torch.cat([spread, spread[:, [0] * 32]], 1), torch.cat([spread, spread], 1)
    assert chamfer(crowded, even) < 1e-3 < 0.1 < earth_movers(crowded, even)
    assert earth_movers(even.flip(1), even) < 1e-3
    recipe = trained("psg", steps=2, loss="emd")
    losses = recipe.losses(batch_for(recipe.options))
    assert moved_by(recipe, [losses["emd"]]) == {"encoder", "free", "smooth"}


@pytest.mark.parametrize("name", ["latent-points", "point-diffusion"])
def test_the_mixture_draws_codes_like_those_of_the_training_shapes(name, trained, batch_for):
    recipe = trained(name)
    codes = recipe.encode(batch_for(recipe.options).given)
    gaps, nearest = torch.cdist(recipe.sample(100), codes).min(1)
    assert gaps.median() < 0.3 * torch.dist(codes[FLAT], codes[TALL])
    assert 20 < (nearest < TALL).sum() < 80


def test_foldingnet_folds_one_square_twice(trained, corpus, batch_for):
    recipe = trained("foldingnet")
    mesh = Predictor(recipe).from_corpus(corpus, TALL)
    assert pieces(mesh) == 1
    assert (opposites(mesh.faces) < 0).sum() == 4 * 44
    assert {"first", "second"} < moved_by(recipe, recipe.losses(batch_for(recipe.options)).values())


def test_atlasnet_has_a_network_for_each_patch(trained, corpus):
    recipe = trained("atlasnet")
    assert pieces(Predictor(recipe).from_corpus(corpus, TALL)) == 12
    flat = square(3, "cpu").view(1, 1, 9, 2).expand(12, -1, -1, -1)
    recipe.zero_grad()
    recipe.placed(torch.randn(1, 128), flat)[5].sum().backward()
    assert recipe.second.weight.grad.flatten(1).any(1).nonzero().tolist() == [[5]]


def test_a_flow_is_invertible_and_knows_how_it_changes_volumes():
    flow, context, point = (
        pointflow.Flow(3, 2, 16, steps=4),
        torch.randn(1, 2),
        torch.randn(1, 1, 3),
    )
    with torch.no_grad():
        flow.last.weight *= 4
    end, growth = flow.carry(context, point, forwards=True)
    jacobian = torch.autograd.functional.jacobian(lambda p: flow.carry(context, p, True)[0], point)
    assert abs(growth.item()) > 0.05
    assert growth.item() == pytest.approx(jacobian.view(3, 3).logdet().item(), abs=2e-3)
    assert torch.allclose(flow.carry(context, end, forwards=False)[0], point, atol=2e-3)


def test_diffusion_with_a_perfect_denoiser_ends_on_the_data(trained, monkeypatch):
    recipe, spread = trained("point-diffusion"), torch.tensor([1.0, 0.01, 0.5])

    def velocity(codes, times, points):
        cos, sin = (torch.pi / 2 * times**2).cos(), (torch.pi / 2 * times**2).sin()
        return points * cos * sin * (1 - spread**2) / ((cos * spread) ** 2 + sin**2)

    monkeypatch.setattr(recipe, "velocity", velocity)
    assert (4 * recipe.denoised(torch.zeros(32))).std(0) == pytest.approx(spread, abs=0.1)


def test_pixel2mesh_unpools_a_sphere_and_looks_where_its_vertices_project(trained, batch_for):
    recipe = trained("pixel2mesh")
    given = batch_for(recipe.options).given
    code, maps = recipe.look(given)
    stages = list(recipe.deformed(code, maps, given))
    assert [stage.shape[1] for stage in stages] == [42, 162, 642]
    assert (opposites(recipe.mesh(stages[-1][0].detach()).faces) >= 0).all()
    top = maps.clone()
    top[:, :, :6] += 1
    shifts = (next(recipe.deformed(code, top, given)) - stages[0]).norm(dim=-1).mean(0)
    heights = recipe.blocks[0].graph.sphere[:, 1]
    assert shifts[heights > 0.9].min() > 0 == shifts[heights < -0.9].max()


def test_pixel2mesh_plus_plus_moves_among_hypotheses_by_views_in_any_order(trained, batch_for):
    recipe = trained("pixel2mesh++")
    given = batch_for(recipe.options).pictures(3)
    coarse = list(recipe.deformed(*recipe.look(given), given))[-1]

    def moved(views):
        some = Given(pictures=given.pictures[:, views], angles=given.angles[:, views])
        return recipe.moved(coarse, coarse, recipe.look(some)[1], some)

    assert 0 < (moved([0, 1, 2]) - coarse).norm(dim=-1).max() <= 0.04
    assert torch.allclose(moved([0, 1, 2]), moved([2, 0, 1]), atol=1e-5)
    assert not torch.allclose(moved([0, 1, 2]), moved([0]), atol=1e-4)


def test_r2n2_remembers_views_in_turn(trained, batch_for):
    recipe = trained("3d-r2n2")
    pictures = batch_for(recipe.options).pictures(3).pictures.requires_grad_()
    state = recipe.encode(Given(pictures=pictures))
    assert state.shape[2:] == (4, 4, 4)
    assert moved_by(recipe, [state.square().sum()]) == {"encoder", "inputs", "memory"}
    assert pictures.grad.flatten(2).any(2).all()
    assert not torch.allclose(
        state, recipe.encode(Given(pictures=pictures[:, [0, 2, 1]])), atol=1e-3
    )


def test_volt_attends_across_views_which_have_no_order(trained, batch_for):
    recipe = trained("volt")
    pictures = batch_for(recipe.options).pictures(3).pictures
    codes = [recipe.encode(Given(pictures=pictures[:, order])) for order in ([0, 1, 2], [0, 2, 1])]
    assert torch.allclose(*codes, atol=1e-4)
    views = torch.randn(1, 3, 128, requires_grad=True)
    recipe.among_views(views)[0, 0].sum().backward()
    assert views.grad[0, 1:].abs().sum(1).min() > 0


def test_the_voxel_vae_pays_for_leaving_the_prior_and_samples_from_it(trained, batch_for):
    recipe = trained("voxel-vae")
    batch = batch_for(recipe.options)
    mean, log_variance = gaussian(recipe.encoder(batch.given))
    normal = torch.distributions.Normal
    divergence = torch.distributions.kl_divergence(
        normal(mean, (log_variance / 2).exp()), normal(0, 1)
    )
    assert recipe.losses(batch)["prior"].item() == pytest.approx(
        3e-3 * divergence.sum(1).mean().item(), rel=1e-3
    )
    assert (recipe.decoder(recipe.sample(8)) > 0).flatten(1).sum(1).unique().numel() > 4


def test_tl_embedding_learns_voxels_then_regresses_images_into_their_codes(trained, batch_for):
    recipe = trained("tl-embedding")
    phases = [recipe.losses(batch_for(recipe.options, progress=p)).values() for p in (0, 0.5, 0.9)]
    expected = [{"embed", "decoder"}, {"encoder"}, {"encoder", "decoder"}]
    assert [moved_by(recipe, losses) for losses in phases] == expected


def test_the_gan_has_two_players_and_its_critic_rests_when_ahead(batch_for, monkeypatch):
    kind = recipe_named("3d-gan")
    recipe = kind(kind.choose({"width": 16}), 4)
    for ahead, learning in ((1.0, {"critic"}), (-1.0, set())):
        monkeypatch.setattr("meshwright.neural.shapes.recipes.gan.AHEAD", ahead)
        losses = recipe.losses(batch_for(recipe.options))
        assert moved_by(recipe, [losses["critic"], 0 * losses["moments"]]) == learning
    assert moved_by(recipe, [recipe.losses(batch_for(recipe.options))["generator"]]) == {"decoder"}


def test_epn_fills_in_distances_where_the_scanner_saw_nothing(trained, batch_for):
    recipe = trained("3d-epn")
    batch = batch_for(recipe.options)
    hidden = ~aml.seen_through(
        cell_points(32, recipe.device).view(1, -1, 3).expand(4, -1, -1),
        batch.given.cloud,
        batch.viewpoints(),
    )
    found, truth = recipe.encode(batch.given).flatten(1), batch.distance_fields().flatten(1)
    assert found[hidden & (truth < -1)].mean() < 0.5 < 2 < found[truth > 2].mean()


def test_aml_learns_to_complete_from_scans_alone_under_a_frozen_prior(trained, batch_for):
    recipe = trained("aml-completion")
    batch = batch_for(recipe.options, progress=0.9)
    assert moved_by(recipe, recipe.losses(batch).values()) == {"encoder"}
    blind = batch_for(recipe.options, progress=0.9)
    for truth in ("voxels", "distance_fields", "surface", "queries"):
        object.__setattr__(blind, truth, None)
    assert recipe.losses(blind).keys() == {"full", "free", "prior"}

    wall = torch.nn.functional.pad(0.3 * square(30, "cpu").view(1, -1, 2), (0, 1))
    before_behind_beside = torch.tensor([[[0, 0, 0.2], [0, 0, -0.2], [0.6, 0, -0.2]]])
    free = aml.seen_through(before_behind_beside, wall, torch.tensor([[0, 0, 2.0]]))
    assert free.tolist() == [[True, False, True]]


def test_ogn_works_only_on_the_children_of_mixed_cells(batch_for):
    kind, counts = recipe_named("ogn"), []
    recipe = kind(kind.choose({"width": 16, "resolution": 64}), 4)
    for head in recipe.states_of:
        head.register_forward_hook(lambda _, cells, logits: counts.append(len(logits)))
    recipe.losses(batch := batch_for(recipe.options))
    shares = [torch.nn.functional.avg_pool3d(batch.voxels(64).float(), n) for n in (8, 4, 2)]
    assert counts == [4 * 8**3, *(8 * ((share > 0) & (share < 1)).sum() for share in shares)]
    assert 0 < counts[-1] < 4 * 64**3 / 10


def test_occnet_hears_its_code_only_through_its_normalisation(trained):
    decoder, points = deepcopy(trained("occnet").decoder), torch.rand(1, 50, 3).expand(2, -1, -1)
    assert not torch.allclose(*decoder(torch.randn(2, 128), points), atol=0.01)
    for norm in decoder.norms:
        torch.nn.init.zeros_(norm.affine.weight)
    assert torch.allclose(*decoder(torch.randn(2, 128), points), atol=1e-5)


def test_im_net_skips_point_and_code_past_its_early_layers(trained):
    decoder = deepcopy(trained("im-net").decoder)
    for weights in decoder.layers[:-1].parameters():
        torch.nn.init.zeros_(weights)
    logits = decoder(torch.randn(2, 128), torch.rand(1, 2, 3).expand(2, -1, -1))
    assert logits.unique().numel() == 4


def test_deepsdf_has_no_encoder_and_fits_a_code_with_its_weights_fixed(trained, batch_for):
    recipe = trained("deepsdf")
    before, points = deepcopy(recipe.state_dict()), batch_for(recipe.options).given.cloud[[TALL]]
    points = points * torch.tensor([1.3, 1, 0.8])
    with torch.no_grad():
        code = recipe.encode(Given(points))
    assert not hasattr(recipe, "encoder")
    assert all(torch.equal(before[name], now) for name, now in recipe.state_dict().items())
    known = recipe.distances(recipe.codes, points).abs().mean(1)
    assert recipe.distances(code, points).abs().mean() < known.min()


def test_the_pretrained_resnet_tells_shapes_apart_untaught(batch_for):
    encoder = ResNet18(8, 8).eval()
    try:
        encoder.load_pretrained()
    except InputError as error:
        pytest.skip(str(error))
    assert encoder.bn1.running_var.std() > 0
    pictures = batch_for(recipe_named("psg").defaults).pictures(2).pictures.flatten(0, 1)
    features = encoder.maps(pictures)[2].flatten(1)
    nearest = torch.cdist(features, features).topk(2, largest=False).indices[:, 1]
    assert np.array_equal(nearest // 4, np.arange(8) // 4)


def test_an_octree_gives_its_grid_back():
    full = torch.rand(1, 32, 32, 32) > 0.5
    assert torch.equal(octrees.as_grid(octrees.true_states(full)[-1], 32) == octrees.FULL, full[0])
