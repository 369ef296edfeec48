"""`train`, `predict` and `compare`, as users run them."""

import json

import numpy as np
import pytest
from PIL import Image

import meshwright as mw
from meshwright.cli.app import main
from meshwright.errors import InputError
from meshwright.geometry import Frame, PointCloud
from meshwright.geometry.sampling import bounds, sample_surface
from meshwright.neural.data.views import camera_at
from meshwright.neural.shapes import surfaces
from meshwright.neural.shapes.examination import Examination
from meshwright.render import render
from meshwright.scenes.solids import block

TALL = block((0, 0, 0), (3, 10, 3), 99)
FAR = Frame((500_000.0, 4_000_000.0, 100.0))


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as end:
            main([*map(str, arguments), "--threads", "1", "--device", "cpu"])
        return end.value.code, capsys.readouterr().err

    return command


@pytest.fixture
def pictures(corpus, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for azimuth in (20, 140, 260):
        pixels = render(corpus.mesh(2), camera_at(azimuth, 25, 200), clay=True)
        Image.fromarray(pixels).save(folder / f"from{azimuth}.png")
    return folder


def sides(path):
    return np.ptp(bounds(mw.load(path)), axis=0)


def test_the_result_is_in_the_frame_of_the_input(run, trained, tmp_path):
    strayed = np.vstack([sample_surface(TALL, 2000).points, [[900, 0, 0]]], dtype=np.float32)
    PointCloud(strayed, frame=FAR).save(scan := tmp_path / "scan.ply")
    assert run("predict", trained("atlasnet").path, scan, "-o", tmp_path / "out.ply")[0] == 0
    assert bounds(mw.load(tmp_path / "out.ply")) == pytest.approx(FAR.to_world(bounds(TALL)), abs=3)
    assert "is an input" in run("predict", trained("atlasnet").path, scan, "-o", tmp_path)[1]


def test_z_up_data_gives_z_up_results_and_training_resumes(run, tmp_path):
    block((0, 0, 0), (3, 3, 10), 99).save(mesh := tmp_path / "data" / "post.ply")
    small = [f"--set={pair}" for pair in ("up=z", "width=16", "batch=2", "rate=0.01")]
    train = "train", "pointnet", mesh.parent, "-o", tmp_path / "a.safetensors", *small
    assert run(*train, "--steps", 10)[0] == 0
    assert "step 40:" in run(*train, "--steps", 40)[1]
    assert "other options" in run(*train, "--steps", 50, "--task", "scan")[1]
    assert run("predict", train[4], mesh, "-o", tmp_path / "out.obj")[0] == 0
    assert sides(tmp_path / "out.obj") == pytest.approx([3, 3, 10], abs=2)


def test_images_give_one_mesh_together_or_one_each(run, trained, pictures, tmp_path):
    assert run("predict", trained("3d-r2n2").path, pictures, "-o", tmp_path / "all.glb")[0] == 0
    assert run("predict", trained("psg").path, pictures, "-o", tmp_path / "each")[0] == 0
    posed = "predict", trained("pixel2mesh++").path, pictures, "-o", tmp_path / "posed.ply"
    assert "needs each image's azimuth" in run(*posed)[1]
    assert run(*posed, "--set", "angles=140/25,20/25,260/25")[0] == 0
    for name in ("all.glb", "each/from20.ply", "each/from260.ply", "posed.ply"):
        assert sides(tmp_path / name).argmax() == 1


def test_sampling_needs_no_input_and_follows_the_seed(run, trained, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        run(
            "predict",
            trained("voxel-vae").path,
            "-o",
            tmp_path / name,
            "--count",
            2,
            "--seed",
            seed,
        )
    a, b, c = ((tmp_path / name / "2.ply").read_bytes() for name in "abc")
    assert a == b != c


def test_interpolation_goes_from_one_input_to_the_other(run, trained, boxes, tmp_path):
    ends = boxes / "flat.ply", boxes / "tall.ply"
    between = "--task", "interpolation", "--count", 3
    assert (
        run("predict", trained("atlasnet").path, *ends, "-o", tmp_path / "m.ply", *between)[0] == 0
    )
    heights = [sides(tmp_path / f"m-{i}.ply")[1] for i in (1, 2, 3)]
    assert heights[0] < heights[1] < heights[2] > heights[0] + 0.3


def test_bad_requests_get_exit_2_and_say_what_is_expected(run, trained, boxes, pictures, tmp_path):
    out = "-o", tmp_path / "out.ply"
    for arguments, message in [
        (("predict", trained("psg").path, boxes / "flat.ply"), "expects an image"),
        (("predict", trained("atlasnet").path, pictures / "from20.png"), "a cloud or a mesh"),
        (("predict", trained("3d-epn").path), "expects a partial scan"),
        (("predict", trained("3d-gan", steps=1).path, boxes / "flat.ply"), "expects no input"),
        (("predict", trained("psg").path, pictures, "--set", "angles=1/2"), "each of the 3 images"),
        (("train", "psg", pictures), "has no meshes"),
        (("train", "volt", boxes, "--task", "scan"), "volt learns single-view, multi-view"),
        (("train", "psg", boxes, "--set", "encoder=pointnet"), "cnn or resnet18"),
        (("train", "ogn", boxes, "--set", "resolution=100000"), "from 16 to 256"),
        (("compare", boxes, "psg"), "too few"),
    ]:
        status, said = run(*arguments, *out)
        assert (status, message in said) == (2, True), said
    assert not out[1].exists()


def test_a_surface_method_needs_its_own_weights_for_points(trained):
    cloud = PointCloud(sample_surface(TALL, 500).points, frame=FAR)
    mesh = surfaces.occnet(cloud, checkpoint=trained("occnet").path)
    assert bounds(mesh).mean(axis=0) == pytest.approx(
        FAR.to_world(bounds(TALL)).mean(axis=0), abs=1
    )
    for checkpoint, message in [
        (trained("im-net").path, "holds im-net"),
        (trained("occnet", task="single-view").path, "does not take points"),
    ]:
        with pytest.raises(InputError, match=message):
            surfaces.occnet(cloud, checkpoint=checkpoint)


def test_compare_writes_a_table_and_a_sheet_and_resumes(run, boxes, tmp_path, monkeypatch):
    out, methods = tmp_path / "out", ("volt:views=2", "latent-points")
    command = "compare", boxes, *methods, "--steps", 2, "--set=holdout=0.5", "--set=batch=2"
    assert "neither empty nor" in run(*command, "-o", boxes)[1]
    assert run(*command, "-o", out)[0] == 0
    assert "another budget" in run(*command, "-o", out, "--minutes", 1)[1]
    rows = json.loads((out / "scores.json").read_text())
    assert [row["task"] for row in rows if "steps" in row] == ["1 view", "2 views", "sampling"]
    assert {"mean shape", "nearest by shape", "nearest by image"} < {row["name"] for row in rows}
    assert Image.open(out / "sheet.png").height == 96 * (len(rows) + 1)
    table = (out / "table.md").read_text(encoding="utf-8")
    monkeypatch.setattr(Examination, "_each", lambda *_: ([], np.zeros((96, 192), np.uint8)))
    assert run(*command, "-o", out)[0] == 0
    assert (out / "table.md").read_text(encoding="utf-8") == table


def test_the_truth_scores_perfectly_and_no_baseline_has_seen_it(corpus):
    exam = Examination(corpus, 0.5)
    perfect = exam.of_meshes("truth", "", exam.truths).scores
    assert perfect == pytest.approx({"iou": 100, "chamfer": 0, "f_score": 100}, abs=1e-3)
    baselines = exam.of_baselines("reconstruction") + exam.of_baselines("images")
    assert min(result.scores["chamfer"] for result in baselines) > 1
