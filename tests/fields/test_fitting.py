import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import meshwright as mw
from meshwright.cli.app import main
from meshwright.compute import Workers
from meshwright.formats.colmap import read_colmap, write_colmap
from meshwright.neural.fields import fit_field, fitting, open_field, operations
from meshwright.neural.fields.recipes import RECIPES
from meshwright.neural.trainer import Run
from meshwright.render import rasterise
from meshwright.scenes import demo_scene


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(fitting, "SAMPLES", 2048)


def depth_error(depth, scene, camera):
    """The median, in pixel footprints. A hole is wrong."""
    true = scene.depth(camera)
    return np.median(np.abs(depth[true > 0] / true[true > 0] - 1)) * camera.intrinsics.focal


@pytest.mark.parametrize("method", [name for name in RECIPES if name != "inerf"])
def test_each_recipe_draws_a_new_view_and_the_same_from_its_checkpoint(
    fit, scene, tmp_path, method
):
    field, camera = fit(method), scene.withheld[0]
    drawn, true = field.draw(camera), scene.picture(camera).astype(float)
    assert depth_error(drawn.depth, scene, camera) < (9 if method == "nerf" else 2)
    assert np.mean((drawn.colour - true) ** 2) < 0.8 * true.var(axis=(0, 1)).mean()
    field.save(tmp_path / "field.safetensors")
    assert np.array_equal(
        open_field(tmp_path / "field.safetensors").draw(camera).colour, drawn.colour
    )


def test_parts_combine(fit, scene):
    field, camera = fit("volsdf", 40, geometric=True), scene.withheld[0]
    assert {"patches", "eikonal"} <= set(field.history.figures)
    assert depth_error(field.draw(camera).depth, scene, camera) < 4
    with pytest.raises(mw.InputError, match="need a surface"):
        fit("nerf", geometric=True)


def test_the_plain_operations_of_a_gpu_train_as_well(fit, evidence, monkeypatch):
    expected = fit("neus", 40).history.figures["psnr"]
    monkeypatch.setattr(operations, "BY_DEVICE", {})
    plain = fit_field(*evidence, "neus", Run(steps=40, workers=Workers(1)))
    assert plain.history.figures["psnr"] == pytest.approx(expected, abs=0.5)


def test_with_masks_there_is_no_background_and_the_outline_is_theirs(evidence, scene):
    photos, sparse, depths = evidence
    masked = [
        mw.Photo.from_array(p.name, p.read(), d.depth > 0)
        for p, d in zip(photos, depths, strict=True)
    ]
    run, camera = Run(steps=60, workers=Workers(1)), scene.withheld[0]
    field = fit_field(masked, sparse, depths, "neus", run)
    assert field.model.background is None
    assert np.mean((field.draw(camera).depth > 0) == (scene.depth(camera) > 0)) > 0.9


def test_a_photo_that_is_masked_whole_carves_nothing(evidence, scene):
    (first, *photos), sparse, depths = evidence
    blurred, camera = first.with_mask([np.zeros((1, 1), bool)]), scene.withheld[0]
    field = fit_field([blurred, *photos], sparse, depths, "neus", Run(steps=70, workers=Workers(1)))
    assert depth_error(field.draw(camera).depth, scene, camera) < 2


def test_an_interrupted_field_resumes_to_the_same_weights(evidence, tmp_path):
    def interrupt(label, done, total):
        if label.startswith("Training") and done > 60:
            raise KeyboardInterrupt

    whole = Run(steps=30, workers=Workers(1))
    broken = replace(whole, checkpoint=tmp_path / "field.safetensors")
    with pytest.raises(KeyboardInterrupt):
        fit_field(*evidence, "neus", replace(broken, workers=Workers(1, interrupt)))
    resumed, unbroken = (fit_field(*evidence, "neus", run).model for run in (broken, whole))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)


@pytest.fixture(scope="module")
def far_away(tmp_path_factory):
    """A folder whose cameras are in map coordinates, its scene, and how far that was moved."""
    scene, folder = demo_scene(size=(160, 120), views=6), tmp_path_factory.mktemp("far")
    photos, shift = scene.photos(), np.array([500_000.0, 4_000_000, 300])
    (folder / "images").mkdir()
    for photo in photos:
        Image.fromarray(photo.read()).save(folder / "images" / photo.name, quality=95)
    model = scene.model(photos)
    poses = (np.column_stack([c.rotation, -c.rotation @ (c.centre + shift)]) for c in model.cameras)
    cameras = tuple(
        replace(c, cam_from_world=pose) for c, pose in zip(model.cameras, poses, strict=True)
    )
    write_colmap(replace(model, cameras=cameras, points=model.points + shift), folder / "sparse/0")
    return folder, scene, cameras


def command(*words):
    with pytest.raises(SystemExit) as end:
        main([str(word) for word in words])
    return end.value.code


@pytest.mark.parametrize(("method", "steps"), [("neus", 80), ("inerf", 130)])
def test_train_then_reconstruct_render_and_predict(far_away, tmp_path, method, steps):
    (folder, scene, cameras), field = far_away, tmp_path / "trained.safetensors"
    assert command("train", method, folder, "-o", field, "--steps", steps, "--threads", 1) == 0
    result = mw.reconstruct(folder, tmp_path / "out", method=method, checkpoint=field, threads=1)
    mesh = mw.load(tmp_path / "out" / "mesh.glb")
    assert mesh.texture and result.report["methods"]["field"] == method
    assert depth_error(rasterise(mesh, cameras[2]).depth, scene, scene.cameras[2]) < 3
    published = tmp_path / "out" / "field.safetensors"
    assert open_field(published).history.steps == steps

    if method == "neus":
        assert command("predict", published, "-o", tmp_path / "again.ply") == 0
        assert len(mw.load(tmp_path / "again.ply").faces) == len(mesh.faces)
        assert (
            command("render", published, "-o", tmp_path / "views", "--views", 2, "--size", "64x48")
            == 0
        )
        assert list((tmp_path / "views").rglob("*.png"))
    else:
        assert (
            command("predict", published, folder / "images/002.jpg", "-o", tmp_path / "pose") == 0
        )
        assert (
            np.linalg.norm(read_colmap(tmp_path / "pose").cameras[0].centre - cameras[2].centre)
            < 0.1
        )


def test_a_rerun_trains_on_only_for_the_minutes_that_were_added(far_away, tmp_path):
    def steps(minutes):
        assert (
            command(
                "reconstruct",
                far_away[0],
                "-o",
                tmp_path,
                "--method",
                "instant-ngp",
                "--minutes",
                minutes,
                "--until",
                "depth",
                "--threads",
                1,
            )
            == 0
        )
        return open_field(tmp_path / "field.safetensors").history.steps

    first = steps(0.005)
    assert steps(0.005) == first
    stages = json.loads((tmp_path / "report.json").read_text())["stages"]
    assert {"depth", "drawing"} <= {stage["name"] for stage in stages if stage.get("resumed")}
    assert steps(0.03) > first


def test_options_that_cannot_apply_are_refused_before_any_work(far_away, fit, tmp_path):
    other, out = tmp_path / "other.safetensors", tmp_path / "out"
    fit("volsdf").save(other)
    with pytest.raises(mw.InputError, match="neural"):
        mw.reconstruct(far_away[0], out, minutes=1)
    with pytest.raises(mw.InputError, match="holds volsdf"):
        mw.reconstruct(far_away[0], out, method="neus", checkpoint=other)
    with pytest.raises(mw.InputError, match="no option 'colour'"):
        mw.train("neus", far_away[0], out, options={"colour": 1})
    assert not out.exists()
    with pytest.raises(mw.InputError, match="other photos"):
        mw.reconstruct(far_away[0], out, method="volsdf", checkpoint=other)
