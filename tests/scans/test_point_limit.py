import numpy as np
import pytest

from meshwright.errors import InputError
from meshwright.formats.scans import limit, read_scans

ROWS = "0 0 1\n1 0 1\n0 1 1\n1 1 2\n"
AXES = "1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"
TEXTS = {
    "a.xyz": ROWS,
    "a.ply": "ply\nformat ascii 1.0\nelement vertex 4\n"
    + "".join(f"property float {axis}\n" for axis in "xyz")
    + f"end_header\n{ROWS}",
    "a.pcd": f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 4\nDATA ascii\n{ROWS}",
    "a.ptx": f"2\n2\n0 0 0\n{AXES}" + ROWS.replace("\n", " 0.5\n"),
}


@pytest.mark.parametrize("name", [*TEXTS, "a.npy", "a.bin"])
def test_a_file_past_the_limit_is_refused_by_name(tmp_path, monkeypatch, name):
    path, table = tmp_path / name, np.arange(16, dtype="<f4").reshape(4, 4)
    if name in TEXTS:
        path.write_text(TEXTS[name])
    else:
        np.save(path, table) if name == "a.npy" else table.tofile(path)
    monkeypatch.setattr(limit, "MAX_POINTS", 4)
    assert len(read_scans(path)[0].cloud.points) == 4
    monkeypatch.setattr(limit, "MAX_POINTS", 3)
    with pytest.raises(InputError, match=f"{name}.*over 3 points"):
        read_scans(path)
