import cv2
import numpy as np
import pytest

from meshwright.compute import Workers
from meshwright.geometry import Intrinsics, Photo, SparseModel
from meshwright.sfm import Pair, View, ViewGraph, detect_sift
from meshwright.sfm.features import extract, unit
from meshwright.sfm.matching import DescriptorIndex, match_photo
from meshwright.sfm.pairs import choose_pairs
from meshwright.sfm.strays import without_strays

LENS = Intrinsics(480, 360, 500, 500, 240, 180)


@pytest.mark.parametrize("size", [(200, 160), (2400, 1920)])
def test_keypoints_are_in_the_whole_photo_with_centres_at_half(size):
    x, y = np.meshgrid(*(np.arange(side) + 0.5 for side in size))
    blob = 255 * np.exp(-((x - 90.3) ** 2 + (y - 70.8) ** 2) / 50)
    photo = Photo.from_array("blob", np.dstack([blob] * 3).astype(np.uint8))
    np.testing.assert_allclose(extract(detect_sift, photo)[0][0], (90.3, 70.8), atol=0.12)


def test_masks_hold_even_if_the_detector_ignores_them(photos):
    mask = np.zeros((360, 480), bool)
    mask[:, 240:] = True
    photo = Photo.from_array("half", photos[0].read(), mask)
    for detect in (detect_sift, lambda pixels, mask: detect_sift(pixels)):
        keypoints = extract(detect, photo)[0]
        assert len(keypoints) > 100 and keypoints[:, 0].min() >= 240


def test_the_index_finds_what_brute_force_finds(photos):
    here, there = (np.vstack([detect_sift(p.read())[1] for p in photos[i::4]]) for i in (0, 1))
    nearest = cv2.BFMatcher().knnMatch(unit(there), unit(here), k=2)
    sure = {(a.trainIdx, a.queryIdx) for a, b in nearest if a.distance < 0.6 * b.distance}
    index = DescriptorIndex(here)
    found = set(map(tuple, index.match(there).tolist()))
    assert len(index.cells) > 8 and len(sure) > 100
    assert len(sure & found) > 0.9 * len(sure)


def test_what_stays_in_place_is_not_matched(photos):
    stamp = np.random.default_rng(0).integers(0, 255, (15, 120, 3), np.uint8)
    pictures = [photo.read().copy() for photo in photos[:2]]
    for picture in pictures:
        picture[:60] = cv2.resize(stamp, (480, 60))
    features = [extract(detect_sift, Photo.from_array("", picture)) for picture in pictures]
    (matches,) = match_photo(features, [LENS] * 2, [1.0] * 2)
    assert len(matches) > 50 and features[0][0][matches[:, 0], 1].min() > 55


def test_retrieval_pairs_neighbours_of_a_shuffled_walk():
    random = np.random.default_rng(0)
    landmarks = random.integers(0, 255, (8000, 128), np.uint8)
    places = random.permutation(70)
    features = [(None, landmarks[100 * place : 100 * place + 400], None) for place in places]
    chosen = choose_pairs(features, Workers(1))
    assert chosen[np.triu(np.abs(places[:, None] - places) == 1)].all()
    assert chosen.sum() < 70 * 69 / 2 / 2.5


def graph_of(counts):
    views = (View("", LENS, 0, True, np.zeros((999, 2)), np.zeros((999, 3))),) * 6
    rows = np.column_stack([np.arange(999)] * 2)
    return ViewGraph(views, tuple(Pair(*ends, rows[:count]) for ends, count in counts.items()))


def test_weak_pairs_go_unless_they_hold_the_graph_together():
    dense = {(a, b): 900 for a in range(5) for b in range(a + 1, 5)}
    graph = graph_of(dense | {(0, 4): 20, (4, 5): 20}).strong()
    assert {(p.first, p.second) for p in graph.pairs} == {*dense, (4, 5)} - {(0, 4)}
    assert graph.largest_group() == 6


def test_thinning_spares_weak_pairs():
    strong, weak = graph_of({(0, 1): 900, (2, 3): 20}).thinned(50).pairs
    assert (len(strong.matches), len(weak.matches)) == (50, 20)


def test_points_off_the_surface_are_strays(scene):
    cameras, random = scene.cameras[:2], np.random.default_rng(0)
    points = random.uniform(-0.8, 0.8, (2000, 3)) * (1, 1, 0)
    points[:10] += 0.4 * (cameras[0].centre - points[:10])
    pixels = np.vstack([camera.project(points)[0] for camera in cameras])
    tracks = np.tile(np.arange(2000), 2), np.repeat([0, 1], 2000), pixels
    model = without_strays(SparseModel(cameras, points, np.zeros((2000, 3), np.uint8), *tracks))
    assert len(model.points) > 1950 and not model.points[:, 2].any()
    assert model.reprojection_errors().max() < 1e-6
