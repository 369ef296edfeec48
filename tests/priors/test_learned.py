from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import meshwright as mw
from meshwright.errors import InputError
from meshwright.geometry.topology import opposites
from meshwright.metrics.surfaces import surface_scores
from meshwright.neural.priors.learned import network, tiles
from meshwright.neural.priors.learned.lattice import Lattice
from meshwright.neural.priors.learned.surface import WEIGHTS, learned_surface
from meshwright.scenes.scanner import Scanner, scan
from meshwright.scenes.solids import panel
from meshwright.surface import poisson_surface


@pytest.fixture(scope="module")
def usual(prepared_box):
    return learned_surface(prepared_box, quality="draft")


def test_the_shipped_prior_beats_poisson(usual, box, prepared_box):
    assert WEIGHTS.stat().st_size < 10e6
    classical = surface_scores(poisson_surface(prepared_box), box).chamfer
    assert surface_scores(usual, box).chamfer < 0.9 * classical
    assert (opposites(usual.faces) >= 0).all()


def test_neither_pose_nor_scale_nor_precision_matters(usual, box, box_scan, monkeypatch):
    monkeypatch.setattr(network, "has_bfloat16", lambda kind: False)
    turn = 300 * Rotation.random(rng=0).as_matrix()
    mesh = learned_surface(mw.PointCloud((box_scan.points @ turn).astype("f4")), quality="draft")
    back = replace(mesh, vertices=mesh.vertices @ np.linalg.inv(turn))
    wanted = surface_scores(usual, box).chamfer
    assert surface_scores(back, box).chamfer == pytest.approx(wanted, rel=0.2)


def test_tiles_leave_no_seams(usual, prepared_box, monkeypatch):
    monkeypatch.setattr(tiles, "MOST", 400)
    assert len(tiles.cut(prepared_box)) > 2
    mesh = learned_surface(prepared_box, quality="draft")
    assert (opposites(mesh.faces) >= 0).all()
    assert surface_scores(mesh, usual).chamfer < 0.003


def test_a_sheet_stays_one_open_sheet():
    sheet = panel((0, 0, 0), (1, 0, 0), (0, 0.7, 0.2), 9)
    cloud = mw.PointCloud(scan(sheet, Scanner(800, 0.004)).points)
    mesh = learned_surface(cloud, quality="draft")
    assert mesh.face_areas().sum() == pytest.approx(sheet.face_areas().sum(), rel=0.3)
    assert surface_scores(mesh, sheet).chamfer < 0.007


def test_the_convolution_has_the_gradient_of_a_plain_one():
    level = Lattice(np.random.default_rng(0).uniform(10, 16, (9, 3)), 1).levels[0]
    ahead, behind = torch.from_numpy(level.ahead), torch.from_numpy(level.behind)
    real = (ahead[:, :1] < len(ahead) - 1).float()
    x, weight = (torch.randn(rows, 4, requires_grad=True) for rows in (len(ahead), 32))
    ours = network._Convolve.apply(x * real, weight, ahead, behind)
    plain = (x * real)[ahead].flatten(1) @ weight
    found, wanted = (torch.autograd.grad(y.square().sum(), (x, weight)) for y in (ours, plain))
    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-2)


def test_training_gives_a_checkpoint_of_its_own(solids, tmp_path):
    options = {"scans": 1, "parts": 0, "dense": 0}
    assert mw.train("learned", solids, tmp_path / "a", steps=2, options=options).steps == 2
    with pytest.raises(InputError, match="holds learned"):
        mw.reconstruct(solids / "box.ply", tmp_path / "o", method="lig", checkpoint=tmp_path / "a")


def test_reconstruct_and_predict(box, box_scan, tmp_path):
    box_scan.save(tmp_path / "scan.ply")
    result = mw.reconstruct(
        tmp_path / "scan.ply", tmp_path / "o", method="learned", quality="draft"
    )
    (file,) = mw.predict(WEIGHTS, tmp_path / "scan.ply", tmp_path / "mesh.ply")
    assert max(surface_scores(mesh, box).chamfer for mesh in (result.mesh, mw.load(file))) < 0.005


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "convonet"}, "meshwright train convonet"),
        ({"method": "learned", "minutes": 1}, "--minutes does not apply to learned"),
        ({"method": "siren", "checkpoint": WEIGHTS}, "--checkpoint does not apply to siren"),
        ({"minutes": 1}, "--minutes does not apply to poisson"),
        ({"method": "learned", "checkpoint": "absent"}, "no such checkpoint"),
    ],
)
def test_what_is_missing_or_useless_is_refused_before_any_work(options, words, box_scan, tmp_path):
    with pytest.raises(InputError, match=words):
        mw.reconstruct(box_scan, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
