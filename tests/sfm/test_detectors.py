import cv2
import numpy as np
import pytest

from meshwright import sfm
from meshwright.geometry import SparseModel
from meshwright.pipeline.methods import METHODS
from meshwright.sfm.matching import DescriptorIndex

DETECTORS = {m.name: m.load() for m in METHODS if m.stage == "features" and not m.default}


@pytest.mark.parametrize("name", DETECTORS)
def test_keypoints_follow_a_turn_and_keep_to_the_mask(name, photos):
    """A quarter turn is exact, so any offset of the pixel centres shows."""
    pixels, mask = photos[0].read()[40:297, 100:357], np.tri(257, dtype=bool)
    here, mine = DETECTORS[name](pixels, mask)
    there, theirs = DETECTORS[name](np.rot90(pixels).copy(), None)
    rows, others = DescriptorIndex(mine).match(theirs).T
    offsets = np.column_stack([here[rows, 1], 257 - here[rows, 0]]) - there[others]
    assert len(rows) > 50 and np.median(np.abs(offsets)) < 0.1
    assert (here[:, 0] < here[:, 1] + 3).all()
    assert len(DETECTORS[name](np.zeros((9, 12, 3), np.uint8), None)[0]) == 0


@pytest.mark.parametrize("name", ["harris-laplace", "orb", "surf"])
def test_scale_is_followed(name, photos):
    pixels = photos[0].read()
    small = cv2.resize(pixels, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    (here, mine), (there, theirs) = (DETECTORS[name](picture, None) for picture in (pixels, small))
    rows, others = DescriptorIndex(mine).match(theirs).T
    assert np.sum(np.linalg.norm(0.6 * here[rows] - there[others], axis=1) < 1.5) > 40


@pytest.mark.parametrize("name", DETECTORS)
def test_each_finds_points_on_the_surface(name, scene, photos):
    given = sfm.triangulate(photos, SparseModel(scene.cameras[:2]), features=DETECTORS[name])
    rows = given.observations()[0]
    columns, lines = given.track_pixels[rows].astype(int).T
    depths = scene.cameras[0].project(given.points[given.track_points[rows]])[1]
    assert len(rows) > 30
    assert np.median(np.abs(scene.depth(scene.cameras[0])[lines, columns] - depths)) < 0.02
