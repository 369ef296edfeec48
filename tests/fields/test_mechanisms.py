"""What makes each recipe the method that it is named after."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.transform import Rotation

from meshwright.compute import Workers
from meshwright.geometry import Box, Photo
from meshwright.neural.fields.backgrounds import contract
from meshwright.neural.fields.encodings import Sinusoids
from meshwright.neural.fields.inerf import find_pose, rough_pose
from meshwright.neural.fields.patches import patch_costs
from meshwright.neural.fields.pixels import Pixels
from meshwright.neural.fields.rays import Samples
from meshwright.neural.fields.renderers import weights_of


def along_one_ray(count=2000):
    distances = torch.linspace(0, 1, count)
    return Samples(torch.zeros(count).long(), distances, torch.full((count,), 1 / count), 1)


def probed(field):
    rays, _ = field.rays(field.cameras[3])
    return rays, field.model.probe(rays)


def test_nerf_has_waves_for_features_and_resamples_where_the_weight_is(fit):
    field = fit("nerf")
    encoding, x = field.model.geometry.encoding, torch.linspace(-1, 1, 257)[:-1]
    waves = encoding(torch.stack([x, 0 * x, 0 * x], 1))[:, 3::6]
    assert torch.fft.rfft(waves, dim=0).abs().argmax(0).tolist() == [
        2**i for i in range(waves.shape[1])
    ]

    coarse = along_one_ray(50)
    weights = torch.exp(-(((coarse.distances - 0.6) / 0.03) ** 2))
    fine = field.model.sampler(replace(probed(field)[1], samples=coarse, weights=weights / 3))
    assert (fine.distances - 0.6).abs().median() < 0.04
    assert fine.widths.argmin() in (len(fine) // 2 - 1, len(fine) // 2)
    assert fine.widths.sum() == pytest.approx(
        coarse.widths[weights / 3 > 1e-4].sum().item(), rel=1e-4
    )


def test_instant_ngp_hashes_its_fine_levels_and_skips_empty_space(fit):
    field = fit("instant-ngp")
    cells, rows = field.model.geometry.encoding.levels[-1, :2]
    assert rows < cells**3 / 10
    rays, probe = probed(field)
    near, far = rays.through(field.model.space.corner)
    assert 0 < len(probe.samples) < 0.3 * (far - near).relu().sum() / field.model.step


def test_nerf_plus_plus_explains_what_is_beyond_the_box_better_than_a_sky(fit):
    vase = Box((-0.42, -0.1, 0.05), (0.18, 0.5, 0.75))
    shell, sky = (
        fit("nerf++", 100, vase, background=b).history.figures["psnr"] for b in ("shell", "sky")
    )
    assert shell > sky + 0.7


def test_mip_nerf_encodes_the_mean_over_a_cone():
    torch.manual_seed(0)
    point, axis, encoding = (
        torch.tensor([[0.3, -0.2, 0.5]]),
        torch.tensor([[0.6, 0, 0.8]]),
        Sinusoids(6),
    )
    noise = torch.randn(100_000, 3)
    along = (noise @ axis.T) * axis
    mean = encoding(point + 0.02 * (noise - along) + 0.1 * along).mean(0)
    integrated = encoding(point, (torch.tensor([0.02]), torch.tensor([0.1]), axis))[0]
    torch.testing.assert_close(integrated, mean, atol=0.01, rtol=0)
    assert (integrated - encoding(point)[0]).abs().max() > 0.5


def test_mip_nerf_fades_fine_levels_in_wide_cones_and_holds_all_space(fit):
    model, points = fit("mip-nerf").model, torch.tensor([[0.1, 0.2, -0.05]])
    narrow, wide = (
        model.geometry.encoding(points, (torch.tensor([width]), None, None)).view(-1, 4).norm(dim=1)
        for width in (1e-5, 0.05)
    )
    assert (wide / narrow).diff().max() < 0 and wide[-1] < 0.2 * narrow[-1]
    radii = contract(torch.tensor([0.5, 1, 2, 1e6])[:, None] * torch.tensor([1, 0.5, 0]))[0][:, 0]
    assert radii.tolist() == pytest.approx([0.25, 0.5, 0.75, 1], abs=1e-5)
    assert model.background.geometry is model.geometry


@pytest.mark.parametrize("cosine", [1, 0.3])
def test_neus_weights_centre_on_the_surface_at_any_angle(fit, cosine):
    samples = along_one_ray()
    values = cosine * (0.5 - samples.distances)
    neus, laplace = (
        weights_of(fit(name).model.renderer(values, samples), samples)
        for name in ("neus", "volsdf")
    )
    assert neus.sum() == pytest.approx(1, abs=1e-3)
    assert neus @ samples.distances == pytest.approx(0.5, abs=5e-4)
    assert abs(laplace @ samples.distances - 0.5) > 1e-3


def test_volsdf_density_is_the_laplace_distribution_of_the_distance(fit):
    renderer = fit("volsdf").model.renderer
    scale = renderer.thickness().item()
    distances = torch.linspace(-6, 6, 25) * scale
    expected = stats.laplace(scale=scale).cdf(-distances) / scale
    np.testing.assert_allclose(renderer.density(distances), expected, rtol=1e-3)


def test_unisurf_narrows_its_samples_about_the_root(fit):
    field = fit("unisurf")
    probe = probed(field)[1]
    probe = replace(probe, weights=0 * probe.weights)
    _, roots = probe.crossings()
    early, late = (
        field.model.sampler(replace(probe, progress=p)).distances.view(len(roots), -1)
        - roots[:, None]
        for p in (0, 1)
    )
    assert late.abs().max() < 0.6 * early.abs().max()
    assert late.mean(1).abs().max() < 1e-5


def test_geo_neus_patches_pull_a_point_to_the_true_surface(fit, evidence):
    torch.manual_seed(0)
    field, (photos, sparse, depths) = fit("geo-neus"), evidence
    assert {"sparse", "patches"} <= set(field.history.figures) - set(fit("neus").history.figures)
    pixels = Pixels(photos, sparse.cameras, depths, field.bounds, field.device, Workers(1))
    batch = pixels.draw(1500, np.random.default_rng(0))
    truth = batch.rays.at(batch.distances)
    table = (batch.distances > 0) & torch.from_numpy(
        np.abs(field.bounds.to_world(truth.numpy())[:, 2]) < 1e-3
    )
    up = torch.tensor([0.0, 0, 1]).expand(int(table.sum()), 3)

    def cost(shift):
        points = truth[table] + shift * batch.rays.directions[table]
        return patch_costs(pixels, batch.views[table], batch.pixels[table], points, up).mean()

    for shift in (torch.tensor(side * 0.04, requires_grad=True) for side in (-1, 1)):
        assert cost(shift) > 1.1 * cost(0)
        assert torch.autograd.grad(cost(shift), shift)[0] * shift > 0


def test_hf_neus_moves_its_base_along_the_normal_and_adds_levels_late(fit):
    field = fit("hf-neus")
    rays, probe = probed(field)
    hits, distances = probe.crossings()
    geometry, points = field.model.geometry, rays[hits].at(distances)
    last, before = geometry.mlp.layers[-1], geometry.value(points)
    last.bias += 0.1
    outward = before - geometry.value(points)
    last.bias -= 0.1
    assert (outward > 0).float().mean() > 0.97
    assert not torch.allclose(geometry.base.value(points), before)
    field.model.anneal(0)
    coarse = geometry.encoding.cell()
    field.model.anneal(1)
    assert geometry.encoding.cell() < 0.7 * coarse


@pytest.mark.parametrize("about", ["subject", "camera"])
def test_inerf_recovers_a_pose_that_is_ten_degrees_off(fit, scene, about):
    field, true = fit("instant-ngp"), scene.withheld[0]
    photo = Photo.from_array(true.name, scene.picture(true))
    turn = Rotation.from_rotvec(np.radians(10) * np.array([0.48, 0.6, 0.64])).as_matrix()
    rotation, centre = (
        true.rotation @ turn.T,
        turn @ true.centre if about == "subject" else true.centre,
    )
    guess = replace(true, cam_from_world=np.column_stack([rotation, -rotation @ centre]))
    found = find_pose(field, photo, rough_pose(field, photo, [guess]), steps=100)
    assert np.degrees(Rotation.from_matrix(found.rotation @ true.rotation.T).magnitude()) < 1
    assert np.linalg.norm(found.centre - true.centre) < 0.05
