"""A rerun goes on where the last run stopped, and ends with the same bytes."""

import errno
import hashlib
import json
import shutil
from itertools import count
from pathlib import Path

import pytest

import meshwright as mw
from meshwright.pipeline.pieces import FORMAT


def pieces(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("work/*/*.piece")}


def fill_disk(patch, files):
    """So many files can be written. The next one gets a few bytes."""
    written, real_open = count(), Path.open

    def open_file(path, mode="r", *arguments, **options):
        if "w" in mode and next(written) >= files:
            with real_open(path, "wb") as file:
                file.write(b"part")
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, mode, *arguments, **options)

    patch.setattr(Path, "open", open_file)


def test_a_full_disk_costs_no_finished_piece(bench, finished, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk(patch, 8)
        with pytest.raises(OSError, match=r"No space left.*resume"):
            mw.reconstruct(bench, tmp_path, threads=1)
    done = pieces(tmp_path)
    assert len(done) == 7
    mw.reconstruct(bench, tmp_path)
    assert done.items() <= pieces(tmp_path).items()
    assert (tmp_path / "mesh.ply").read_bytes() == (finished[1] / "mesh.ply").read_bytes()


def test_a_full_disk_at_any_write_leaves_the_earlier_results(bench, out, contents, monkeypatch):
    before = contents(out)
    for files in range(20):
        with monkeypatch.context() as patch:
            fill_disk(patch, files)
            try:
                mw.reconstruct(bench, out, until="cameras")
                break
            except OSError:
                pass
        assert contents(out) == before
    assert 5 < files < 19


def test_little_memory_changes_no_byte(bench, finished, tmp_path, monkeypatch):
    monkeypatch.setattr("meshwright.compute.workers.free_memory", lambda: 0)
    mw.reconstruct(bench, tmp_path, threads=3)
    assert (tmp_path / "mesh.glb").read_bytes() == (finished[1] / "mesh.glb").read_bytes()


def write_first_release(out, sparse):
    """An output folder as version 0.1.0 laid it out, written without today's code."""
    shutil.copytree(sparse, out / "sparse")
    (out / "mesh.ply").write_text("ply")
    files = [
        {
            "path": path.relative_to(out).as_posix(),
            "bytes": path.stat().st_size,
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        }
        for path in out.rglob("*.*")
    ]
    report = {"meshwright": "0.1.0", "files": files}
    report["checksum"] = hashlib.sha256(json.dumps(report).encode()).hexdigest()
    (out / "report.json").write_text(json.dumps(report, indent=2))
    (out / "work" / "depth").mkdir(parents=True)
    (out / "work" / "meshwright.json").write_text(json.dumps({"format": 1, "files": files}))
    piece = b"mwpiece1" + (8).to_bytes(8, "little") + b"null    "
    total = sum(int.from_bytes(piece[at : at + 8], "little") for at in (0, 8, 16)) % 2**64
    (out / "work" / "depth" / f"{0:032}.piece").write_bytes(piece + total.to_bytes(8, "little"))


@pytest.mark.parametrize("lost", [None, "report.json"])
def test_a_folder_of_the_first_release_is_taken_over(bench, tmp_path, lost):
    write_first_release(tmp_path, bench / "sparse")
    (tmp_path / "notes.txt").write_text("mine")
    if lost:
        (tmp_path / lost).unlink()
    old = pieces(tmp_path)
    assert len(mw.reconstruct(bench, tmp_path, until="depth", quality="draft").depths) == 5
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not old.keys() & pieces(tmp_path).keys()
    assert json.loads((tmp_path / "work" / "meshwright.json").read_text())["format"] == FORMAT


def test_a_later_format_of_work_is_no_obstacle(bench, out):
    (out / "work" / "meshwright.json").write_text('{"format": 99, "files": {"a": 1}}')
    assert len(mw.reconstruct(bench, out, until="cameras").cameras) == 5
