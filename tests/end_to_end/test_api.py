import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

import meshwright as mw
from meshwright.align import fit_similarity
from meshwright.formats.colmap import read_colmap, write_colmap
from meshwright.geometry.arrays import transformed
from meshwright.metrics import distances_to
from meshwright.pipeline.truth import score_surface
from meshwright.sfm import detect_sift

ALWAYS = {"report.html", "report.json", "sparse", "work"}
SHAPES = {"cloud.ply", "mesh.glb", "mesh.ply"}


def names(folder):
    return {path.name for path in folder.iterdir()}


def computed(result):
    return {row["name"] for row in result.report["stages"] if not row["resumed"]} - {
        "photos",
        "writing",
    }


def centres(cameras):
    return np.array([camera.centre for camera in cameras])


def test_every_exported_name_exists():
    assert {"reconstruct", "evaluate", "load", "Mesh", "paint"} <= set(mw.__all__)
    assert all(getattr(mw, name).__name__ == name for name in mw.__all__)


def test_given_cameras_give_a_textured_mesh_in_their_frame(finished, scene):
    result, out = finished
    assert names(out) == ALWAYS | SHAPES
    mesh, cloud = mw.load(out / "mesh.glb"), mw.load(out / "cloud.ply")
    scores = score_surface(mesh, scene.mesh, scene.visible_points(5000), scene.cameras)
    assert scores["completeness"] < 1
    assert scores["f_2"] > 85
    assert mesh.texture is not None
    assert mw.load(out / "mesh.ply").colours is not None
    assert np.median(distances_to(cloud.points, scene.mesh)) < 0.005
    assert cloud.normals is not None
    assert "confidence" in cloud.attributes
    written = read_colmap(out / "sparse" / "0").cameras
    assert [camera.name for camera in written] == [f"images/{c.name}" for c in scene.cameras]
    assert np.allclose(centres(written), centres(scene.cameras))
    assert result.report["glb_from_world"] is None


def test_the_report_tells_what_was_written(finished, contents):
    result, out = finished
    report = json.loads((out / "report.json").read_text())
    assert report == result.report
    sizes = {name: len(data) for name, data in contents(out).items() if "work/" not in name}
    del sizes["report.json"]
    assert {row["path"]: row["bytes"] for row in report["files"]} == sizes
    assert report["mesh"]["faces"] == len(result.mesh.faces)
    assert computed(result) == {"depth", "fusion", "surface", "uncertainty", "texture", "cloud"}
    assert f"{len(result.mesh.faces):,} faces" in (out / "report.html").read_text("utf-8")


def test_one_thread_gives_the_same_bytes_as_two(finished, bench, tmp_path):
    mw.reconstruct(bench, tmp_path, threads=1)
    for name in (*SHAPES, "sparse/0/images.bin"):
        assert (tmp_path / name).read_bytes() == (finished[1] / name).read_bytes()


def test_a_rerun_computes_nothing_and_writes_the_same(finished, bench, out):
    assert computed(mw.reconstruct(bench, out)) == set()
    for name in SHAPES:
        assert (out / name).read_bytes() == (finished[1] / name).read_bytes()


def test_work_that_is_all_damaged_is_done_again(finished, bench, out):
    for path in filter(Path.is_file, (out / "work").rglob("*")):
        path.write_bytes(path.read_bytes()[:40])
    assert computed(mw.reconstruct(bench, out, until="cloud")) == {"depth", "cloud"}
    assert (out / "cloud.ply").read_bytes() == (finished[1] / "cloud.ply").read_bytes()


def test_a_changed_option_redoes_only_what_depends_on_it(bench, out):
    result = mw.reconstruct(bench, out, texture_size=64)
    assert computed(result) == {"texture"}
    assert max(max(page.shape) for page in result.mesh.texture.pages) <= 64
    result = mw.reconstruct(bench, out, faces=500)
    assert computed(result) == {"fusion", "surface", "uncertainty", "texture"}
    assert 400 < len(result.mesh.faces) <= 500


@pytest.mark.parametrize(
    ("until", "more"),
    [("cameras", set()), ("depth", {"depth"}), ("cloud", {"cloud.ply"}), ("mesh", SHAPES)],
)
def test_until_leaves_no_stale_output_and_loses_no_work(bench, out, until, more):
    result = mw.reconstruct(bench, out, until=until)
    assert names(out) == ALWAYS | more
    if until == "depth":
        assert len(list(out.glob("depth/images/*.depth.pfm"))) == len(result.depths) == 5
    if until == "mesh":
        mesh = mw.load(out / "mesh.glb")
        assert mesh.texture is None
        assert mesh.colours is not None
    assert computed(mw.reconstruct(bench, out)) == set()
    assert names(out) == ALWAYS | SHAPES


def test_a_box_bounds_cloud_and_mesh(bench, out):
    box = mw.Box((-0.4, -0.1, 0.1), (0.2, 0.5, 0.8))
    result = mw.reconstruct(bench, out, box=box, until="mesh")
    assert box.contains(result.cloud.points).all()
    assert np.abs(result.mesh.vertices.clip(box.low, box.high) - result.mesh.vertices).max() < 0.03


def test_an_empty_box_spoils_nothing(bench, out, contents):
    before = contents(out)
    with pytest.raises(mw.InputError, match="box"):
        mw.reconstruct(bench, out, box=(7, 7, 7, 8, 8, 8))
    assert before.items() <= contents(out).items()


def test_a_large_voxel_gives_a_coarser_mesh(finished, bench, out):
    mesh = mw.reconstruct(bench, out, voxel=0.06, until="mesh").mesh
    assert len(mesh.faces) < len(finished[0].mesh.faces) / 2


@pytest.mark.parametrize("option", [{"quality": "draft"}, {"quality": "high"}, {"seed": 1}])
def test_another_quality_or_seed_gives_depths_anew(bench, out, scene, option):
    result = mw.reconstruct(bench, out, until="depth", **option)
    assert computed(result) == {"depth"}
    assert np.median(distances_to(result.depths[2].points(), scene.mesh)) < 0.02


def test_estimated_cameras_give_an_upright_glb_that_loads_back(bench, scene, tmp_path):
    result = mw.reconstruct(bench, tmp_path, cameras="estimate", until="mesh")
    glb_from_world = np.array(result.report["glb_from_world"])
    in_glb = transformed(glb_from_world, centres(result.cameras))
    turn = fit_similarity(centres(scene.cameras), in_glb, scale=False)[:3, :3]
    assert turn[:, 2] == pytest.approx([0, 1, 0], abs=0.1)
    assert in_glb[2, 2] > 5 * abs(in_glb[2, 0])
    as_stored = trimesh.load_mesh(tmp_path / "mesh.glb", process=False).vertices
    assert np.allclose(as_stored, transformed(glb_from_world, result.mesh.vertices), atol=1e-4)
    assert np.allclose(np.median(as_stored, axis=0), 0, atol=1e-4)
    assert np.allclose(mw.load(tmp_path / "mesh.glb").vertices, result.mesh.vertices, atol=1e-4)


@pytest.mark.parametrize("mapper", ["global", "incremental"])
def test_each_mapper_places_loose_photos(photos, scene, tmp_path, mapper):
    result = mw.reconstruct(sorted(photos.iterdir()), tmp_path, method=mapper, until="cameras")
    assert [camera.name for camera in result.cameras] == [c.name for c in scene.cameras]
    found, true = centres(result.cameras), centres(scene.cameras)
    moved = transformed(fit_similarity(found, true), found)
    assert np.abs(moved - true).max() < 0.05
    assert result.report["methods"]["mapper"] == mapper


def test_several_folders_keep_their_names_apart(photos, tmp_path):
    (tmp_path / "more").mkdir()
    (photos / "004.jpg").rename(tmp_path / "more" / "000.jpg")
    result = mw.reconstruct([photos, tmp_path / "more"], tmp_path / "out", until="cameras")
    assert [camera.name for camera in result.cameras][:2] == ["more/000.jpg", "photos/000.jpg"]


def test_given_cameras_get_points_and_move_only_when_refined(bench, scene, tmp_path):
    shutil.copytree(bench / "images", tmp_path / "in" / "images")
    cameras = list(scene.cameras)
    cameras[2] = replace(cameras[2], cam_from_world=cameras[2].cam_from_world.copy())
    cameras[2].cam_from_world[1, 3] += 0.015
    write_colmap(mw.SparseModel(tuple(cameras)), tmp_path / "in" / "sparse" / "0")
    given, refined = (
        mw.reconstruct(tmp_path / "in", tmp_path / "out", until="cameras", cameras=source).model
        for source in ("given", "refine")
    )
    assert len(given.points) > 50
    assert np.allclose(centres(given.cameras), centres(cameras))
    assert refined.reprojection_errors().mean() < 0.8 * given.reprojection_errors().mean()


def test_own_functions_replace_stages_and_are_never_taken_as_done(bench, scene, photos, tmp_path):
    calls = []

    def exact_depths(photos, model, *, quality, device, seed, workers):
        calls.append((quality, device, seed))
        return [scene.depth_map(camera) for camera in model.cameras]

    def features(pixels, mask):
        calls.append("features")
        return detect_sift(pixels, mask)

    for _ in range(2):
        options = {"quality": "high", "device": "cuda", "seed": 7, "until": "cloud"}
        cloud = mw.reconstruct(bench, tmp_path, method={"depth": exact_depths}, **options).cloud
    assert np.median(distances_to(cloud.points, scene.mesh)) < 1e-4
    mw.reconstruct(photos, tmp_path, method={"features": features}, until="cameras")
    assert calls == [("high", "cuda", 7)] * 2 + ["features"] * 5


@pytest.mark.parametrize("name", ["../../up.jpg", "/root.jpg", "C:\\drive.jpg"])
def test_no_photo_name_leads_out_of_the_depth_folder(bench, scene, tmp_path, name):
    def renamed_depths(photos, model, **options):
        return [scene.depth_map(replace(model.cameras[0], name=name))]

    mw.reconstruct(bench, tmp_path, method={"depth": renamed_depths}, until="depth")
    assert len(list(tmp_path.glob("depth/**/*.depth.pfm"))) == 1
