import json
from dataclasses import replace

import numpy as np
import pytest

import meshwright as mw
from meshwright.cli.app import main
from meshwright.formats.trajectory import read_trajectory
from meshwright.fusion import growing
from meshwright.geometry.sensor import measured_map
from meshwright.metrics.poses import absolute_errors, align_poses, moved_poses
from meshwright.render import rasterise, render
from meshwright.surface import marching_cubes


@pytest.fixture
def folder(room, put):
    for number, ((depth, colours), pose) in enumerate(zip(room.images, room.poses, strict=True)):
        put(f"depth/{number}.png", depth)
        put(f"color/{number}.png", colours)
        put(f"pose/{number}.txt", pose)
    return put("intrinsics.txt", f"{room.lens.fx} {room.lens.fy} 79.5 59.5")


def run(*arguments):
    with pytest.raises(SystemExit) as end:
        main(["reconstruct", *map(str, arguments)])
    return end.value.code


def depth_errors(mesh, room):
    return np.abs(rasterise(mesh, room.cameras[5]).depth - room.scene.depth(room.cameras[5]))


@pytest.mark.parametrize("method", ["tsdf", "tv-l1"])
def test_a_posed_sequence_gives_a_true_textured_mesh(room, folder, tmp_path, method):
    one, three = (
        mw.reconstruct(
            folder, tmp_path / str(n), depth_scale=1000, voxel=0.025, method=method, threads=n
        )
        for n in (1, 3)
    )
    errors = depth_errors(one.mesh, room)
    assert np.median(errors) < 0.004 and np.mean(errors < 0.02) > 0.9
    assert (
        one.mesh.texture
        and np.median(np.abs(render(one.mesh, room.cameras[5]) - room.images[5][1].astype(int)))
        < 15
    )
    assert one.report["files"][:-1] == three.report["files"][:-1]
    floor = np.abs(one.cloud.points[:, 2]) < 0.005
    assert np.median(one.cloud.normals[floor, 2]) > 0.95


def test_without_poses_the_trajectory_is_written_and_lost_frames_are_listed(
    room, folder, put, tmp_path, capsys
):
    put("depth/6.png", np.zeros((120, 160), np.uint16))
    options = (
        folder,
        "-o",
        tmp_path / "out",
        "--depth-scale",
        1000,
        "--cameras",
        "estimate",
        "--until=mesh",
        "--method=tv-l1",
    )
    assert run(*options) == 0
    assert "color/6.png: could not be tracked" in capsys.readouterr().err
    poses, times = read_trajectory(tmp_path / "out" / "trajectory.txt")
    assert times.tolist() == [n for n in range(12) if n != 6]
    assert poses[-1] == pytest.approx(
        (np.linalg.inv(room.poses[0]) @ room.poses[-1])[:3], abs=0.015
    )
    assert run(*options) == 0
    stages = json.loads((tmp_path / "out" / "report.json").read_text())["stages"]
    assert {stage["name"] for stage in stages if stage["resumed"]} == {
        "tracking",
        "cloud",
        "surface",
        "uncertainty",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--depth-scale N"),
        (("--depth-scale", 5000), "agree at about 1000"),
        (("--depth-scale", 500), "agree at about 1000"),
        (("--depth-scale", 1, "--cameras", "estimate"), "median depth"),
        (("--depth-scale", -1), "positive"),
        (("--depth-scale", 1000, "--intrinsics", "1,2,3"), "found 3 numbers"),
        (("--depth-scale", 1000, "--voxel", 1e-5), "far too small"),
        (("--depth-scale", 1000, "--box", "7,7,7,8,8,8"), "--box"),
    ],
)
def test_wrong_options_exit_with_2(folder, tmp_path, capsys, options, cause):
    assert run(folder, "-o", tmp_path / "out", *options) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def views(room):
    pairs = zip(room.cameras, room.images, strict=True)
    return [
        measured_map(camera, depth / np.float32(1000), colours)
        for camera, (depth, colours) in pairs
    ]


def test_a_volume_grows_without_changing_and_stops_at_its_limit(room, monkeypatch):
    roomy = growing.fuse_frames(views(room), voxel=0.03)
    monkeypatch.setattr(growing, "FIRST_ROWS", 4)
    assert np.array_equal(growing.fuse_frames(views(room), voxel=0.03).distances, roomy.distances)
    monkeypatch.setattr("meshwright.fusion.tsdf.MAX_BLOCKS", 50)
    with pytest.raises(mw.InputError, match="larger --voxel"):
        growing.fuse_frames(views(room), voxel=0.03)


def test_tv_l1_ignores_stray_views_that_pull_tsdf(room):
    maps = views(room)
    maps[::3] = [replace(view, depth=view.depth - np.float32(0.03)) for view in maps[::3]]
    mean, robust = (
        np.median(depth_errors(marching_cubes(fuse(maps, voxel=0.025)), room))
        for fuse in (mw.fuse_tsdf, mw.fuse_tv_l1)
    )
    assert robust < 0.8 * mean


def test_the_tum_sample_is_tracked_within_millimetres(data, tmp_path):
    folder = data / "rgbd" / "tum-fr1-rpy"
    mw.reconstruct(folder, tmp_path, cameras="estimate", until="cameras")
    poses, _ = read_trajectory(tmp_path / "trajectory.txt")
    truth = np.array([frame.camera.world_from_cam for frame in mw.open_recording(folder).frames])
    gaps, _ = absolute_errors(moved_poses(align_poses(poses, truth, scale=False), poses), truth)
    assert np.sqrt(np.mean(gaps**2)) < 0.006
