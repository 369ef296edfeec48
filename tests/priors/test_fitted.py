import numpy as np
import pytest
import torch

from meshwright.clouds import prepare_cloud
from meshwright.compute import Workers
from meshwright.geometry import PointCloud
from meshwright.geometry.topology import opposites
from meshwright.geometry.winding import contains
from meshwright.metrics.surfaces import surface_scores
from meshwright.neural.priors.fitted import point2mesh, sal, siren, unsigned
from meshwright.neural.priors.fitted.fitting import Fitting, with_gradient
from meshwright.neural.trainer import Run
from meshwright.scenes.scanner import Scanner, scan
from meshwright.scenes.solids import block, joined, panel


def steps(count):
    return Run(steps=count, device="cpu", workers=Workers(1))


@pytest.fixture
def fitted(monkeypatch):
    """The networks that are fitted during a test."""
    models, fit = [], Fitting.fit

    def noted(self, model, *more, **named):
        models.append(model)
        fit(self, model, *more, **named)

    monkeypatch.setattr(Fitting, "fit", noted)
    return models


def test_siren_learns_a_gradient_of_unit_length(box, prepared_box, fitted):
    mesh = siren.siren.within(prepared_box, steps(80))
    on = torch.from_numpy(Fitting("", prepared_box, steps(1)).points)
    assert with_gradient(fitted[0], on)[1].norm(dim=1).median().item() == pytest.approx(1, abs=0.3)
    assert surface_scores(mesh, box).chamfer < 0.015


def test_sal_finds_an_inside_from_unsigned_distances(box, prepared_box):
    mesh = sal.sal.within(prepared_box, steps(80))
    assert (opposites(mesh.faces) >= 0).all()
    assert contains(mesh, np.array([(3.5, 0.3, 0.2), (3.5, 0.3, 0.6)])).tolist() == [True, False]
    assert surface_scores(mesh, box).chamfer < 0.02


@pytest.mark.parametrize("method", [unsigned.ndf, unsigned.dude])
def test_unsigned_distances_keep_a_sheet_open_and_single(method, fitted):
    sheet = panel((0, 0, 0), (1, 0, 0), (0, 0.5, 0.2), 9)
    cloud = prepare_cloud(PointCloud(scan(sheet, Scanner(400, 0.002)).points)).cloud
    mesh = method.within(cloud, steps(70))
    assert (opposites(mesh.faces) < 0).any()
    assert mesh.face_areas().sum() == pytest.approx(sheet.face_areas().sum(), rel=0.3)
    assert surface_scores(mesh, sheet).chamfer < 0.01
    if method is unsigned.dude:
        normal = fitted[0][1](torch.zeros(1, 3))[0].detach().numpy()
        assert abs(normal @ sheet.face_normals()[0]) > 0.95 * np.linalg.norm(normal)


def test_point2mesh_shrinks_the_hull_into_a_corner(monkeypatch):
    monkeypatch.setattr(point2mesh, "_ROUNDS", ((700, 0.5), (1000, 0.5)))
    monkeypatch.setattr(point2mesh, "_SAMPLES", 800)
    ell = joined([block((0, 0, 0), (1, 0.3, 0.4), 9), block((0, 0.3, 0), (0.3, 1, 0.4), 9)])
    mesh = point2mesh.point2mesh.within(PointCloud(scan(ell, Scanner(1200, 0)).points), steps(240))
    assert (opposites(mesh.faces) >= 0).all()
    assert contains(mesh, np.array([(0.55, 0.55, 0.2), (0.7, 0.15, 0.2)])).tolist() == [False, True]
