from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import meshwright as mw
from meshwright.align.similarity import affine, moved
from meshwright.cli.app import main
from meshwright.geometry.arrays import transformed
from meshwright.metrics import distances_to
from meshwright.metrics.health import mesh_health

UTM = np.array([512345.678, 5412345.678, 321.0])


def vertices(mesh):
    return mesh.frame.to_world(mesh.vertices)


def test_the_command_makes_a_coloured_mesh_and_counts_what_it_drops(made, tmp_path, capsys):
    points = made.scan(made.lump, 3000).points
    table = np.c_[points, np.where(points > 0, 250, 10)]
    table[:7, 0] = np.nan
    np.savetxt(tmp_path / "scan.xyz", table)
    out = tmp_path / "out"
    with pytest.raises(SystemExit) as end:
        main(["reconstruct", str(tmp_path / "scan.xyz"), "-o", str(out), "--watertight"])
    assert end.value.code == 0
    assert "7 points without finite coordinates" in capsys.readouterr().err
    names = {"cloud.ply", "mesh.glb", "mesh.ply", "report.html", "report.json", "work"}
    assert {path.name for path in out.iterdir()} == names
    mesh = mw.load(out / "mesh.ply")
    assert mesh_health(mesh).closed
    assert distances_to(vertices(mesh), made.lump).mean() < 0.005
    assert np.mean((mesh.colours > 128) == (mesh.vertices > 0)) > 0.97


def test_threads_change_nothing_and_a_rerun_resumes(made, tmp_path):
    cloud = made.scan(made.yard, 12000)
    for threads in (1, 3):
        mw.reconstruct(cloud, tmp_path / str(threads), threads=threads)
    for name in ("mesh.ply", "cloud.ply"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "3" / name).read_bytes()
    stages = mw.reconstruct(cloud, tmp_path / "1").report["stages"]
    assert {row["name"] for row in stages if row["resumed"]} == {"cloud", "surface", "uncertainty"}


def test_map_coordinates_give_the_same_surface(made, tmp_path):
    points, meshes = 10 * made.scan(made.lump, 4000, noise=0.004).points.astype(float), []
    for shift in (0 * UTM, UTM):
        np.save(tmp_path / "scan.npy", points + shift)
        mw.reconstruct(tmp_path / "scan.npy", tmp_path / "out")
        meshes.append(mw.load(tmp_path / "out" / "mesh.ply"))
    assert distances_to(vertices(meshes[1]) - UTM, meshes[0]).max() < 0.001


def tiles(made, systems=("EPSG:32632", "EPSG:32632")):
    land = made.land(6000).astype(np.float32)
    halves = land[land[:, 0] < 50], land[land[:, 0] >= 50]
    frames = (mw.Frame(tuple(UTM), crs=crs) for crs in systems)
    return [mw.PointCloud(half, frame=frame) for half, frame in zip(halves, frames, strict=True)]


def test_tiles_merge_as_they_stand_into_a_tin(made, tmp_path):
    (tmp_path / "tiles").mkdir()
    for number, tile in enumerate(tiles(made)):
        tile.save(tmp_path / "tiles" / f"{number}.ply")
    result = mw.reconstruct(tmp_path / "tiles", tmp_path / "out")
    assert result.report["methods"] == {"surface": "delaunay"}
    assert mesh_health(result.mesh).components == 1
    assert result.mesh.face_vectors()[:, 2].sum() == pytest.approx(1e4 - np.pi * 15**2, rel=0.03)
    assert mw.load(tmp_path / "out" / "mesh.ply").frame.crs == "EPSG:32632"
    in_glb = transformed(np.array(result.report["glb_from_world"]), vertices(result.mesh))
    assert np.abs(in_glb).max(axis=0) == pytest.approx([50, 3, 50], abs=4)
    back = vertices(mw.load(tmp_path / "out" / "mesh.glb"))
    assert distances_to(back, result.mesh).max() < 0.001


def test_different_systems_are_refused(made, tmp_path):
    with pytest.raises(mw.InputError, match="different coordinate systems"):
        mw.reconstruct(tiles(made, ("EPSG:32632", "EPSG:32633")), tmp_path)


def test_overlapping_scans_are_registered_and_a_stranger_is_left_out(made, tmp_path):
    clouds, moves = [], []
    for seed, (low, high) in enumerate([(-3, 1.4), (-1.8, 3), (-2.2, 2)]):
        cloud = made.scan(made.yard, 14000, noise=0.003, seed=seed)
        turn = Rotation.random(random_state=seed).as_matrix()
        moves.append(affine(turn, (5 * seed, 1, -2)) if seed else np.eye(4))
        x = cloud.points[:, 0]
        clouds.append(moved(cloud.select((low < x) & (x < high)), moves[-1]))
    stranger = made.scan(made.lump, 6000)
    clouds.append(replace(stranger, points=2 * stranger.points))
    scans = mw.reconstruct(clouds, tmp_path, until="cloud").report["scans"]
    assert list(scans["left_out"]) == ["cloud 4"]
    for row, move in zip(scans["files"], moves, strict=False):
        assert np.array(row["world_from_scan"]) @ move == pytest.approx(np.eye(4), abs=0.01)
    assert len(scans["links"]) == 3
    assert all(0.001 < link["residual"] < 0.01 for link in scans["links"])
    assert "Overlaps" in (tmp_path / "report.html").read_text("utf-8")


def test_scans_that_do_not_overlap_are_not_forced_together(made, tmp_path):
    cloud = made.scan(made.yard, 14000, noise=0.002)
    x = cloud.points[:, 0]
    with pytest.raises(mw.InputError, match="overlap"):
        mw.reconstruct([cloud.select(x < -0.2), cloud.select(x > 0.2)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("method", ["poisson", "ball-pivoting", "delaunay"])
def test_box_and_faces_bound_each_surface(made, tmp_path, method):
    options = {"box": (0, -2, -2, 2, 2, 2), "faces": 500, "method": method}
    mesh = mw.reconstruct(made.scan(made.lump, 4000), tmp_path, **options).mesh
    assert 400 < len(mesh.faces) <= 500
    assert vertices(mesh)[:, 0].min() > -0.15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"texture_size": 512}, "--texture-size does not apply to scans"),
        ({"until": "depth"}, "--until depth does not apply"),
        ({"method": "tsdf"}, "fusion method does not apply"),
        ({"device": "cuda"}, "cuda does not apply"),
        ({"method": "delaunay", "watertight": True}, "poisson can"),
        ({"voxel": 50}, "too large"),
        ({"box": (7, 7, 7, 8, 8, 8)}, "no points inside"),
    ],
)
def test_options_that_cannot_work_are_refused(made, tmp_path, options, cause):
    with pytest.raises(mw.InputError, match=cause):
        mw.reconstruct(made.scan(made.lump, 500), tmp_path, **options)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.eye(3), "only 3"),
        (np.linspace((0, 0, 0), (1, 2, 3), 200), "one line"),
        (np.ones((200, 3)), "one place"),
        (np.tile(np.eye(3), (70, 1)), "only 3"),
    ],
)
def test_points_that_span_no_surface_are_refused(tmp_path, points, cause):
    np.save(tmp_path / "scan.npy", points)
    with pytest.raises(mw.InputError, match=cause):
        mw.reconstruct(tmp_path / "scan.npy", tmp_path / "out")


def test_the_shared_room_scans_register(data):
    folder = data / "scans" / "terrestrial"
    found = mw.register_scans([mw.load(folder / f"room_scan{n}.pcd") for n in (1, 2)])
    (link,) = found.links
    assert link.overlap > 0.5
    assert link.residual < 0.03
