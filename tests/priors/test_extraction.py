import numpy as np
import pytest

pytest.importorskip("torch")

from meshwright.geometry.topology import opposites
from meshwright.neural.extraction import extract_field

BOX = np.array([(-1, -1, -1), (1, 1, 1.0)])


def ball(points, radius=0.7):
    return np.linalg.norm(points - (0.1, 0, 0), axis=1) - radius


def test_a_ball_is_exact_closed_and_outward_from_few_values():
    asked = []
    mesh = extract_field(lambda p: asked.append(p) or ball(p), BOX, 96, coarse=12)
    asked = np.vstack(asked)
    assert len(np.unique(asked, axis=0)) == len(asked) < 0.08 * 96**3
    assert np.abs(ball(mesh.vertices)).max() < 5e-4
    assert (opposites(mesh.faces) >= 0).all()
    assert (np.sum(mesh.face_normals() * mesh.vertices[mesh.faces[:, 0]], axis=1) > 0).all()


def test_a_rod_that_the_coarse_lattice_misses_is_followed():
    def field(p):
        rod = np.maximum(np.hypot(p[:, 1] - 0.12, p[:, 2] - 0.12) - 0.05, np.abs(p[:, 0]) - 0.95)
        return np.minimum(ball(p, 0.4), rod)

    mesh, dense = extract_field(field, BOX, 48, coarse=6), extract_field(field, BOX, 48, coarse=48)
    assert mesh.vertices[:, 0].max() > 0.9
    assert len(mesh.faces) == len(dense.faces)


@pytest.mark.parametrize("closed", [True, False])
def test_the_box_closes_or_ends_a_surface(closed):
    mesh = extract_field(lambda p: p[:, 2] - 0.03, BOX, 20, coarse=5, closed=closed)
    assert (opposites(mesh.faces) >= 0).all() == closed
    assert np.abs(mesh.vertices).max() < 1.01


def test_seeds_find_only_their_surface_and_nan_is_no_surface():
    def field(p):
        return np.where(p[:, 2] > 0.01, np.nan, np.abs(ball(p, 0.5)) - 0.2)

    mesh = extract_field(field, BOX, 40, seeds=np.array([(0.1, 0, -0.3)]))
    assert np.abs(ball(mesh.vertices, 0.3)).max() < 0.01
    assert mesh.face_areas().sum() == pytest.approx(2 * np.pi * 0.3**2, rel=0.05)


def test_a_field_with_no_zero_gives_an_empty_mesh():
    assert not len(extract_field(lambda p: np.ones(len(p)), BOX, 16, coarse=4).faces)
