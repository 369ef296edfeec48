"""From a drone's folder to its maps."""

import shutil

import numpy as np
import pytest
import rasterio

import meshwright as mw
from meshwright.report.survey import survey_lines
from meshwright.scenes.flight import survey_flight

FEET = "+proj=utm +zone=32 +datum=WGS84 +units=ft"


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    truth, folder = survey_flight((320, 240), views=8), tmp_path_factory.mktemp("flight")
    truth.save(folder, mark_error=0.1)
    return truth, folder


@pytest.fixture(scope="module")
def run(flight, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return mw.reconstruct(flight[1], out, crs=FEET, quality="draft"), out


def test_check_points_are_within_a_ground_pixel(run):
    facts = run[0].report["survey"]
    assert facts["ground_pixel"] == pytest.approx(60 / 288, rel=0.1)
    assert max(facts["check"][f"{k}_rmse"] for k in ("horizontal", "vertical")) < 60 / 288
    subjects = dict(survey_lines(run[0].report))
    assert subjects["Scale"] == "from ground control and GPS, unit: foot"
    assert {"Heights", "Leave-one-out", "Check points", "Lens", "Maps"} <= subjects.keys()


def test_gdal_finds_the_targets_where_they_were_surveyed(flight, run):
    targets = flight[0].on_map(flight[0].targets) / 0.3048
    with rasterio.open(run[1] / "orthophoto.tif") as file:
        red, green, blue, _ = np.array(list(file.sample(targets[:, :2])), int).T
    assert np.all(np.minimum(red, blue) > green + 100)
    with rasterio.open(run[1] / "dsm.tif") as file:
        heights = np.ravel(list(file.sample(targets[:, :2])))
    assert np.median(np.abs(heights - targets[:, 2])) * 0.3048 < 0.3


def test_all_outputs_share_one_frame(run):
    result, out = run
    for name, shape in (("mesh.glb", result.mesh), ("cloud.laz", result.cloud)):
        ours, loaded = (
            each.frame.to_world(each.points if name == "cloud.laz" else each.vertices)
            for each in (shape, mw.load(out / name))
        )
        assert loaded.max(axis=0) == pytest.approx(ours.max(axis=0), abs=0.002)
    assert np.array(result.report["glb_from_world"])[1, :3] == pytest.approx([0, 0, 1])


def test_bad_control_stops_the_run_before_any_work(flight, tmp_path):
    text = (flight[1] / "gcp_list.txt").read_text()
    for wrong, message in (
        (text.replace("003.jpg", "300.jpg"), r"line \d+: there is no photo named 300"),
        (text.replace("32632", "32633"), "km from the photos' GPS"),
    ):
        (tmp_path / "points.txt").write_text(wrong)
        with pytest.raises(mw.InputError, match=rf"points\.txt.*{message}"):
            mw.reconstruct(flight[1], tmp_path / "out", control=tmp_path / "points.txt")
        assert not (tmp_path / "out").exists()


def test_given_cameras_keep_their_frame(flight, run, tmp_path):
    shutil.copytree(flight[1], tmp_path / "in")
    shutil.copytree(run[1] / "sparse", tmp_path / "in" / "sparse")
    for crs in (None, FEET):
        result = mw.reconstruct(tmp_path / "in", tmp_path / "out", until="cameras", crs=crs)
        assert result.cameras[0].centre == pytest.approx(run[0].cameras[0].centre, abs=1e-6)
        facts = result.report["survey"]
        assert (facts["scale"], "crs" in facts) == ("given", bool(crs))


def test_geo_txt_replaces_the_tags_and_scale_txt_gives_metres(flight, run, tmp_path):
    truth, folder = flight[0], tmp_path / "in"
    shutil.copytree(flight[1] / "images", folder / "images")
    shutil.copytree(run[1] / "work", tmp_path / "out" / "work")  # It has the cameras.
    centres = np.array([camera.centre for camera in truth.cameras])

    def rerun(positions):
        rows = (
            f"{c.name} {x} {y} {z}" for c, (x, y, z) in zip(truth.cameras, positions, strict=True)
        )
        (folder / "geo.txt").write_text("\n".join(["WGS84 UTM 32N", *rows]))
        result = mw.reconstruct(folder, tmp_path / "out", until="cameras")
        return np.array([camera.centre for camera in result.cameras]), result.report

    assert rerun(truth.on_map(centres))[0] == pytest.approx(truth.on_map(centres), abs=0.3)
    marks = (line.split() for line in (flight[1] / "gcp_list.txt").read_text().splitlines())
    length = np.linalg.norm(truth.targets[0] - truth.targets[2])
    lines = [" ".join(words[3:]) for words in marks if words[-1] in ("gcp0", "gcp2")]
    (folder / "scale.txt").write_text("\n".join([*lines, f"distance gcp0 gcp2 {length}"]))
    found, report = rerun(truth.on_map(centres / 20))
    assert "too coarse" in report["notes"][-1] and "crs" not in report["survey"]
    spans = (np.linalg.norm(each[-1] - each[0]) for each in (found, centres))
    assert next(spans) == pytest.approx(next(spans), rel=0.01)
