"""Scans with little or no header: KITTI and Sydney sweeps, and NumPy arrays."""

from pathlib import Path

import numpy as np

from meshwright.formats.scans.limit import check_points
from meshwright.formats.scans.scan import XYZ, Scan, scan_of
from meshwright.formats.scans.text import SYDNEY, guess_names
from meshwright.geometry import Array, Frame

_KITTI = np.dtype([(name, "<f4") for name in (*XYZ, "intensity")])
_SYDNEY = np.dtype(list(zip(SYDNEY, ["<i8", "u1", "u1", *["<f4"] * 5, "<i4"], strict=True)))


def read_sweep(path: Path) -> list[Scan]:
    """In the sensor's frame. SemanticKITTI's labels are in `../labels/NAME.label`."""
    check_points(path.stat().st_size // _KITTI.itemsize)
    data = path.read_bytes()
    fitting = (
        np.frombuffer(data, kind) for kind in (_KITTI, _SYDNEY) if not len(data) % kind.itemsize
    )
    table = next(filter(_plausible, fitting), None)
    if table is None:
        raise ValueError(
            "it is cut short, or is neither a KITTI sweep (float32 x, y, z and reflectance) "
            "nor one of the Sydney Urban Objects"
        )
    columns = {name: table[name] for name in (*XYZ, "intensity")}
    labels = path.absolute().parent.parent / "labels" / f"{path.stem}.label"
    if table.dtype == _KITTI and labels.is_file():
        if labels.stat().st_size != 4 * len(table):
            raise ValueError(f"{labels} does not have one label for each point")
        columns["classification"], columns["instance"] = np.fromfile(labels, "<u2").reshape(-1, 2).T
    up = (0.0, 0.0, 1.0) if table.dtype == _KITTI else None
    return [scan_of(columns, viewpoints=np.zeros((1, 3)), frame=Frame(unit="metre", up=up))]


def _plausible(table: Array) -> bool:
    """Other bytes read as floats are absurdly large or small, and reflectance is never negative."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs([table[name][:1000] for name in XYZ])
        absurd = (sizes > 1e4) | ((sizes > 0) & (sizes < 1e-20))
        return bool(absurd.mean() < 0.02 and np.mean(table["intensity"][:1000] < 0) < 0.02)


def read_array(path: Path) -> list[Scan]:
    """A row for each point, with columns as in text files; or a record for each, with names."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    check_points(len(array) if array.ndim else 0)
    if array.dtype.names and array.ndim == 1:
        return [scan_of({name: np.array(array[name]) for name in array.dtype.names})]
    if array.ndim != 2 or array.shape[1] < 3 or array.dtype.kind not in "fiu":
        raise ValueError(
            f"it must be N rows of three or more numbers, not {array.dtype} {array.shape}"
        )
    if not len(array):
        raise ValueError("it has no points")
    if array.shape[1] > 64:
        raise ValueError(f"it has shape {array.shape}; store a row for each point")
    table = np.array(array, np.result_type(array.dtype, np.float32))
    return [scan_of(dict(zip(guess_names(table), table.T, strict=True)))]
