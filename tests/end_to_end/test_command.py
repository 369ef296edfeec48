import json
import subprocess
import sys

import numpy as np
import pytest
from numba import njit
from PIL import Image
from rich.console import Console

import meshwright as mw
from meshwright.cli import progress
from meshwright.cli.app import main
from meshwright.pipeline import demo


@pytest.fixture
def command(capsys):
    """Runs the command, and gives its status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(list(map(str, arguments)))
        return end.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def refused(command, tmp_path):
    """Checks that bad input ends with status 2, its cause and no litter."""

    def check(words, *arguments):
        status, stdout, stderr = command("reconstruct", *arguments, "-o", tmp_path / "new" / "out")
        assert (status, stdout) == (2, "")
        assert words in stderr
        assert not (tmp_path / "new").exists()

    return check


@pytest.mark.parametrize("arguments", ["--help", "reconstruct --help", "--version", "methods"])
def test_help_and_lists_import_nothing_heavy(arguments):
    python = [sys.executable, "-X", "importtime", "-m", "meshwright"]
    done = subprocess.run([*python, *arguments.split()], capture_output=True, check=True)
    imported = {line.split(b"|")[-1].strip().decode() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "scipy", "cv2", "pycolmap", "trimesh", "PIL", "torch"}


def test_version_and_methods(command):
    assert command("--version") == (0, f"meshwright {mw.__version__}\n", "")
    stages = {row["name"]: row["stage"] for row in json.loads(command("methods", "--json")[1])}
    assert stages.keys() >= {"sift", "incremental", "global", "patchmatch", "tsdf"}
    assert stages["patchmatch"] == "depth"
    assert all(name in command("methods")[1] for name in stages)


def test_every_option_reaches_the_run(command, bench, tmp_path):
    options = (
        "--quality draft --until mesh --cameras given --box -1,-1,-1,1,1,0.5 --faces 900 "
        "--texture-size 256 --voxel 0.02 --method tsdf --method global --seed 3 --device cpu "
        "--threads 1"
    )
    status, stdout, stderr = command("reconstruct", bench, "-o", tmp_path, *options.split())
    report = json.loads((tmp_path / "report.json").read_text())
    assert status == 0
    assert report["settings"] == {
        **dict.fromkeys(("masks", "control", "crs", "checkpoint", "minutes")),
        "quality": "draft",
        "until": "mesh",
        "cameras": "given",
        "box": [-1, -1, -1, 1, 1, 0.5],
        "faces": 900,
        "texture_size": 256,
        "voxel": 0.02,
        "watertight": False,
        "intrinsics": None,
        "depth_scale": None,
        "seed": 3,
        "device": "cpu",
        "threads": 1,
    }
    assert "5 of 5 used" in stdout
    assert "Reading photos" in stderr
    assert "No mapper ran" in stderr


def test_the_demo_scores_its_result(command, scene, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "demo_scene", lambda: scene)
    status, stdout, _ = command("demo", "-o", tmp_path)
    assert status == 0
    assert float(stdout.split("Camera error")[1].split()[0]) < 30
    assert float(stdout.split("Completeness")[1].split()[0]) < 4
    assert mw.load(tmp_path / "mesh.glb").texture is not None


def test_bad_photos_among_good_ones_are_named_and_left_out(command, photos, tmp_path):
    (photos / "[bold]cut.jpg").write_bytes((photos / "000.jpg").read_bytes()[:3000])
    noise = np.random.default_rng(0).integers(0, 256, (192, 256, 3), np.uint8)
    Image.fromarray(noise).save(photos / "stranger.jpg")
    status, stdout, stderr = command("reconstruct", photos, "-o", tmp_path, "--until", "cameras")
    assert status == 0
    assert "5 of 7 used" in stdout
    assert "Left out [bold]cut.jpg: is truncated" in stderr
    assert "Left out stranger.jpg: shares too little" in stderr


def test_missing_and_empty_input(refused, tmp_path):
    refused("no such file", tmp_path / "absent")
    refused("has no photos", tmp_path)
    (tmp_path / "notes.pdf").touch()
    refused("is not a photo", tmp_path / "notes.pdf")
    (tmp_path / "empty.jpg").touch()
    refused("empty.jpg: is not an image", tmp_path / "empty.jpg")


def test_a_single_photo(refused, photos):
    refused("000.jpg is the only photo", photos / "000.jpg")


def test_photos_that_do_not_overlap(refused, photos):
    random = np.random.default_rng(0)
    for path in photos.iterdir():
        Image.fromarray(random.integers(0, 256, (48, 64, 3), np.uint8)).resize((256, 192)).save(
            path
        )
    refused("overlap", photos)


def test_a_pure_rotation(refused, scene, photos):
    first = scene.cameras[0]
    for step, path in enumerate(sorted(photos.iterdir())):
        target = (0.15 * step - 0.3, 0, 0)
        turned = mw.Camera.looking_at(path.name, first.intrinsics, first.centre, target, (0, 0, 1))
        Image.fromarray(scene.picture(turned)).save(path, quality=95)
    refused("pure rotation", photos)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--faces 0", "--faces must be"),
        ("--texture-size 100000", "--texture-size must be"),
        ("--voxel nan", "--voxel must be"),
        ("--threads 0", "--threads must be"),
        ("--seed -1", "--seed must be"),
        ("--box 0,0,0,1,1", "--box must be"),
        ("--box 0,0,0,1,1,0", "--box must be"),
        ("--box a,b", "--box must be"),
        ("--method nerf2", "no method 'nerf2'"),
        ("--cameras given", "needs cameras in the input"),
        ("--quality best", "best"),
    ],
)
def test_bad_options(refused, bench, option, words):
    refused(words, bench / "images", *option.split())


def test_out_must_be_a_folder(command, bench, tmp_path):
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file" / "out"):
        status, _, stderr = command("reconstruct", bench, "-o", out)
        assert status == 2
        assert str(out) in stderr


@pytest.mark.parametrize(
    ("error", "words"),
    [(KeyboardInterrupt, "resume"), (MemoryError, "memory"), (OSError(28, "No space"), "No space")],
)
def test_other_failures_end_with_status_1(command, bench, tmp_path, monkeypatch, error, words):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("meshwright.pipeline.outputs.write_colmap", fail)
    status, _, stderr = command("reconstruct", bench, "-o", tmp_path, "--until", "cameras")
    assert status == 1
    assert words in stderr


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    first, second = njit(lambda: 1), njit(lambda: 2)
    for expected in (1, 0):
        with progress.shown_progress():
            first(), second()
        assert capsys.readouterr().err.count("Compiling kernels") == expected


def test_a_terminal_gets_bars(monkeypatch, capsys):
    terminal = Console(stderr=True, force_terminal=True, force_interactive=True, color_system=None)
    monkeypatch.setattr(progress, "stderr", terminal)
    with progress.shown_progress() as show:
        for done in range(3):
            show("[red]Matching", done, 4)
    drawn = capsys.readouterr().err
    assert "[red]Matching" in drawn
    assert "2/4" in drawn


def test_a_log_gets_the_time_left(monkeypatch, capsys):
    with progress.shown_progress() as show:
        for clock, done in ((0, 0), (1, 1), (60, 2)):
            monkeypatch.setattr(progress, "monotonic", lambda clock=clock: clock)
            show("Matching", done, 5)
    assert capsys.readouterr().err == "Matching\nMatching: 2/5, 1:30 left\n"
