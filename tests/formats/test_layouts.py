"""Each layout is written here as its makers describe it, from cameras whose pixels are known."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pycolmap
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy.spatial.transform import Rotation

from meshwright.errors import InputError
from meshwright.formats.colmap import UPRIGHT_MARK, write_colmap
from meshwright.formats.layouts import open_capture, read_cameras, write_transforms
from meshwright.geometry import Camera, Intrinsics, SparseModel

LENS = Intrinsics(72, 48, 42, 42, 36, 24)
POINTS = np.random.default_rng(0).uniform(-1, 1, (20, 3))
CAMERAS = tuple(
    Camera.looking_at(f"images/{i:08}.png", LENS, np.array(place), (0.1, 0.2, 0), (0.2, 0.1, 1))
    for i, place in enumerate([(4, 1, 2), (-1, 5, 1), (2, -4, 3)])
)
K = np.array([[42, 0, 35.5], [0, 42, 23.5], [0, 0, 1]])
MODELS = [
    name
    for name in pycolmap.CameraModelId.__members__
    if name not in ("INVALID", "EQUIRECTANGULAR")
]


def text(*rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def square(pose):
    return np.vstack([pose, [0, 0, 0, 1]])


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def colmap(root, folder="sparse/0"):
    put(root / folder / "cameras.txt", "1 SIMPLE_PINHOLE 144 96 84 72 48")
    lines = []
    for i, camera in enumerate(CAMERAS):
        x, y, z, w = Rotation.from_matrix(camera.rotation).as_quat()
        lines += [[i, w, x, y, z, *camera.cam_from_world[:, 3], 1, f"{i:08}.png"], []]
    put(root / folder / "images.txt", text(*lines))


def nerf(root):
    matrices = (square(c.world_from_cam) @ np.diag([1, -1, -1, 1]) for c in CAMERAS)
    frames = [
        {"file_path": f"./images/{i:08}", "transform_matrix": matrix.tolist()}
        for i, matrix in enumerate(matrices)
    ]
    document = {"camera_angle_x": 2 * np.arctan(36 / 42), "frames": frames}
    put(root / "transforms_train.json", json.dumps(document))


def llff(root):
    columns = [
        (c.rotation[1], c.rotation[0], -c.rotation[2], c.centre, (48, 72, 42)) for c in CAMERAS
    ]
    np.save(root / "poses_bounds.npy", [[*np.transpose(c).ravel(), 1, 9] for c in columns])


def idr(root):
    arrays = {f"world_mat_{i}": square(-3 * K @ c.cam_from_world) for i, c in enumerate(CAMERAS)}
    np.savez(root / "cameras.npz", **arrays, world_mat_inv_0=np.eye(4), scale_mat_0=2 * np.eye(4))


def mvsnet(root, matrix=K):
    for i, camera in enumerate(CAMERAS):
        rows = ["extrinsic"], *square(camera.cam_from_world), [], ["intrinsic"], *matrix, [], [1, 2]
        put(root / "cams" / f"{i:08}_cam.txt", text(*rows))


def middlebury(root):
    rows = (
        [f"{i:08}.jpg", *K.ravel(), *c.rotation.ravel(), *c.cam_from_world[:, 3]]
        for i, c in enumerate(CAMERAS)
    )
    put(root / "ring_par.txt", text([3], *rows))


def strecha(root):
    twice = [[84, 0, 71.5], [0, 84, 47.5], [0, 0, 1]]
    for i, camera in enumerate(CAMERAS):
        rows = *twice, [0, 0, 0], *camera.rotation.T, camera.centre, [144, 96]
        put(root / "gt_dense_cameras" / f"{i:08}.png.camera", text(*rows))


def tanks(root):
    entries = (text([i, i, 0], *square(c.world_from_cam)) for i, c in enumerate(CAMERAS))
    put(root / "Barn_COLMAP_SfM.log", "".join(entries))


WRITERS = {
    "COLMAP": colmap,
    "NeRF": nerf,
    "LLFF": llff,
    "IDR": idr,
    "MVSNet": mvsnet,
    "Middlebury": middlebury,
    "Strecha": strecha,
    "ETH3D": lambda root: colmap(root, "dslr_calibration_undistorted"),
    "Tanks and Temples": tanks,
}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "images").mkdir()
    for camera in CAMERAS:
        Image.new("RGB", (72, 48)).save(tmp_path / camera.name)
    return tmp_path


def assert_same_pixels(cameras, truth=CAMERAS):
    assert [camera.name for camera in cameras] == [camera.name for camera in truth]
    for ours, true in zip(cameras, truth, strict=True):
        for found, expected in zip(ours.project(POINTS), true.project(POINTS), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_projects_to_the_right_pixels(root, layout):
    WRITERS[layout](root)
    capture = open_capture(root)
    assert (capture.layout, capture.rough_focal) == (layout, layout == "Tanks and Temples")
    assert [photo.name for photo in capture.photos] == [camera.name for camera in CAMERAS]
    assert_same_pixels(capture.model.cameras)
    assert open_capture(root, use_cameras=False).model is None


@pytest.mark.parametrize("layout", WRITERS)
def test_cameras_without_their_photos(root, layout):
    shutil.rmtree(root / "images")
    WRITERS[layout](root)
    file = min(path for path in root.rglob("*") if path.is_file())
    for path in (root, file):
        centres = [camera.centre for camera in read_cameras(path).cameras]
        np.testing.assert_allclose(centres, [camera.centre for camera in CAMERAS], atol=1e-9)
    with pytest.raises(InputError, match="names no existing image"):
        open_capture(root)


@pytest.mark.parametrize("layout", WRITERS)
def test_damaged_camera_files_are_named_and_never_crash(root, layout):
    WRITERS[layout](root)
    file = max(path for path in root.rglob("*") if path.is_file() and path.suffix != ".png")
    data, random = file.read_bytes(), np.random.default_rng(0)
    junk = [b"nan ", b"1e999", b"\xff", b",", b"\n", b"-", b"0" * 9, b"[", b" x "]
    refused = 0
    for trial, at in enumerate(random.integers(20, len(data), 60)):
        file.write_bytes(data[:at] + (junk[trial % 9] + data[at + 1 :] if trial % 4 else b""))
        try:
            model = open_capture(root).model
            assert all(np.isfinite(camera.projection()).all() for camera in model.cameras)
        except InputError as error:
            assert str(root) in str(error)
            refused += 1
    assert refused > 15


def test_the_first_complete_layout_wins_and_the_skipped_are_named(root):
    for write in (colmap, llff, middlebury, tanks):
        write(root)
    assert open_capture(root).layout == "COLMAP"
    (root / "sparse/0/images.txt").unlink()
    np.save(root / "poses_bounds.npy", np.load(root / "poses_bounds.npy")[:2])
    capture = open_capture(root)
    assert capture.layout == "Middlebury"
    assert "COLMAP" in capture.notes[0] and "has 2 cameras" in capture.notes[1]


def test_only_named_photos_are_read_and_the_unusable_are_left_out(root):
    nerf(root)
    (root / CAMERAS[0].name).rename(root / "images/other.png")
    (root / CAMERAS[1].name).write_bytes(b"")
    capture = open_capture(root)
    assert_same_pixels(capture.model.cameras, CAMERAS[2:])
    assert [photo.name for photo in capture.photos] == [CAMERAS[2].name]
    assert sorted(capture.left_out) == ["images/00000000", CAMERAS[1].name]


def test_a_photo_of_another_shape_is_left_out_with_its_tracks(root):
    write_colmap(with_points(CAMERAS), root / "sparse/0")
    Image.new("RGB", (50, 50)).save(root / CAMERAS[0].name)
    Image.new("RGB", (37, 24)).save(root / CAMERAS[1].name)
    capture = open_capture(root)
    assert capture.left_out == {CAMERAS[0].name: "is 50x50, but its camera is for 72x48"}
    errors = capture.model.reprojection_errors()
    assert len(errors) == 40 and errors.max() < 1e-6


def test_plain_photos_ignore_logs_and_our_own_cameras(root):
    put(root / "run.log", "1 2 3\nstarted")
    put(root / "images.txt", "a list")
    put(root / "work/meshwright.json", "{}")
    colmap(root)
    capture = open_capture(root)
    assert (capture.layout, capture.model, len(capture.photos)) == ("photos", None, 3)


def test_broken_cameras_can_be_ignored(root):
    put(root / "transforms.json", "{")
    with pytest.raises(InputError, match=r"transforms\.json: is not JSON"):
        open_capture(root)
    assert len(open_capture(root, use_cameras=False).photos) == 3


@pytest.mark.parametrize("name", ["a.log", "a_par.txt", "a.camera", "a_cam.txt", "a.json", "a.npz"])
def test_empty_camera_files_are_refused(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=name):
        read_cameras(tmp_path / name)


def test_nerfstudio_masks_and_intrinsics_per_frame(root):
    write_transforms(SparseModel(CAMERAS), root / "out.json", photos=root / "copy")
    document = json.loads((root / "out.json").read_text().replace("copy/", ""))
    document["frames"][1] |= {"fl_x": 50, "k1": 0.1, "k3": 0.01, "mask_path": "m.png"}
    document["frames"][2]["file_path"] = "x" * 999
    put(root / "transforms.json", json.dumps(document))
    Image.new("L", (72, 48), 255).save(root / "m.png")
    capture = open_capture(root)
    assert [bool(photo.read_mask) for photo in capture.photos] == [False, True]
    bent = replace(LENS, fx=50, model="FULL_OPENCV", distortion=(0.1, 0, 0, 0, 0.01, 0, 0, 0))
    assert [camera.intrinsics for camera in capture.model.cameras] == [LENS, bent]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no photos"):
        open_capture(tmp_path)


def test_pickles_and_huge_arrays_are_refused(root):
    np.save(root / "poses_bounds.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match="holds object"):
        open_capture(root)
    with (root / "poses_bounds.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 17)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="of shape"):
        open_capture(root)


def test_quarter_size_cameras_are_scaled_to_their_photos(root):
    mvsnet(root, [[10.5, 0, 8.5], [0, 10.5, 5.5], [0, 0, 1]])
    capture = open_capture(root)
    assert_same_pixels(capture.model.cameras)
    assert "Scaled 3 cameras" in capture.notes[0]


@pytest.mark.parametrize("name", ["masks/00000001.png.png", "masks/00000001.jpg", "mask/001.png"])
@pytest.mark.parametrize("write", [idr, lambda root: None])
def test_masks_find_their_photos(root, name, write):
    write(root)
    (root / name).parent.mkdir()
    Image.new("RGB", (72, 48), "white").save(root / name)
    assert [bool(photo.read_mask) for photo in open_capture(root).photos] == [False, True, False]
    (root / "elsewhere").mkdir()
    with pytest.raises(InputError, match="no mask named like a photo"):
        open_capture(root, masks=root / "elsewhere")


def lens_of(model, seed, size=(72, 48)):
    blank = pycolmap.Camera.create_from_model_name(0, model, 42, *size)
    blank.params = blank.params + np.random.default_rng(seed).uniform(0, 0.05, len(blank.params))
    return replace(Intrinsics.from_colmap(blank), cx=33, cy=26)


def with_points(cameras):
    pixels = np.vstack([camera.project(POINTS)[0] for camera in cameras])
    tracks = np.tile(np.arange(20), len(cameras)), np.repeat(np.arange(len(cameras)), 20), pixels
    return SparseModel(tuple(cameras), POINTS, np.zeros((20, 3), np.uint8), *tracks)


@pytest.mark.parametrize("model", MODELS)
def test_what_we_write_reads_back(root, model):
    cameras = [camera.with_intrinsics(lens_of(model, i)) for i, camera in enumerate(CAMERAS)]
    cameras[2] = CAMERAS[2]
    write_transforms(SparseModel(tuple(cameras)), root / "transforms.json")
    assert_same_pixels(open_capture(root).model.cameras, cameras)
    write_colmap(with_points(cameras), root / "sparse/0")
    capture = open_capture(root)
    assert capture.layout == "COLMAP" and capture.model.reprojection_errors().max() < 1e-6
    assert_same_pixels(capture.model.cameras, cameras)


@given(st.sampled_from(MODELS), st.integers(0, 10**6), st.floats(0, 1e6))
def test_any_pose_survives_writing(tmp_path_factory, model, seed, distance):
    folder, random = tmp_path_factory.mktemp("cameras"), np.random.default_rng(seed)
    pose = np.column_stack([Rotation.random(rng=random).as_matrix(), distance * random.random(3)])
    cameras = (Camera("a b/é.jpg", lens_of(model, seed), pose),)
    write_colmap(SparseModel(cameras), folder / "model")
    write_transforms(SparseModel(cameras), folder / "cameras.json")
    pixels = random.uniform(15, 40, (5, 2))
    points = cameras[0].unproject(pixels, np.full(5, 3.0))
    for name in ("model", "cameras.json"):
        (camera,) = read_cameras(folder / name).cameras
        assert camera.name == "a b/é.jpg"
        np.testing.assert_allclose(camera.project(points)[0], pixels, atol=1e-4)


@pytest.mark.parametrize("model", ["OPENCV", "THIN_PRISM_FISHEYE", "RAD_TAN_THIN_PRISM_FISHEYE"])
@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_exif_turns_colmaps_cameras_but_not_our_own(tmp_path, model, orientation):
    camera = replace(CAMERAS[0], name="a.png", intrinsics=lens_of(model, 0))
    theirs, stored = with_points([camera]), Image.new("L", (72, 48))
    stored.putpixel(tuple(theirs.track_pixels[0].astype(int).tolist()), 255)
    stored.getexif()[274] = orientation
    stored.save(tmp_path / "a.png", exif=stored.getexif())
    write_colmap(theirs, tmp_path / "sparse/0")
    (tmp_path / "sparse/0" / UPRIGHT_MARK).unlink()
    ours = open_capture(tmp_path).model
    assert ours.reprojection_errors().max() < 1e-6
    dot = tuple(ours.cameras[0].project(POINTS[:1])[0][0].astype(int).tolist())
    assert ImageOps.exif_transpose(stored).getpixel(dot) == 255
    write_transforms(ours, tmp_path / "transforms.json")
    write_colmap(ours, tmp_path / "sparse/0")
    for skip in ([], [tmp_path / "sparse"]):
        assert_same_pixels(open_capture(tmp_path, skip).model.cameras, ours.cameras)


@pytest.mark.parametrize(
    ("name", "layout", "photos", "masks"),
    [
        ("dtu-scan65", "IDR", 49, 49),
        ("fox", "NeRF", 50, 0),
        ("nerf-lego", "NeRF", 100, 100),
        ("temple-ring", "Middlebury", 47, 0),
        ("turntable-head", "LLFF", 66, 66),
        ("fountain-P11", "Strecha", 11, 0),
    ],
)
def test_published_data_sets(data, name, layout, photos, masks):
    capture = open_capture(data / "photos" / name)
    assert (capture.layout, len(capture.photos)) == (layout, photos)
    assert sum(bool(photo.read_mask) for photo in capture.photos) == masks
