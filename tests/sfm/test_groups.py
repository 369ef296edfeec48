"""Captures that go wrong, made of exact landmarks so that each test decides who sees what."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from meshwright import sfm
from meshwright.align.similarity import fit_similarity
from meshwright.geometry import Camera, Intrinsics, Photo, SparseModel
from meshwright.geometry.arrays import transformed
from meshwright.scenes.scene import on_circle
from meshwright.sfm.doubts import rigid_part

LENS = Intrinsics(400, 300, 420, 420, 200, 150)
RANDOM = np.random.default_rng(0)
POINTS, LOOKS = RANDOM.uniform(-1, 1, (600, 3)), RANDOM.normal(size=(600, 32))
ALL = np.arange(600)


def ring(degrees, lens=LENS):
    places = ((f"{d:03}", on_circle(5, d, 1 + np.cos(d) / 2)) for d in degrees)
    return [Camera.looking_at(name, lens, place, (0, 0, 0), (0, 0, 1)) for name, place in places]


def place(cameras, seen, points=POINTS, looks=LOOKS, focal=420.0):
    """Each photo is one grey level, which tells the detector whose landmarks to return."""

    def detect(pixels, mask):
        number = int(pixels[0, 0, 0])
        found = cameras[number].project(points[seen[number]])[0]
        return found + np.random.default_rng(number).normal(0, 0.1, found.shape), looks[
            seen[number]
        ]

    greys = (
        Photo.from_array(c.name, np.full((300, 400, 3), i, np.uint8)) for i, c in enumerate(cameras)
    )
    return sfm.place_photos([replace(photo, focal=focal) for photo in greys], features=detect)


def error(placement, truth):
    here, there = (
        np.array([c.centre for c in group]) for group in (placement.model.cameras, truth)
    )
    return np.linalg.norm(transformed(fit_similarity(here, there), here) - there, axis=1).max()


def test_models_that_no_pair_links_are_joined_by_pooled_matches():
    """Each of 12 landmarks is in two neighbours of each group: too few for any pair."""
    cameras, shared = ring(range(0, 160, 10)), ALL[400:448].reshape(4, 12)
    seen = [np.r_[ALL[200 * (i // 8) :][:200], shared[i % 8 // 2]] for i in range(16)]
    placement = place(cameras, seen)
    assert not placement.left_out and error(placement, cameras) < 0.05


def test_a_photo_that_no_pair_links_is_joined_too():
    cameras, shared = ring(range(0, 90, 10)), ALL[400:448].reshape(4, 12)
    placement = place(
        cameras, [*(np.r_[ALL[:200], shared[i // 2]] for i in range(8)), shared.ravel()]
    )
    assert not placement.left_out and error(placement, cameras) < 0.05


def test_the_largest_group_is_kept_and_the_rest_explained():
    seen = [ALL[:300]] * 3 + [ALL[300:400]] * 4 + [ALL[400:500], ALL[:0]]
    placement = place(ring(range(0, 90, 10)), seen)
    assert [camera.name for camera in placement.model.cameras] == ["030", "040", "050", "060"]
    assert "separate group of 3 photos, from 000" in placement.left_out["010"]
    assert "shares too little" in placement.left_out["070"]
    assert "too little detail" in placement.left_out["080"]


def test_a_can_with_the_same_print_on_both_sides_is_not_folded():
    degrees = np.linspace(0, 360, 400, endpoint=False)
    points = np.stack(
        [on_circle(1, d, z) for d, z in zip(degrees, [*POINTS[:200, 2]] * 2, strict=True)]
    )
    steps = range(0, 360, 15)
    seen = [np.flatnonzero(np.cos(np.radians(degrees - step)) > 0.65) for step in steps]
    cameras = [
        Camera.looking_at(f"{d:03}", LENS, on_circle(4, d, 1 + d / 400), (0, 0, 0), (0, 0, 1))
        for d in steps
    ]
    placement = place(cameras, seen, points, np.tile(LOOKS[:200], (2, 1)))
    assert not placement.left_out and error(placement, cameras) < 0.1


def test_a_zoom_without_exif_gets_its_own_lens():
    cameras = ring(range(0, 75, 15)) + ring(range(75, 120, 15), replace(LENS, fx=520, fy=520))
    found = place(cameras, [ALL[:200]] * 8, focal=None).model.cameras
    assert len({camera.intrinsics for camera in found}) == 2
    assert [c.intrinsics.fx for c in found] == pytest.approx([420] * 5 + [520] * 3, rel=0.02)


def test_a_group_that_hangs_on_by_a_pair_has_no_scale():
    tracks = [(0, 1, 2)] * 20 + [(2, 3)] * 30 + [(3, 4, 5)] * 10 + [(4, 5, 6)] * 10
    points = np.repeat(np.arange(70), list(map(len, tracks)))
    model = SparseModel(tuple(ring(range(7))), POINTS[:70], None, points, np.concatenate(tracks))
    assert rigid_part(model) == [3, 4, 5, 6]


def test_copies_are_left_out_and_a_blurred_shot_is_named(photos):
    shaken = Photo.from_array("002.jpg", cv2.blur(photos[2].read(), (5, 1)))
    copy = replace(photos[0], name="000 (1).jpg")
    placement = sfm.place_photos([copy, *photos[:2], shaken, *photos[3:5]])
    assert placement.left_out == {"000 (1).jpg": "is a copy of 000.jpg"}
    assert placement.blurred == ("002.jpg",) and not placement.stands
