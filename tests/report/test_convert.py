import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import meshwright as mw
from meshwright.align.similarity import affine
from meshwright.cli.app import main
from meshwright.formats.beside import MissingFileWarning
from meshwright.formats.files import save
from meshwright.formats.glb import placement_of, unlit_glb
from meshwright.formats.layouts import read_cameras
from meshwright.formats.trajectory import read_trajectory
from meshwright.geometry import Frame, Mesh, PointCloud, Texture
from meshwright.pipeline.convert import convert, simplify
from meshwright.render import render
from meshwright.render.orbit import Stance
from meshwright.scenes.solids import ball, sheet

UTM = Frame((665180.0, 5648360.0, 240.0), "metre", (0.0, 0.0, 1.0), "EPSG:32632")
TURN = affine(Rotation.from_euler("xy", (1, 2)).as_matrix(), [1, 2, 3])
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3\n"


def difference(first, second, camera):
    return np.abs(render(first, camera).astype(int) - render(second, camera)).mean()


def needs(suffix):
    if suffix == ".usdz":
        pytest.importorskip("pxr")


@pytest.mark.parametrize("suffix", [".glb", ".obj", ".usdz"])
def test_a_round_trip_keeps_the_surface_and_its_texture(finished, tmp_path, suffix):
    needs(suffix)
    result, out = finished
    assert convert(out / "mesh.glb", tmp_path / f"a{suffix}") == []
    convert(tmp_path / f"a{suffix}", tmp_path / "b.glb")
    back = mw.load(tmp_path / "b.glb")
    assert back.face_areas().sum() == pytest.approx(result.mesh.face_areas().sum(), 1e-5)
    assert difference(back, result.mesh, result.cameras[2]) < 0.5


@pytest.mark.parametrize("suffix", [".glb", ".obj", ".usdz", ".ply", ".off"])
def test_a_round_trip_keeps_vertex_colours(finished, tmp_path, suffix):
    needs(suffix)
    convert(finished[1] / "mesh.ply", tmp_path / f"a{suffix}")
    back, mesh = mw.load(tmp_path / f"a{suffix}"), finished[0].mesh
    assert np.array_equal(back.colours[back.faces], mesh.colours[mesh.faces])


@pytest.mark.parametrize("suffix", [".ply", ".las", ".laz", ".pcd", ".xyz", ".glb"])
def test_clouds_keep_map_coordinates_and_say_what_they_lose(tmp_path, suffix):
    mesh, colours = ball((0, 0, 0), 30, rows=8), np.arange(256, dtype="u1")
    colours, sure = np.resize(colours, mesh.vertices.shape), mesh.vertices[:, 0] / 30
    normals = mesh.vertices / np.float32(30)
    cloud = PointCloud(mesh.vertices, normals, colours, {"confidence": sure}, frame=UTM)
    cloud.save(tmp_path / "in.ply")
    notes = " ".join(convert(tmp_path / "in.ply", tmp_path / f"a{suffix}"))
    back = mw.load(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(
        back.frame.to_world(back.points), UTM.to_world(cloud.points), 0, 1e-4
    )
    assert np.array_equal(back.colours, colours)
    assert ("normals" in notes) == (back.normals is None)
    assert ("confidence" in notes) == ("confidence" not in back.attributes)
    assert ("CRS" in notes) == (back.frame.crs is None)


def test_the_command_says_what_is_left_out(finished, tmp_path, capsys):
    for source, target, words in [
        ("mesh.glb", "a.ply", "vertices carry its colours"),
        ("mesh.ply", "a.stl", "without the colours, views, uncertainty"),
        ("mesh.ply", "a.xyz", "holds no faces"),
    ]:
        with pytest.raises(SystemExit, match="0"):
            main(["convert", str(finished[1] / source), str(tmp_path / target)])
        assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "target", "faces", "cause"),
    [
        ("cloud.ply", "a.obj", None, "a point cloud must end in"),
        ("cloud.ply", "a.ply", 100, "no faces"),
        ("mesh.ply", "a.fbx", None, r"\.usdz"),
        ("mesh.ply", "a", None, r"\.usdz"),
        ("mesh.ply", "a.ply", 0, "at least 4"),
        ("absent.ply", "a.glb", None, "no such file"),
    ],
)
def test_what_cannot_be_converted_is_refused(finished, tmp_path, source, target, faces, cause):
    with pytest.raises(mw.InputError, match=cause):
        convert(finished[1] / source, tmp_path / target, faces=faces)
    assert not list(tmp_path.iterdir())


def test_nothing_of_the_users_is_replaced(finished, tmp_path):
    with pytest.raises(mw.InputError, match="input itself"):
        convert(finished[1] / "mesh.ply", finished[1] / "mesh.ply", faces=100)
    (tmp_path / "a_0.png").write_text("mine")
    with pytest.raises(mw.InputError, match="new or empty"):
        convert(finished[1], tmp_path)
    for _ in range(2):
        convert(finished[1] / "mesh.glb", tmp_path / "a.obj")
    assert {p.name for p in tmp_path.iterdir()} == {"a_0.png", "a.obj", "a-2.mtl", "a-2_0.png"}
    assert (tmp_path / "a_0.png").read_text() == "mine"


def test_cameras_go_round_the_layouts(finished, tmp_path):
    assert convert(finished[1], tmp_path / "t.json") == ["t.json holds no sparse points."]
    convert(tmp_path / "t.json", tmp_path / "model")
    assert "no intrinsics" in convert(tmp_path / "model", tmp_path / "path.txt")[0]
    poses = read_trajectory(tmp_path / "path.txt")[0]
    back = read_cameras(tmp_path / "model").cameras
    for ours, theirs, pose in zip(finished[0].cameras, back, poses, strict=True):
        assert (ours.name, ours.intrinsics) == (theirs.name, theirs.intrinsics)
        np.testing.assert_allclose(pose, ours.world_from_cam, atol=1e-5)

    (tmp_path / "model" / "upright.txt").unlink()
    convert(tmp_path / "model", tmp_path / "u.json")
    assert not json.loads((tmp_path / "u.json").read_text())["upright"]


def test_fewer_faces_keep_the_texture_and_the_placement(finished, tmp_path):
    mesh, camera = finished[0].mesh, finished[0].cameras[2]
    save(mesh, tmp_path / "a.glb", TURN)
    convert(tmp_path / "a.glb", tmp_path / "b.glb", faces=len(mesh.faces) // 4)
    simpler = mw.load(tmp_path / "b.glb")
    assert len(simpler.faces) <= len(mesh.faces) // 4
    assert np.array_equal(placement_of(tmp_path / "b.glb"), TURN)
    coloured = simplify(replace(mesh, texture=None), len(simpler.faces))
    assert difference(simpler, mesh, camera) < 0.6 * difference(coloured, mesh, camera)


def test_each_turn_of_a_spiral_keeps_its_own_colour():
    turn, radius = np.meshgrid(np.linspace(0, 4 * np.pi, 160), np.linspace(0.02, 0.1, 12))
    spiral = sheet(np.dstack([radius * np.cos(turn), radius * np.sin(turn), turn / 300]))
    far = np.array([(5, 0, 0), (9, 0, 0), (5, 4, 0)], "f4")  # So that the spiral is in one tile.
    vertices = np.vstack([spiral.vertices + np.float32(0.3), far])
    faces = np.vstack([spiral.faces, len(spiral.vertices) + np.arange(3)]).astype("i4")
    uv = ((vertices[faces, 2:] - 0.3) * 22 + 0.04).clip(0.04).repeat(2, axis=2)
    page = np.arange(256, dtype="u1")[:, None, None].repeat(256, 1).repeat(3, 2)
    simpler = simplify(Mesh(vertices, faces, texture=Texture((page,), uv, faces[:, 0] * 0)), 300)
    page, heights = simpler.texture.pages[0], simpler.vertices[simpler.faces, 2].mean(axis=1)
    x, y = (simpler.texture.uv.mean(axis=1) * page.shape[1::-1]).astype(int).T
    wanted = 256 * ((heights - 0.3) * 22 + 0.04).clip(0.04)
    assert np.mean(np.abs(page[y, x, 0] - wanted) < 20) > 0.97


def test_every_kind_of_glb_passes_the_validator(finished, tmp_path, gltf_errors):
    result, out = finished
    mesh, texture = result.mesh, result.mesh.texture
    pages = (texture.pages[0], np.zeros((600, 700, 3), "u1"), np.zeros((1, 1, 3), "u1"))
    several = Texture(pages, 3 * texture.uv, np.arange(len(mesh.faces), dtype="i4") % 2)
    bare = replace(mesh, texture=None)
    shapes = [bare, replace(bare, colours=None), replace(mesh, texture=several), result.cloud]
    shapes += [replace(mesh, frame=UTM), simplify(mesh, 500), PointCloud(mesh.vertices[:1])]
    for index, shape in enumerate(shapes):
        save(shape, tmp_path / f"{index}.glb")
        save(shape, tmp_path / f"{index}-placed.glb", TURN)
    (tmp_path / "shown.glb").write_bytes(unlit_glb(bare))
    assert gltf_errors(out / "mesh.glb", *tmp_path.iterdir()) == []

    spoilt = (out / "mesh.glb").read_bytes().replace(b'"VEC2"', b'"VEC3"')
    (tmp_path / "spoilt.glb").write_bytes(spoilt)
    assert gltf_errors(tmp_path / "spoilt.glb")


def test_published_models_become_valid_glbs(data, tmp_path, gltf_errors):
    for source in (*data.glob("meshes/textured-obj/*.obj"), data / "meshes/CesiumMilkTruck.glb"):
        mesh = mw.load(source)
        convert(source, target := tmp_path / f"{source.stem}.glb", faces=len(mesh.faces) * 3 // 4)
        camera = Stance.of(mesh.vertices, (0, 1, 0)).camera((200, 200), 40)
        assert difference(mw.load(target), mesh, camera) < 2.5
    assert gltf_errors(*tmp_path.iterdir()) == []


def test_usdz_has_pages_a_placement_and_no_faults(finished, tmp_path):
    validation = pytest.importorskip("pxr.UsdValidation")
    from pxr import Usd

    mesh = finished[0].mesh
    pages = (mesh.texture.pages[0], 255 - mesh.texture.pages[0])
    face_pages = (mesh.vertices[mesh.faces[:, 0], 0] > 0).astype("i4")
    mesh = replace(mesh, texture=Texture(pages, mesh.texture.uv, face_pages))
    save(mesh, path := tmp_path / "a.usdz", TURN)
    assert difference(mw.load(path), mesh, finished[0].cameras[2]) < 0.1
    names = ("usdUtilsValidators:UsdzPackageValidator", "usdGeomValidators:SubsetFamilies")
    checks = validation.ValidationRegistry().GetOrLoadValidatorsByName(names)
    assert len(checks) == 2
    assert not validation.ValidationContext(checks).Validate(Usd.Stage.Open(str(path)))


def model_with(folder, library, image):
    folder.mkdir(exist_ok=True)
    (folder / "a.obj").write_text(f"mtllib {library}\n{TRIANGLE}")
    (folder / "a.mtl").write_text(f"newmtl a\nmap_Kd {image}\n")
    return folder / "a.obj"


@pytest.mark.parametrize(
    "image", ["my t.png", r"C:\Users\me\my t.png", r"maps\t.png", "-bm 1 t.png"]
)
def test_textures_are_found_as_exporters_name_them(tmp_path, image):
    (tmp_path / "maps").mkdir()
    for name in ("my t.png", "maps/t.png", "t.png"):
        Image.new("RGB", (2, 2), "red").save(tmp_path / name)
    assert mw.load(model_with(tmp_path, "a.mtl", image)).texture.pages[0][0, 0, 0] == 255


@pytest.mark.parametrize(
    ("library", "image", "named"),
    [("gone.mtl", "", "gone.mtl"), ("a.mtl", "gone.png", "gone.png"), ("a.mtl", "t.png", "t.png")],
)
def test_what_is_missing_is_named_and_the_geometry_loads(tmp_path, library, image, named):
    (tmp_path / "t.png").write_text("no image")
    with pytest.warns(MissingFileWarning, match=named):
        mesh = mw.load(model_with(tmp_path, library, image))
    assert len(mesh.faces) == 1 and mesh.texture is None


PLY = (
    "ply\nformat ascii 1.0\ncomment TextureFile {}\nelement vertex 3\nproperty float x\n"
    "property float y\nproperty float z\nelement face 1\nproperty list uchar int vertex_indices\n"
    "property list uchar float texcoord\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 6 0 0 1 0 0 1\n"
)


def test_a_textured_ply_is_read(tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "t.png")
    (tmp_path / "a.ply").write_text(PLY.format("t.png"))
    assert mw.load(tmp_path / "a.ply").texture.uv.tolist() == [[[0, 1], [1, 1], [0, 0]]]


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_no_file_outside_the_folder_reaches_an_output(tmp_path, way):
    Image.new("RGB", (2, 2), "red").save(private := tmp_path / "private.png")
    name = {"relative": "../private.png", "absolute": str(private), "link": "t.png"}[way]
    model = model_with(tmp_path / "model", "a.mtl", name)
    if way == "link":
        model.with_name("t.png").symlink_to(private)
    model.with_suffix(".ply").write_text(PLY.format(name))
    for source in (model, model.with_suffix(".ply")):
        with pytest.warns(MissingFileWarning, match="not in its folder"):
            convert(source, tmp_path / "out.glb")
        assert mw.load(tmp_path / "out.glb").texture is None


def test_a_usdz_draws_on_nothing_outside_itself(finished, tmp_path):
    pxr = pytest.importorskip("pxr.Sdf")
    finished[0].mesh.save(whole := tmp_path / "whole.usdz")
    with zipfile.ZipFile(whole) as package:
        package.extractall(tmp_path)
    (tmp_path / "a.usda").write_text(f"#usda 1.0\n(subLayers = [@{whole.as_posix()}@])\n")
    for name, member in (("bare.usdz", "model.usdc"), ("borrowing.usdz", "a.usda")):
        with pxr.ZipFileWriter.CreateNew(str(tmp_path / name)) as package:
            package.AddFile(str(tmp_path / member), member)
    with pytest.warns(MissingFileWarning, match="page0"):
        assert mw.load(tmp_path / "bare.usdz").texture is None
    with pytest.raises(mw.InputError, match="outside"):
        mw.load(tmp_path / "borrowing.usdz")
