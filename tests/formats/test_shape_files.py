import json
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from meshwright.align.similarity import affine
from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.formats.files import SHAPE_SUFFIXES, load, save
from meshwright.formats.glb import write_glb
from meshwright.geometry import Frame, Mesh, PointCloud, Texture

UTM = Frame((665180.0, 5648360.0, 240.0), "m", (0.0, 0.0, 1.0), "EPSG:32632")


def ball(**fields):
    sphere = trimesh.creation.icosphere(1)
    return Mesh(sphere.vertices.astype("f4"), sphere.faces.astype("i4"), **fields)


def corners(mesh):
    return mesh.frame.to_world(mesh.vertices)[mesh.faces]


def textured():
    """Two pages of plain quadrants, with each face inside one quadrant."""
    random, mesh = np.random.default_rng(0), ball()
    pages = [random.integers(0, 256, (2, 2, 3), "u1").repeat(32, 0).repeat(16, 1) for _ in "ab"]
    uv = random.integers(0, 2, (80, 1, 2)) / 2 + random.uniform(0.2, 0.3, (80, 3, 2))
    face_pages = np.repeat([0, 1], 40).astype("i4")
    return replace(mesh, texture=Texture(tuple(pages), uv.astype("f4"), face_pages))


def face_colours(texture):
    places = zip(texture.face_pages, texture.uv.mean(axis=1), strict=True)
    return np.array([texture.pages[p][int(v * 64), int(u * 32)] for p, (u, v) in places], int)


def gltf(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    mode = path.stat().st_mode
    with pytest.raises(ZeroDivisionError), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise ZeroDivisionError
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]
    with atomic_path(path) as temporary:
        temporary.write_text("new")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["new"]
    assert path.stat().st_mode == mode


@pytest.mark.parametrize("suffix", [".ply", ".glb", ".obj", ".stl", ".off"])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
def test_meshes_read_back_here_and_in_trimesh(tmp_path, suffix, scale):
    mesh = replace(ball(), vertices=ball().vertices * np.float32(scale))
    mesh.save(path := tmp_path / f"a ball{suffix.upper()}")
    np.testing.assert_allclose(corners(load(path)), corners(mesh), atol=1e-7 * scale)
    assert len(load(path).vertices) == 42
    theirs = trimesh.load_mesh(path, process=False).triangles
    np.testing.assert_allclose(theirs, corners(mesh), atol=1e-7 * scale)


@pytest.mark.parametrize("suffix", [".ply", ".glb", ".obj", ".off"])
def test_map_coordinates_keep_their_precision(tmp_path, suffix):
    save(mesh := ball(frame=UTM), path := tmp_path / f"a{suffix}")
    np.testing.assert_allclose(corners(load(path)), corners(mesh), atol=1e-6, rtol=0)
    if suffix in (".ply", ".glb"):
        assert replace(load(path).frame, origin=UTM.origin) == UTM


@pytest.mark.parametrize("suffix", [".ply", ".glb", ".obj"])
def test_vertex_colours_read_back(tmp_path, suffix):
    mesh = ball(colours=np.arange(0, 252, 2, dtype="u1").reshape(42, 3))
    save(mesh, path := tmp_path / f"a{suffix}")
    back = load(path)
    assert np.array_equal(back.colours[back.faces], mesh.colours[mesh.faces])


def test_glb_colours_are_linear(tmp_path):
    save(ball(colours=np.full((42, 3), 188, "u1")), path := tmp_path / "a.glb")
    assert np.all(trimesh.load_mesh(path).visual.vertex_colors[:, :3] == 128)


@pytest.mark.parametrize("suffix", [".glb", ".obj"])
def test_texture_pages_read_back(tmp_path, suffix):
    save(mesh := textured(), path := tmp_path / f"a b{suffix}")
    back = load(path)
    order = [np.lexsort(corners(m).mean(axis=1).round(4).T) for m in (mesh, back)]
    gaps = face_colours(mesh.texture)[order[0]] - face_colours(back.texture)[order[1]]
    assert np.abs(gaps).max() <= 2
    assert len(back.vertices) == 42


def test_glb_splits_vertices_only_at_seams(tmp_path):
    mesh = ball()
    uv = (mesh.vertices[mesh.faces, :2] + 1) / 2
    uv[0] = 0
    texture = Texture((np.zeros((4, 4, 3), "u1"),), uv, np.zeros(80, "i4"))
    save(replace(mesh, texture=texture), path := tmp_path / "a.glb")
    found = gltf(path)
    assert found["accessors"][0]["count"] == 42 + 3
    assert "KHR_materials_unlit" in found["materials"][0]["extensions"]


def test_glb_transform_is_applied_and_undone(tmp_path):
    turn = Rotation.from_euler("x", -90, degrees=True).as_matrix()
    glb_from_world = affine(turn, -turn @ UTM.origin)
    write_glb(mesh := ball(frame=UTM), path := tmp_path / "a.glb", glb_from_world)
    assert gltf(path)["extras"]["glb_from_world"] == glb_from_world.tolist()
    stored = trimesh.load_mesh(path, process=False).vertices
    np.testing.assert_allclose(stored, mesh.vertices @ turn.T, atol=1e-6)
    np.testing.assert_allclose(corners(load(path)), corners(mesh), atol=1e-6, rtol=0)


def test_nodes_are_placed_and_a_mirrored_one_stays_outward(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), transform=affine(np.diag([-2.0, 1, 1]), [5, 0, 0]))
    scene.add_geometry(trimesh.creation.box())
    scene.export(path := tmp_path / "a.glb")
    mesh = load(path)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(3)
    assert mesh.vertices[:, 0].max() == 6


@given(count=st.integers(0, 30), far=st.booleans(), seed=st.integers(0, 99))
def test_clouds_keep_everything_in_ply(tmp_path_factory, count, far, seed):
    random = np.random.default_rng(seed)
    points, normals = random.normal(size=(2, count, 3)).astype("f4")
    attributes = {"confidence": random.random(count, "f4"), "viewpoint": np.arange(count) % 2}
    colours, views = random.integers(0, 256, (count, 3), "u1"), np.eye(3, dtype="f4")[:2]
    cloud = PointCloud(points, normals, colours, attributes, views, UTM if far else Frame())
    save(cloud, path := tmp_path_factory.mktemp("ply") / "a.ply")
    back = load(path)
    world = back.frame.to_world(back.points)
    np.testing.assert_allclose(world, cloud.frame.to_world(points), atol=1e-6 * far, rtol=0)
    assert np.array_equal(back.normals, normals) and np.array_equal(back.colours, colours)
    assert all(np.array_equal(back.attributes[k], v) for k, v in attributes.items())
    if count:
        np.testing.assert_allclose(
            back.frame.to_world(back.viewpoints), cloud.frame.to_world(views)
        )


def ply(encoding, polygons, newline="\n"):
    header = [
        *("ply", f"format {encoding} 1.0", "comment caf\xe9", "element vertex 6"),
        *(f"property float {axis}" for axis in "xyz"),
        *(f"element face {len(polygons)}", "property list uchar int vertex_indices"),
        *("property short label", "end_header", ""),
    ]
    rows = [("3f", i, i * i, 0.5) for i in range(6)]
    rows += [(f"B{len(p)}ih", len(p), *p, 7) for p in polygons]
    if encoding == "ascii":
        body = newline.join(" ".join(map(str, row[1:])) for row in rows).encode()
    else:
        order = ">" if "big" in encoding else "<"
        body = b"".join(struct.pack(order + row[0], *row[1:]) for row in rows)
    return newline.join(header).encode("latin-1") + body


ENCODINGS = st.sampled_from(["ascii", "binary_little_endian", "binary_big_endian"])
POLYGONS = st.lists(st.lists(st.integers(0, 5), min_size=3, max_size=6), min_size=1, max_size=5)


@given(encoding=ENCODINGS, polygons=POLYGONS, newline=st.sampled_from(["\n", "\r\n"]))
def test_ply_polygons_become_fans(tmp_path_factory, encoding, polygons, newline):
    (path := tmp_path_factory.mktemp("ply") / "a.ply").write_bytes(ply(encoding, polygons, newline))
    mesh = load(path)
    assert mesh.faces.tolist() == [
        [p[0], *p[i : i + 2]] for p in polygons for i in range(1, len(p) - 1)
    ]
    assert mesh.vertices[3].tolist() == [3, 9, 0.5]


@given(encoding=ENCODINGS, polygons=POLYGONS, cut=st.integers(2, 200))
def test_a_truncated_ply_is_refused(tmp_path_factory, encoding, polygons, cut):
    (path := tmp_path_factory.mktemp("ply") / "a.ply").write_bytes(ply(encoding, polygons)[:-cut])
    with pytest.raises(InputError, match=r"a\.ply"):
        load(path)


GOOD = ply("ascii", [[0, 1, 2]])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ply", GOOD.replace(b"3 9", b"nan 9"), "NaN"),
        ("a.ply", GOOD.replace(b"0.5", b"0,5"), "0,5"),
        ("a.ply", ply("ascii", [[0, 1, 6]]), "beyond"),
        ("a.ply", ply("binary_big_endian", []).replace(b"x 6", b"x 99999999999999"), "shorter"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv nan 1 0\nf 1 2 3\n", "NaN"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4\n", "OBJ"),
        *((f"a{suffix}", b"", "empty") for suffix in SHAPE_SUFFIXES),
        ("a.fbx", b"", r"\.ply \.glb"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load(tmp_path / name)


OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
OFF = "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
STL = (
    "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\n"
    "endloop\nendfacet\nendsolid a\n"
)


@pytest.mark.parametrize(("name", "text"), [("a.obj", OBJ), ("a.off", OFF), ("a.stl", STL)])
@pytest.mark.parametrize(
    ("old", "new"), [("\n", "\r\n"), ("\n", "\r"), (" ", "\t"), ("\n", " \n  "), (" ", "  ")]
)
def test_text_formats_take_a_byte_order_mark_and_any_spacing(tmp_path, name, text, old, new):
    (tmp_path / name).write_bytes(text.replace(old, new).encode("utf-8-sig"))
    assert corners(load(tmp_path / name)).tolist() == [[[0, 0, 0], [1, 0, 0], [0, 1, 0]]]


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    cloud = PointCloud(np.ones((2, 3), "f4"))
    for shape, name in [
        (cloud, "a.stl"),
        (ball(frame=UTM), "a.stl"),
        (ball().select(np.arange(0)), "a.glb"),
    ]:
        with pytest.raises(InputError, match=name):
            save(shape, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_writing_does_not_import_trimesh():
    code = "import sys, meshwright.formats.files; sys.exit('trimesh' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("ignore:.*is not in its folder")
def test_published_files_agree_with_trimesh(data):
    files = [*(data / "formats/geometry").glob("*/*"), *(data / "meshes").rglob("*.[go][lb][bj]")]
    for path in (path for path in files if path.suffix.lower() in SHAPE_SUFFIXES):
        ours, theirs = load(path), trimesh.load_scene(path, process=False).dump()
        if isinstance(ours, Mesh):
            assert len(ours.faces) == sum(len(part.faces) for part in theirs), path
            assert ours.face_areas().sum() == pytest.approx(sum(p.area for p in theirs), 1e-4), path
        else:
            np.testing.assert_allclose(
                ours.frame.to_world(ours.points), theirs[0].vertices, 0, 1e-4
            )
