"""No file that we did not write is overwritten or deleted."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import meshwright as mw

NAMES = ["mesh.glb", "mesh.ply", "cloud.ply", "report.html", "report.json", "sparse/0/images.bin"]
OTHERS = ["sparse/x.txt", "keyframes/a.jpg", "dsm.tif", "cloud.laz", "field.safetensors"]


def refused(bench, out, contents, name):
    before = contents(out)
    with pytest.raises(mw.InputError, match="is in the way") as error:
        mw.reconstruct(bench, out, until="cameras", progress=pytest.fail)
    assert str(out / Path(name).parts[0]) in str(error.value)
    assert contents(out) == before


@pytest.mark.parametrize("name", [*NAMES, "depth/a.png", "depth", "work/notes.txt", *OTHERS])
def test_a_taken_name_stops_the_run_before_any_work(bench, tmp_path, contents, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text('{"files": []}')
    refused(bench, tmp_path, contents, name)


@pytest.mark.parametrize("name", NAMES)
def test_an_edited_output_is_no_longer_ours(bench, out, contents, name):
    data = (out / name).read_bytes()
    edited = data.replace(b'"used"', b'"USED"') if name == "report.json" else data[:-1] + b"\x7f"
    (out / name).write_bytes(edited)
    refused(bench, out, contents, name)


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_a_link_is_not_ours_even_if_it_leads_nowhere(bench, tmp_path, contents):
    (tmp_path / "mesh.ply").symlink_to(tmp_path / "absent")
    refused(bench, tmp_path, contents, "mesh.ply")


def test_a_file_that_appears_during_the_run_is_left_alone(bench, tmp_path):
    def save_own_mesh(label, done, total):
        (tmp_path / "mesh.ply").write_text("mine")

    with pytest.raises(mw.InputError, match="is in the way"):
        mw.reconstruct(bench, tmp_path, until="cameras", progress=save_own_mesh)
    assert (tmp_path / "mesh.ply").read_text() == "mine"


@pytest.mark.parametrize("delete", [lambda out: shutil.rmtree(out / "work"), "report.json"])
def test_our_outputs_are_known_without_work_or_without_the_report(bench, out, delete):
    delete(out) if callable(delete) else (out / delete).unlink()
    (out / "mine.txt").write_text("mine")
    mw.reconstruct(bench, out, until="cameras")
    assert not (out / "mesh.glb").exists()
    assert (out / "mine.txt").read_text() == "mine"


def test_out_may_be_the_input_folder(photos, contents):
    (photos / "images").mkdir()
    for path in list(photos.glob("*.jpg")):
        path.rename(photos / "images" / path.name)
    before = contents(photos)
    for until in ("depth", "cameras"):
        report = mw.reconstruct(photos, photos, until=until).report
        assert (report["photos"]["found"], report["cameras"]["source"]) == (5, "estimate")
        shutil.rmtree(photos / "work")
    assert before.items() <= contents(photos).items()


def test_given_cameras_in_out_are_not_overwritten(bench, contents):
    refused(bench, bench, contents, "sparse")


def test_a_run_that_dies_at_any_move_leaves_only_files_known_as_ours(bench, out, monkeypatch):
    """Each run dies one file operation later, and `work/` is lost as well."""
    steps = 0

    def dying(operation):
        def step(path, *arguments, **options):
            nonlocal steps
            steps -= 1
            if steps < 0:
                raise KeyboardInterrupt
            return operation(path, *arguments, **options)

        return step

    shutil.rmtree(out / "work")
    for allowed in range(100):
        steps, folder = allowed, shutil.copytree(out, out.with_name(f"out{allowed}"))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying(Path.replace))
            patch.setattr(Path, "unlink", dying(Path.unlink))
            try:
                mw.reconstruct(bench, folder, until="cameras")
                break
            except KeyboardInterrupt:
                pass
        shutil.rmtree(folder / "work")
        mw.reconstruct(bench, folder, until="cameras")
    assert 15 < allowed < 99


def test_a_killed_run_leaves_the_folder_free(photos, tmp_path):
    script = (
        "import os, sys, meshwright as mw\n"
        "def die(label, done, total):\n"
        "    if done == 3 and 'Reading' not in label: os._exit(9)\n"
        "mw.reconstruct(*sys.argv[1:], progress=die, threads=1)"
    )
    assert subprocess.run([sys.executable, "-c", script, photos, tmp_path / "o"]).returncode == 9
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("o/work/*/[!.]*.piece")}
    assert len(done) >= 3
    assert len(mw.reconstruct(photos, tmp_path / "o", until="cameras").cameras) == 5
    assert done == {path: path.stat().st_mtime_ns for path in done}


def test_two_runs_cannot_share_a_folder(bench, tmp_path):
    def second_run(label, done, total):
        if (label, done) == ("Writing", 0):
            with pytest.raises(mw.InputError, match="in use by another run"):
                mw.reconstruct(bench, tmp_path, until="cameras")
            tried.append(label)

    tried = []
    mw.reconstruct(bench, tmp_path, until="cameras", progress=second_run)
    assert tried
    assert (tmp_path / "sparse" / "0" / "images.bin").exists()
