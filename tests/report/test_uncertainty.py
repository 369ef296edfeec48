import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import meshwright as mw
from meshwright.fusion.uncertainty import estimate_uncertainty
from meshwright.geometry import Frame, PointCloud
from meshwright.scenes.solids import ball, panel

score = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "uncertainty.py")["score"]


def test_the_least_certain_tenth_has_three_times_the_error(finished, scene):
    scores = score(mw.load(finished[1] / "mesh.ply"), scene.mesh, count=20_000)
    assert scores["ratio"] >= 3
    assert 0.5 < scores["within_uncertainty"] < 0.97


@pytest.fixture(scope="module")
def exact(scene):
    return [scene.depth_map(camera) for camera in scene.cameras]


def doubt(mesh, evidence):
    return estimate_uncertainty(mesh, evidence).attributes["uncertainty"]


def test_it_grows_with_fewer_views_disagreement_and_no_evidence(exact):
    patch = panel((-0.1, -0.7, 0), (0.2, 0, 0), (0, 0.2, 0), 0.02)  # On the bare table.
    assert np.median(estimate_uncertainty(patch, exact).attributes["views"]) >= 5
    usual = np.median(doubt(patch, exact))
    assert np.median(doubt(patch, exact[:1])) > 1.5 * usual
    lifted = replace(patch, frame=Frame((0.0, 0.0, 0.015)))
    assert np.median(doubt(lifted, exact)) == pytest.approx(0.015, 0.15)

    overhang = panel((-0.1, -1.6, 0), (0.2, 0, 0), (0, 0.9, 0), 0.02)
    found = estimate_uncertainty(overhang, exact).attributes
    beyond = overhang.vertices[:, 1] < -1.3
    assert not found["views"][beyond].any() and found["uncertainty"][beyond].min() > 10 * usual


def test_it_is_in_the_models_units_wherever_the_origin_is(finished):
    mesh, shift = finished[0].mesh, np.array([5e5, 4e6, 0])
    moved = []
    for each in finished[0].depths:
        rotation, centre = each.camera.rotation, 1000 * each.camera.centre + shift
        camera = replace(
            each.camera, cam_from_world=np.column_stack([rotation, -rotation @ centre])
        )
        moved.append(replace(each, camera=camera, depth=1000 * each.depth))
    large = replace(mesh, vertices=1000 * mesh.vertices, frame=Frame(tuple(shift)))
    ratios = doubt(large, moved) / mesh.attributes["uncertainty"]
    assert np.percentile(ratios, (2, 98)) == pytest.approx(1000, 0.02)


def test_a_scans_noise_and_holes_show():
    mesh, random = ball((0, 0, 0), 1, rows=40), np.random.default_rng(0)
    ways = random.normal(size=(20_000, 3))
    ways = (ways / np.linalg.norm(ways, axis=1, keepdims=True))[ways[:, 2] < np.hypot(*ways.T[:2])]
    points = ways * (
        1 + np.where(ways[:, :1] > 0, 0.008, 0.001) * random.normal(size=(len(ways), 1))
    )
    found = doubt(mesh, mw.prepare_cloud(PointCloud(points.astype("f4"), ways.astype("f4"))).cloud)
    x, _, z = mesh.vertices.T
    calm, noisy, hole = (np.median(found[part]) for part in (x < -0.8, x > 0.8, z > 0.95))
    assert 3 * calm < noisy < 0.008 and hole > 5 * noisy
