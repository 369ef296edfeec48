"""From files to training data."""

import json
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from meshwright.errors import InputError
from meshwright.formats.binvox import read_binvox
from meshwright.geometry import Mesh, PointCloud
from meshwright.metrics import distances_to
from meshwright.neural.data import grids, open_corpus, samples, split, splits, views
from meshwright.neural.data.placement import cell_centres
from meshwright.neural.data.turns import TURNS
from meshwright.neural.shapes import neighbours
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.projection import pooled, projected
from meshwright.neural.shapes.voxels import sample_grids
from meshwright.scenes.solids import block, joined, panel

BOX = block((0, 0, 0), (1, 2, 4), 9)
CROOK = joined([block((0, 0, 0), (3, 1, 1), 9), block((0, 1, 0), (1, 2, 2), 9)])
"""It has no symmetry."""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            content.save(folder / name)
    return folder


def sides(corpus, row=0):
    return np.ptp(corpus.mesh(row).vertices, axis=0).tolist()


def binvox(full):
    runs = np.column_stack([full.transpose(0, 2, 1).ravel(), np.ones(full.size)]).astype(np.uint8)
    return b"#binvox 1\ndim 4 4 4\ntranslate 1 2 3\nscale 8\ndata\n" + runs.tobytes()


def test_broken_meshes_are_named_and_skipped_and_the_folder_is_untouched(tmp_path, caplog):
    line = Mesh(np.outer(np.arange(3), np.ones(3)).astype("f4"), np.array([[0, 1, 2]], "i4"))
    broken = {"cut.ply": "ply\nformat", "empty.obj": "", "line.stl": line}
    broken["cloud.ply"] = PointCloud(BOX.vertices)
    write(tmp_path, {"a/good.obj": BOX, ".hidden/b.ply": BOX, "notes.txt": "hello", **broken})
    before = sorted(tmp_path.rglob("*"))
    for _ in range(2):  # The second time, from the cache.
        caplog.clear()
        corpus = open_corpus(tmp_path)
        assert corpus.names == ["a/good.obj"]
        assert all(f"Skipped {name}: " in caplog.text for name in broken)
    assert sides(corpus) == [0.25, 0.5, 1]
    assert sorted(tmp_path.rglob("*")) == before
    (tmp_path / "a/good.obj").unlink()
    with pytest.raises(InputError, match="has no usable mesh"):
        open_corpus(tmp_path)


def test_archives_give_what_their_folder_does_and_stay_in_the_cache(boxes, corpus, tmp_path):
    for kind in ("gztar", "zip"):
        assert open_corpus(shutil.make_archive(tmp_path / "boxes", kind, boxes)).key == corpus.key
    with zipfile.ZipFile(tmp_path / "up.zip", "w") as archive:
        archive.writestr("../out.ply", (boxes / "flat.ply").read_bytes())
    assert open_corpus(tmp_path / "up.zip").names == ["__/out.ply"]
    with tarfile.open(tmp_path / "cut.tar", "w") as archive:
        archive.add(boxes / "flat.ply", "flat.ply")
    write(tmp_path, {"cut.tar": (tmp_path / "cut.tar").read_bytes()[:1700]})
    with pytest.raises(InputError, match=r"cut\.tar: cannot be read as an archive"):
        open_corpus(tmp_path / "cut.tar")


def test_binvox_is_read_as_trimesh_reads_it(tmp_path):
    full = np.zeros((4, 4, 4), bool)
    full[:1, :2, 1:] = True
    mesh = read_binvox(write(tmp_path, {"a.binvox": binvox(full)}) / "a.binvox")
    assert np.array_equal(trimesh.load(tmp_path / "a.binvox").matrix, full)
    assert [mesh.vertices.min(0).tolist(), mesh.vertices.max(0).tolist()] == [[1, 2, 5], [3, 6, 11]]
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(48)


def test_shapenet_pairs_each_model_with_its_renderings(tmp_path):
    picture = np.zeros((137, 137, 4), np.uint8)
    picture[30:50, 20:100] = 200, 200, 200, 255
    grid, files = binvox(np.ones((4, 4, 4), bool)), {}
    for model in "abc":
        folder = f"ShapeNetRendering/03001627/{model}/rendering"
        files[f"{folder}/rendering_metadata.txt"] = "30 25 0 0.8 25\r\n"
        files[f"{folder}/00.png"] = Image.fromarray(picture)
        files[f"ShapeNetVox32/03001627/{model}/model.binvox"] = grid
    files["ShapeNetCore.v1/03001627/a/model.obj"] = BOX
    files["ShapeNetCore.v2/03001627/b/models/model_normalized.obj"] = BOX
    files["ShapeNetCore.v2/03001627/b/models/model_normalized.solid.binvox"] = grid
    corpus = open_corpus(write(tmp_path, files))
    assert [name.split("/")[-1] for name in corpus.names] == [
        "model.obj",
        "model_normalized.obj",
        "model.binvox",
    ]
    found = corpus.arrays(views.views)
    assert found["angles"][:, 0].tolist() == [[60, 25], [150, 25], [60, 25]]
    assert (found["pictures"][:, :, 1] > 0).any(axis=-1).sum(axis=-1).max() == 15


def test_modelnet_stands_on_z_and_keeps_its_own_test_shapes(tmp_path):
    glued = trimesh.Trimesh(BOX.vertices, BOX.faces).export(file_type="off").replace("OFF\n", "OFF")
    corpus = open_corpus(
        write(tmp_path, {"bed/test/bed_1.off": glued, "bed/train/bed_2.off": CROOK})
    )
    assert (corpus.up, sides(corpus)) == ("z", [0.25, 1, 0.5])
    assert split(corpus).test.tolist() == [0]


ABC = "00000050_80d90bfdd2e74e709956122a"
RANGE_IMAGE = "ply\nformat ascii 1.0\nelement vertex 0\nelement range_grid 0\nend_header\n"


@pytest.mark.parametrize(
    "files",
    [
        {
            "172/objs/new-0.obj": block((0, 0, 0), (1, 2, 1), 9),
            "172/objs/new-1.obj": block((0, 0, 3), (1, 2, 4), 9),
            "172/point_sample/ply-10000.ply": PointCloud(BOX.vertices),
            "172/result.json": "[]",
        },
        {f"obj/00000050/{ABC}_trimesh_000.obj": BOX, f"stl/00000050/{ABC}_stl2_000.stl": CROOK},
        {"0a0f/raw_model.obj": BOX, "0a0f/normalized_model.obj": BOX, "model_info.json": "[]"},
        {
            "bunny/reconstruction/bun_zipper.ply": BOX,
            "bunny/reconstruction/bun_zipper_res2.ply": CROOK,
            "bunny/data/bun.conf": "camera",
            "bunny/data/bun000.ply": RANGE_IMAGE,
        },
    ],
    ids=["PartNet", "ABC", "3D-FUTURE", "Stanford"],
)
def test_parts_and_copies_make_one_shape(files, tmp_path):
    corpus = open_corpus(write(tmp_path, files))
    assert (len(corpus), corpus.skipped, sorted(sides(corpus))) == (1, [], [0.25, 0.5, 1])


def test_the_rooms_of_3d_front_are_furnished(tmp_path):
    still = {"pos": [0, 0, 0], "rot": [0, 0, 0, 1], "scale": [1, 1, 1]}
    turned = {"pos": [0, 0, 1], "rot": [0, 0.5**0.5, 0, 0.5**0.5], "scale": [1, 1, 2]}
    children = [{"ref": "floor", **still}, {"ref": "7/model", **turned}, {"ref": "gone", **still}]
    house = {
        "mesh": [{"uid": "floor", "xyz": [0, 0, 0, 0, 0, 4, 4, 0, 0], "faces": [0, 1, 2]}],
        "furniture": [{"uid": "7/model", "jid": "0a0f"}, {"uid": "gone", "jid": "none"}],
        "scene": {"room": [{"instanceid": "Bedroom-1", "children": children}]},
    }
    name = "3D-FRONT/00004f89-9aa5-43c2-ae3c-129586be8aaa.json"
    files = {name: json.dumps(house), "3D-FUTURE-model/0a0f/raw_model.obj": BOX}
    corpus = open_corpus(write(tmp_path, files))
    assert corpus.names == [f"{name}#Bedroom-1"]
    assert sides(corpus) == pytest.approx([1, 0.25, 0.5])


def test_near_duplicates_stay_on_one_side(tmp_path):
    files = {}
    for i, (x, y) in enumerate(np.ndindex(3, 3)):
        size = 0.2 + 0.25 * x, 0.2 + 0.3 * y, 1
        files[f"{i}.ply"] = block((0, 0, 0), size, 9)
        files[f"{i}_again.ply"] = TURNS[5].mesh(block((3, 3, 3), 3 + 2.02 * np.array(size), 0.7))
    corpus = open_corpus(write(tmp_path, files))
    assert len(set(splits.families(corpus))) == 9
    found = split(corpus, 0.34)
    assert (len(found.train), len(found.test)) == (12, 6)
    assert not set(found.train // 2) & set(found.test // 2)


def test_voxels_fill_an_open_box_and_keep_a_sheet():
    closed = block((-0.3,) * 3, (0.3,) * 3, 9)
    centres = cell_centres(np.moveaxis(np.indices((32,) * 3), 0, -1), 32)
    inside = np.abs(centres).max(axis=-1) < 0.3
    assert np.array_equal(grids.occupancy(closed), inside)
    assert (grids.occupancy(closed.select(np.arange(2, 12))) != inside).sum() < 0.1 * inside.sum()
    assert (
        grids.occupancy(panel((-0.3, 0.01, -0.3), (0.6, 0, 0), (0, 0, 0.6), 9))[
            8:24, 16, 8:24
        ].mean()
        > 0.98
    )


@pytest.mark.parametrize("task", ["single-view", "completion"])
def test_all_of_a_batch_is_in_one_frame_under_every_turn(task, tmp_path):
    corpus, rows = open_corpus(write(tmp_path, {"crook.ply": CROOK})), np.zeros(1, int)
    for turn in TURNS:
        rng, cpu = np.random.default_rng(turn.quarters), torch.device("cpu")
        batch = Batch(corpus, rows, rows, Options(task, noise=0.0), rng, cpu, turn=turn)
        (points, _), (places, distances) = batch.surface(samples.POOL), batch.queries(1000)
        clear = (distances.abs() > 0.05) & (places.abs() < 0.5).all(-1)
        assert ((sample_grids(batch.distance_fields(), places) < 0) == (distances < 0))[clear].all()
        if task == "completion":
            assert distances_to(batch.given.cloud[0].numpy(), points[0].numpy()).max() < 0.04
            assert np.ptp(batch.given.cloud[0].numpy(), axis=0).max() == pytest.approx(0.9)
        else:
            assert distances_to(points[0].numpy(), turn.mesh(corpus.mesh(0))).max() < 1e-3
            given = batch.pictures(3)
            assert abs(given.angles[0, 0, 0]) <= 46
            covered = pooled(given.pictures[0, :, 1:], projected(points, points, given.angles))
            assert (covered > 0.1).float().mean() > 0.98


def test_a_photo_is_cropped_alike_on_any_plain_background(tmp_path):
    cut_out, plain = (
        np.zeros((50, 70, 4), np.uint8),
        np.full((300, 200, 3), (90, 200, 90), np.uint8),
    )
    cut_out[10:40, 5:20], plain[200:260, 100:130] = (60, 60, 60, 255), 60
    plain[20, 20] = 0
    busy = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
    write(tmp_path, {f"{i}.png": Image.fromarray(p) for i, p in enumerate([cut_out, plain, busy])})
    assert np.array_equal(*(views.read_picture(tmp_path / f"{i}.png") for i in range(2)))
    with pytest.raises(InputError, match="plain or transparent background"):
        views.read_picture(tmp_path / "2.png")


def test_the_searches_agree_with_plain_arrays():
    a, b = torch.rand(2, 70, 3, generator=torch.manual_seed(0)) - 0.5, torch.rand(2, 45, 3) - 0.5
    gaps = (a[:, :, None] - b[:, None]).norm(dim=-1)
    assert torch.equal(neighbours.nearest(a, b), gaps.argmin(-1))
    assert torch.equal(neighbours.several_nearest(a, b, 5), gaps.topk(5, largest=False).indices)
    chosen = neighbours.farthest(a, 6)
    assert torch.equal(
        torch.cdist(a, neighbours.gathered(a, chosen[:, :5])).amin(2).argmax(1), chosen[:, 5]
    )
    cells = torch.cartesian_prod(*[torch.arange(8.0)] * 3)
    expected = (1 - torch.cdist(cells, 8 * a[0] + 3.5).amin(1) / 2).relu()
    assert torch.allclose(neighbours.nearness_grids(a, 8, 0.5)[0].ravel(), expected, atol=1e-3)
