"""`render` and `texture`."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

import meshwright as mw
from meshwright.align.similarity import affine
from meshwright.cli.app import main
from meshwright.formats.layouts import read_cameras
from meshwright.formats.pfm import read_pfm
from meshwright.geometry import Camera, Intrinsics, Mesh, PointCloud
from meshwright.geometry.arrays import transformed
from meshwright.pipeline.pictures import render_views
from meshwright.pipeline.repaint import texture_mesh
from meshwright.render import render
from meshwright.render.draw import draw, through_lens
from meshwright.scenes.solids import ball

BALL = ball((1, 2, 3), 0.5, rows=120)


def run(*arguments):
    with pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return end.value.code


@pytest.mark.parametrize("shape", [BALL, PointCloud(BALL.vertices, BALL.vertex_normals())])
def test_an_orbit_has_true_depths_and_normals(shape, tmp_path):
    files = render_views(shape, tmp_path, views=3, size=(120, 90))
    assert sorted(files) == sorted(tmp_path.iterdir())
    for camera in read_cameras(tmp_path / "rendered-cameras.json").cameras:
        depth = read_pfm(tmp_path / camera.name.replace("colour.png", "depth.pfm"))
        rows, columns = np.nonzero(depth)
        points = camera.unproject(np.column_stack([columns, rows]) + 0.5, depth[rows, columns])
        assert np.median(np.abs(np.linalg.norm(points - (1, 2, 3), axis=1) - 0.5)) < 0.01
        assert 0.4 < np.mean(depth > 0) < 0.7
        normals = np.asarray(Image.open(tmp_path / camera.name.replace("colour", "normal")))
        assert normals[45, 60, 2] > 250 and normals[10, 60, 1] > 200 and normals[45, 95, 0] > 200
    with Image.open(tmp_path / "turntable.gif") as animation:
        assert animation.size == (120, 90)


def test_a_runs_own_cameras_give_its_photos(finished, scene, tmp_path, markup):
    assert run("render", finished[1], "-o", tmp_path, "--cameras", finished[1]) == 0
    picture = np.asarray(Image.open(tmp_path / "images" / f"{markup}002.colour.png"), int)
    seen = read_pfm(tmp_path / "images" / f"{markup}002.depth.pfm") > 0
    assert seen.mean() > 0.4
    assert np.abs(picture - scene.picture(scene.cameras[2]))[seen].mean() < 7


def test_a_turntable_turns(finished, tmp_path):
    assert run("render", finished[1], "-o", tmp_path, "--views", 4, "--size", "64x48") == 0
    with Image.open(tmp_path / "turntable.gif") as animation:
        assert animation.n_frames == 4
    for wrong in (("--size", "big"), ("--size", "99999x9"), ("--views", 0), ("--cameras", "none")):
        assert run("render", finished[1], "-o", tmp_path, *wrong) == 2


def test_a_lens_distorts_the_picture():
    lens = Intrinsics(120, 90, 100, 100, 60, 45, "SIMPLE_RADIAL", (-0.2,))
    camera = Camera.looking_at("", lens, np.array([1, 0.6, 3]), np.array([1.5, 2, 3]), (0, 0, 1))
    depth = through_lens(partial(draw, BALL), camera).depth
    rows, columns = np.nonzero(depth)
    points = camera.unproject(np.column_stack([columns, rows]) + 0.5, depth[rows, columns])
    assert np.median(np.abs(np.linalg.norm(points - (1, 2, 3), axis=1) - 0.5)) < 0.003


def test_no_cameras_name_leads_out_of_the_folder(scene, tmp_path):
    names = "../a.jpg", "/b.jpg", "c.jpg", "c.png"
    cameras = [replace(scene.cameras[0], name=name) for name in names]
    files = render_views(BALL, tmp_path / "out", cameras=cameras, size=(16, 16))
    assert len(set(files)) == 4 * 4 + 2
    assert all(path.resolve().is_relative_to(tmp_path / "out") for path in files)


def test_a_clean_mesh_is_painted_in_whichever_frame_it_comes(finished, scene, tmp_path):
    project = shutil.copytree(finished[1], tmp_path / "out")
    placement = affine(np.roll(np.eye(3), 1, axis=0), [3, 0, 1])
    report = json.loads((project / "report.json").read_text())
    (project / "report.json").write_text(
        json.dumps(report | {"glb_from_world": placement.tolist()})
    )
    truth, camera = scene.mesh, scene.withheld[0]
    z_up = affine(np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)]), [0, 0, 0])
    for move in (np.eye(4), z_up @ placement):
        Mesh(transformed(move, truth.vertices).astype("f4"), truth.faces).save(tmp_path / "a.ply")
        assert run("texture", tmp_path / "a.ply", project, "-o", tmp_path / "a.glb") == 0
        painted = mw.load(tmp_path / "a.glb")
        back = transformed(np.linalg.inv(move), painted.vertices).astype("f4")
        drawn = render(replace(painted, vertices=back), camera).astype(int)
        assert np.abs(drawn - scene.picture(camera))[scene.depth(camera) > 0].mean() < 7


def test_texture_names_what_is_wrong(finished, tmp_path):
    result, out = finished
    moved = shutil.copytree(out, tmp_path / "out")
    (moved / "report.json").write_text(
        json.dumps(result.report | {"inputs": [str(tmp_path / "x")]})
    )
    for mesh, project, target, cause in [
        (ball((9, 9, 9), 1, rows=8), out, None, "does not lie on"),
        (out / "cloud.ply", out, None, "has no faces"),
        (result.mesh, out, tmp_path / "a.stl", r"\.glb \.obj \.usdz"),
        (out / "mesh.glb", out, out / "mesh.glb", "input itself"),
        (result.mesh, moved, None, "--photos"),
    ]:
        with pytest.raises(mw.InputError, match=cause):
            texture_mesh(mesh, project, target)
    (photos,) = result.report["inputs"]
    assert texture_mesh(result.mesh, moved, photos=photos).texture
    assert texture_mesh(result.mesh, photos, texture_size=64).texture.pages[0].shape[0] <= 64
