from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from meshwright import sfm
from meshwright.align.similarity import fit_similarity
from meshwright.compute import Workers, fingerprint
from meshwright.errors import InputError
from meshwright.geometry import Camera, Intrinsics, Photo, SparseModel
from meshwright.geometry.arrays import transformed

LENS = Intrinsics(400, 300, 420, 420, 200, 150)


class Remembering(Workers):
    """Stores pieces by fingerprint, as the pipeline does."""

    def __init__(self):
        super().__init__(2)
        self.pieces = {}

    def keep(self, label, function, *columns):
        key = fingerprint(function, columns)
        if key not in self.pieces:
            self.pieces[key] = super().keep(label, function, *columns)
        return self.pieces[key]


@pytest.fixture(scope="module")
def workers():
    return Remembering()


def centres(cameras):
    return np.array([camera.centre for camera in cameras])


def centre_error(cameras, truth):
    here, there = centres(cameras), centres(truth)
    return np.linalg.norm(transformed(fit_similarity(here, there), here) - there, axis=1).max()


def pattern(seed, size=(900, 900)):
    noise = np.random.default_rng(seed).random((size[1] // 9, size[0] // 9, 3)) * 255
    return cv2.resize(noise.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def wall_photos(places, targets, **exif):
    """Photos of a pattern on the plane z = 0, which spans -3 to 3."""
    poses = enumerate(zip(places, targets, strict=True))
    cameras = [Camera.looking_at(f"{i}", LENS, np.array(p), t, (0, -1, 0)) for i, (p, t) in poses]
    wall_from_pattern = np.array([[1 / 150, 0, -3], [0, 1 / 150, -3], [0, 0, 1]])
    warps = (camera.projection()[:, [0, 1, 3]] @ wall_from_pattern for camera in cameras)
    pictures = (cv2.warpPerspective(pattern(0), warp, (400, 300)) for warp in warps)
    return [replace(Photo.from_array(f"{i}", p), **exif) for i, p in enumerate(pictures)], cameras


@pytest.mark.parametrize("mapper", [None, sfm.map_global])
def test_finds_cameras_and_focal_length_silently(scene, photos, workers, mapper, capfd):
    model = sfm.estimate_cameras(photos, mapper=mapper, workers=workers)
    assert [camera.name for camera in model.cameras] == [photo.name for photo in photos]
    assert centre_error(model.cameras, scene.cameras) < 0.02
    assert model.cameras[0].intrinsics.fx == pytest.approx(scene.cameras[0].intrinsics.fx, rel=0.03)
    assert len(model.points) > 300 and model.reprojection_errors().mean() < 0.5
    assert capfd.readouterr() == ("", "")


def test_thread_count_changes_nothing(photos, workers):
    models = (sfm.estimate_cameras(photos, workers=w) for w in (workers, Workers(1)))
    assert len(set(map(fingerprint, models))) == 1


@pytest.mark.parametrize("mapper", [None, sfm.map_global])
def test_two_photos_suffice(scene, photos, workers, mapper):
    known = [replace(photo, focal=scene.cameras[0].intrinsics.fx) for photo in photos[:2]]
    found = sfm.estimate_cameras(known, mapper=mapper, workers=workers).cameras
    turns = [pair[1].rotation @ pair[0].rotation.T for pair in (found, scene.cameras)]
    assert Rotation.from_matrix(turns[0] @ turns[1].T).magnitude() < np.radians(2)


def test_strangers_and_blanks_are_left_out(photos):
    blank = Photo.from_array("blank", np.zeros((360, 480, 3), np.uint8))
    stranger = Photo.from_array("stranger", pattern(1, (480, 360)))
    model = sfm.estimate_cameras([blank, *photos[:3], stranger])
    assert [camera.name for camera in model.cameras] == [photo.name for photo in photos[:3]]


def test_takes_the_users_own_mapper_and_adds_what_it_missed(scene, photos, workers):
    def mapper(graph, seed):
        return scene.cameras[1:]

    model = sfm.estimate_cameras(photos, mapper=mapper, features=sfm.detect_sift)
    np.testing.assert_allclose(centres(model.cameras), centres(scene.cameras), atol=0.05)


def test_falls_back_on_the_other_mapper(photos, workers, monkeypatch):
    monkeypatch.setattr("meshwright.sfm.models.map_incremental", place_two)
    assert len(sfm.estimate_cameras(photos, workers=workers).cameras) == len(photos)


def place_two(graph, seed):
    return sfm.map_global(graph, seed)[:2]


@pytest.mark.parametrize("focal", [None, 420.0])
def test_pure_rotation_is_refused(focal):
    targets = [(x, 0.1 * x * x, 0) for x in (-0.9, -0.3, 0.3, 0.9)]
    photos, _ = wall_photos([(0, 0, -3)] * 4, targets, focal=focal)
    with pytest.raises(InputError, match=r"pure rotation.*Step sideways"):
        sfm.estimate_cameras(photos)


@pytest.mark.parametrize(("focal", "converge"), [(420.0, 0), (420.0, 1), (None, 0), (None, 1)])
def test_a_plane_seen_from_several_places_works(focal, converge):
    places = [(-1, 0.2, -3), (-0.5, -0.3, -3), (0, 0.3, -3), (0.5, -0.2, -3), (1, 0.1, -3)]
    targets = np.multiply(places, (1 - converge, 1 - converge, 0))
    photos, truth = wall_photos(places, targets, focal=focal)
    model = sfm.estimate_cameras(photos)
    assert len(model.cameras) == 5 and centre_error(model.cameras, truth) < 0.05


def test_too_few_or_unrelated_photos_are_refused():
    unrelated = [Photo.from_array(f"{seed}.jpg", pattern(seed, (300, 200))) for seed in range(3)]
    copies = [unrelated[0], replace(unrelated[0], name="copy.jpg")]
    cases = [([], "no photos"), (unrelated[:1], "0.jpg is the only"), (unrelated, "overlap")]
    for photos, message in [*cases, (copies, "copies")]:
        with pytest.raises(InputError, match=message):
            sfm.estimate_cameras(photos)


def shifted(camera, offset, turn=(0, 0, 0)):
    rotation = Rotation.from_rotvec(turn).as_matrix() @ camera.rotation
    pose = np.column_stack([rotation, -rotation @ (camera.centre + offset)])
    return replace(camera, cam_from_world=pose)


OFFSETS = [(0, 0, 0), (500_000, 4_000_000, 100)]


@pytest.mark.parametrize("offset", OFFSETS)
def test_triangulated_points_lie_on_the_surface(scene, photos, workers, offset):
    given = SparseModel(tuple(shifted(camera, offset) for camera in scene.cameras))
    model = sfm.triangulate(photos[::-1], given, workers=workers)
    assert fingerprint(model.cameras) == fingerprint(given.cameras)
    assert len(model.points) > 300
    rows = model.observations()[2]
    columns, lines = model.track_pixels[rows].astype(int).T
    depths = model.cameras[2].project(model.points[model.track_points[rows]])[1]
    assert np.mean(np.abs(scene.depth(scene.cameras[2])[lines, columns] - depths) < 0.03) > 0.95
    colours = model.colours[model.track_points[rows]].astype(int)
    assert np.median(np.abs(colours - photos[2].read()[lines, columns])) < 6


@pytest.mark.parametrize("offset", OFFSETS)
def test_refining_mends_cameras_in_their_own_frame(scene, photos, workers, offset):
    random = np.random.default_rng(0)
    truth = [shifted(camera, offset) for camera in scene.cameras]
    rough = tuple(shifted(camera, *random.normal(0, 0.01, (2, 3))) for camera in truth)
    model = sfm.refine_cameras(photos, SparseModel(rough), workers=workers)
    assert centre_error(model.cameras, truth) < centre_error(rough, truth) / 2
    np.testing.assert_allclose(centres(model.cameras), centres(truth), atol=0.03, rtol=0)
    assert len(model.points) > 300 and model.reprojection_errors().mean() < 0.5


def test_lenses_that_differ_by_rounding_are_refined_as_one(scene, photos, workers):
    lens = scene.cameras[0].intrinsics
    lenses = (replace(lens, fx=lens.fx + step / 1000) for step in range(6))
    given = SparseModel(tuple(map(Camera.with_intrinsics, scene.cameras, lenses)))
    cameras = sfm.refine_cameras(photos, given, workers=workers).cameras
    assert len({camera.intrinsics for camera in cameras}) == 1


def test_cameras_with_wrong_axes_or_sizes_are_refused(scene, photos, workers):
    flipped = SparseModel(tuple(shifted(camera, 0, (np.pi, 0, 0)) for camera in scene.cameras))
    for job in (sfm.triangulate, sfm.refine_cameras):
        with pytest.raises(InputError, match="--cameras estimate"):
            job(photos, flipped, workers=workers)
    with pytest.raises(InputError, match=photos[0].name):
        sfm.triangulate(photos[1:], flipped)
