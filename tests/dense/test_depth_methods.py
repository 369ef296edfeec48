"""The depth methods beside PatchMatch, each with the mechanism that defines it."""

from dataclasses import replace

import numpy as np
import pytest

from meshwright.compute import Workers, fingerprint
from meshwright.geometry import Photo
from meshwright.pipeline.methods import choose
from meshwright.pipeline.stages import Stages
from meshwright.stereo import estimate_depths
from meshwright.stereo.growing import grow_patches
from meshwright.stereo.voxels import carve_voxels
from meshwright.stereo.voxels.cut import minimum_cut


@pytest.fixture(autouse=True)
def _small_volume(monkeypatch):
    monkeypatch.setitem(carve_voxels.__globals__["VOXELS"], "draft", 3e5)


def right_share(scene, found, pixels):
    """Of the pixels that see the scene, the share within so many pixels of the map."""
    true = scene.depth(found.camera)
    error = np.abs(found.depth - true) * found.camera.intrinsics.focal
    return np.mean((error < pixels * true)[true > 0])


def with_tracks(model, kept):
    names = "track_points", "track_cameras", "track_pixels"
    return replace(model, **{name: getattr(model, name)[kept] for name in names})


def first_views(model, count):
    return replace(with_tracks(model, model.track_cameras < count), cameras=model.cameras[:count])


def blank(photo, mask):
    return Photo.from_array(photo.name, np.full_like(photo.read(), 128), mask)


@pytest.mark.parametrize("name", ["patch-growing", "voxel-mvs"])
def test_depths_are_right_and_the_same_from_threads_and_from_disk(
    name, scene, photos, model, tmp_path
):
    method, inputs = choose(name)["depth"].load(), (photos[:6], first_views(model, 6))
    found = method(*inputs, quality="draft", workers=Workers(1))
    stored = Stages(tmp_path, 3, None).run("depth", method, *inputs, quality="draft")
    assert fingerprint(list(stored)) == fingerprint(found)
    for view in found[1:-1]:
        assert right_share(scene, view, 1) > 0.6
        assert np.mean(view.depth[scene.depth(view.camera) == 0] > 0) < 0.03


def test_patches_grow_from_few_seeds_and_cross_no_gap(scene, photos, model):
    """A masked column parts one photo, and the seeds are all on its left."""
    model, mask = first_views(model, 4), np.ones((180, 240), bool)
    mask[:, 116:132] = False
    left = model.cameras[1].project(model.points)[0][:, 0] < 100
    kept = (left & (np.arange(len(left)) % 8 == 0))[model.track_points]
    parted = [photos[0], Photo.from_array(photos[1].name, photos[1].read(), mask), *photos[2:4]]
    found = grow_patches(parted, with_tracks(model, kept), quality="draft")[1]
    assert np.mean(found.depth[:, :58][scene.depth(found.camera)[:, :58] > 0] > 0) > 0.6
    assert not found.depth[:, 58:].any()


def test_silhouettes_alone_give_the_visual_hull(scene, photos, model):
    masks = [scene.depth(camera) > 0 for camera in model.cameras]
    masks[0][:] = False  # A photo that is set aside must not carve everything away.
    found = carve_voxels(list(map(blank, photos, masks)), model, quality="draft")
    assert not found[0].depth.any()
    true, depth = scene.depth(found[5].camera), found[5].depth
    assert np.mean(depth[true > 0] > 0) > 0.6
    both = (true > 0) & (depth > 0)
    assert np.percentile(depth[both] / true[both], 90) < 1.02  # A hull holds the object.
    assert np.median(depth[both] / true[both]) > 0.85


def test_the_cut_follows_the_cheap_voxels_and_spans_a_hole_in_them():
    toll, empty = np.ones((12, 12, 16), np.float32), np.zeros((12, 12, 16), np.float32)
    toll[..., 9], empty[..., 0], empty[..., -1] = 0.1, -5, 5
    toll[4:8, 4:8, 9] = 1
    occupancy = np.zeros_like(toll)
    minimum_cut(toll, empty, occupancy, 200, Workers(1))
    assert np.all((occupancy > 0.5) == (np.arange(16) <= 9))


def test_a_changed_photo_redoes_only_the_pieces_that_used_it(photos, model, tmp_path):
    def run(photos):
        Stages(tmp_path, 1, None).run("depth", estimate_depths, photos, model, quality="draft")
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("depth/*.piece")}

    before = run(photos)
    mask = np.zeros((180, 240), bool)
    after = run([Photo.from_array(photos[0].name, photos[0].read(), mask), *photos[1:]])
    assert len(after) == len(before)
    assert all(before[path] == after[path] for path in before.keys() & after.keys())
    assert len(before.keys() & after.keys()) >= 6
