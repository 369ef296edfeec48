from dataclasses import replace

import numpy as np
import pytest

from meshwright.geometry.winding import contains
from meshwright.scenes.scanner import Scanner, faced_outward, scan
from meshwright.scenes.solids import ball, block, joined

BALL = ball((5, 0, 0), 1, rows=32)


def heights(cloud):
    return np.linalg.norm(cloud.points - (5, 0, 0), axis=1) - 1


def test_noise_and_outliers_are_as_asked():
    cloud = scan(BALL, Scanner(4000, noise=0.01, outliers=0.1))
    true = cloud.normals.any(axis=1)
    assert true.sum() == 3600
    assert heights(cloud)[true].std() == pytest.approx(0.02, rel=0.1)
    assert heights(cloud)[~true].std() > 0.2


def test_one_view_sees_one_side_and_nothing_hidden():
    cloud = scan(joined([BALL, ball((5, 0, 0), 0.5)]), Scanner(2000, noise=0, views=1), seed=3)
    assert len(cloud.points) == 2000
    assert np.abs(heights(cloud)).max() < 0.01
    assert np.linalg.norm(cloud.normals.mean(axis=0)) > 0.6


def test_the_inside_of_open_doubled_and_inverted_parts():
    box = block((0, 0, 0), (1, 1, 1), 1)
    lidless = box.select(box.face_normals()[:, 2] < 0.5)
    doubled = replace(lidless, faces=np.vstack([lidless.faces[:, ::-1], lidless.faces]))
    mesh = faced_outward(joined([doubled, BALL]))
    points = np.array([(0.5, 0.5, 0.5), (5, 0, 0), (2.5, 0, 0), (0.5, 0.5, 1.3)])
    assert contains(mesh, points).tolist() == [True, True, False, False]
    assert mesh.face_normals()[0] @ (mesh.vertices[mesh.faces[0]].mean(axis=0) - 0.5) > 0
