from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

import meshwright as mw
from meshwright.align.similarity import fit_similarity
from meshwright.errors import InputError
from meshwright.formats.colmap import write_colmap
from meshwright.geometry.arrays import transformed
from meshwright.pipeline.inputs import reopen_photos
from meshwright.scenes.turntable import turntable_scene


@pytest.fixture(scope="module")
def turntable():
    scene = turntable_scene((240, 180), views=12, turned_over=180)
    focal = scene.cameras[0].intrinsics.focal
    return scene, [replace(photo, focal=focal) for photo in scene.photos()]


def blue_share(colours):
    """The room is blue, and the object is not."""
    red, _, blue = colours.reshape(-1, 3).astype(int).T
    return np.mean(blue > red + 40)


def save(folder, pictures):
    folder.mkdir(parents=True)
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / name, quality=95)


def test_an_object_turned_over_on_a_turntable_becomes_one_model(turntable, tmp_path):
    scene, photos = turntable
    result = mw.reconstruct(photos, tmp_path, until="mesh", quality="draft", threads=1)
    assert len(result.cameras) == 24 and "turntable" in result.report["notes"][0]
    here, there = (np.array([c.centre for c in group]) for group in (result.cameras, scene.cameras))
    scene_from_world = fit_similarity(here, there)
    vertices = transformed(scene_from_world, result.mesh.frame.to_world(result.mesh.vertices))
    assert np.quantile(KDTree(scene.mesh.vertices).query(vertices)[0], 0.98) < 0.03
    assert vertices[:, 2].min() < -0.33 and vertices[:, 2].max() > 0.33
    up = scene_from_world[:3, :3] @ result.report["glb_from_world"][1][:3]
    assert up[2] / np.linalg.norm(up) > 0.99


def test_masks_keep_the_room_out_of_geometry_and_texture(turntable, tmp_path):
    scene, photos = turntable
    cameras, folder, masks = scene.cameras[:4], tmp_path / "in", tmp_path / "cut"
    save(folder / "images", {photo.name: photo.read() for photo in photos[:4]})
    write_colmap(mw.SparseModel(cameras), folder / "sparse" / "0")
    masks.mkdir()
    with pytest.raises(InputError, match="cut: has no mask named like a photo"):
        mw.reconstruct(folder, tmp_path / "out", masks=masks)
    # The masks also hide the object's upper third, which stereo would otherwise find.
    below = np.arange(180)[:, None] > 70
    save(masks / "images", {f"{c.name}.png": (scene.depth(c) > 0) & below for c in cameras})
    result = mw.reconstruct(folder, tmp_path / "out", masks=masks, threads=1)
    vertices = result.mesh.frame.to_world(result.mesh.vertices)
    assert len(vertices) > 300 and vertices[:, 2].max() < 0.27
    assert KDTree(scene.mesh.vertices).query(vertices)[0].max() < 0.05
    assert blue_share(result.mesh.texture.pages[0]) < 0.002
    assert blue_share(result.cloud.colours) < 0.002


def test_a_video_beside_photos_is_placed_published_and_resumed(tmp_path, monkeypatch):
    scene = turntable_scene((240, 180), views=90)
    pictures = [scene.picture(camera) for camera in scene.cameras[:24]]
    folder, out = tmp_path / "in", tmp_path / "out"
    save(folder, {"a.png": pictures[3], "b.png": pictures[20]})
    writer = cv2.VideoWriter(
        str(folder / "clip.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 30, (240, 180)
    )
    for picture in pictures:
        writer.write(picture[..., ::-1].copy())
    writer.release()
    first = mw.reconstruct(folder, out, until="cameras", threads=1)
    names = [camera.name for camera in first.cameras]
    assert not first.report["photos"]["left_out"] and 8 <= len(names) < 20
    assert names[:2] == ["a.png", "b.png"] and (out / "keyframes" / names[2]).is_file()
    frame = reopen_photos([folder], out, names)[-1]
    assert np.abs(frame.read().astype(int) - pictures[int(frame.name[9:15])]).mean() < 8

    damaged = next((out / "work" / "keyframes").rglob("*.jpg"))
    damaged.write_bytes(damaged.read_bytes()[:999])
    assert mw.reconstruct(folder, out, until="cameras").report["cameras"] == first.report["cameras"]
    monkeypatch.delattr("meshwright.pipeline.keyframes.write_keyframes")
    assert len(mw.reconstruct(folder, out, until="cameras").cameras) == len(names)
