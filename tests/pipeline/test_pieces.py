import numpy as np
import pytest

from meshwright.compute import fingerprint
from meshwright.geometry import Frame, Mesh, Texture
from meshwright.pipeline import pieces
from meshwright.pipeline.pieces import NotStorableError, is_sound, read_piece, write_piece

RANDOM = np.random.default_rng(0)
MESH = Mesh(
    RANDOM.random((5, 3), np.float32),
    np.array([[0, 1, 2]], np.int32),
    texture=Texture((np.ones((3, 3, 3), np.uint8),), np.zeros((1, 3, 2)), np.zeros(1, np.int32)),
    attributes={"seen": np.array([True, False, True, True, False])},
    frame=Frame((5e5, 0.1, 0.0), "m"),
)


@pytest.mark.parametrize(
    "value",
    [
        MESH,
        (None, True, 2**70, float("inf"), "é\udcff", [(), {3: [0.1]}]),
        np.empty((0, 3)),
        np.array(3.5),
        np.arange(35, dtype=">i2").reshape(5, 7).T[::2],
        RANDOM.random(300_001),
    ],
)
def test_values_come_back_as_they_were(tmp_path, value):
    write_piece(tmp_path / "piece", value)
    back = read_piece(tmp_path / "piece")
    assert is_sound(tmp_path / "piece")
    assert type(back) is type(value)
    assert fingerprint(back) == fingerprint(value)


def test_numpy_scalars_keep_their_type(tmp_path):
    write_piece(tmp_path / "piece", (np.float32(0.1), np.bool_(True)))
    assert [type(x) for x in read_piece(tmp_path / "piece")] == [np.float32, np.bool_]


def test_any_flipped_bit_or_cut_is_found(tmp_path):
    path = tmp_path / "piece"
    write_piece(path, (np.arange(11, dtype=np.uint8), "text"))
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert not is_sound(path)


@pytest.mark.parametrize("value", [print, np.array([None]), {1, 2}])
def test_what_would_need_pickle_is_refused(tmp_path, value):
    with pytest.raises(NotStorableError):
        write_piece(tmp_path / "piece", value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "header",
    [
        ["record", "fractions:Fraction", {}],
        ["record", "meshwright.pipeline.pieces:Path", {}],
        ["record", "meshwright.geometry:Box", {"of another version": 1}],
        ["record", "meshwright.no_longer_there:Box", {}],
        ["array", "|O", [1], False],
    ],
)
def test_reading_builds_only_our_own_records(tmp_path, monkeypatch, header):
    monkeypatch.setattr(pieces, "_encode", lambda value, arrays: value)
    write_piece(tmp_path / "piece", header)
    assert not is_sound(tmp_path / "piece")
    with pytest.raises(NotStorableError):
        read_piece(tmp_path / "piece")
