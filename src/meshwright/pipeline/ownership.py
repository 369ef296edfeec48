"""Which files in OUT are ours.

A file is ours only if it has the very bytes that a run recorded. The record is the `files` list in
report.json, and report.json vouches for itself by a checksum. So nothing depends on `work/`, which
only keeps a second copy of the list in case the report is deleted.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from meshwright.errors import InputError

REPORT = "report.json"
MARKER = "work/meshwright.json"
STAGING = "staging"

_FILES = (
    *("mesh.glb", "mesh.ply", "cloud.ply", "trajectory.txt", "field.safetensors"),
    *("orthophoto.tif", "dsm.tif", "dtm.tif", "cloud.laz", "report.html", REPORT),
)
_FOLDERS = ("sparse", "depth", "keyframes")
_DESKTOP_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def describe(path: Path, folder: Path) -> dict[str, Any]:
    """A row of the `files` list."""
    name = path.relative_to(folder).as_posix()
    return {"path": name, "bytes": path.stat().st_size, "sha256": _digest(path)}


def sealed(report: dict[str, Any]) -> dict[str, Any]:
    """The report with the checksum of the rest of it."""
    rest = {name: value for name, value in report.items() if name != "checksum"}
    return rest | {"checksum": hashlib.sha256(json.dumps(rest).encode()).hexdigest()}


def our_files(out: Path) -> list[Path]:
    """The outputs of an earlier run. Raises if any output's name is taken by something else."""
    for folder in (out / name for name in ("work", *_FOLDERS)):
        if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
            raise _taken(folder)
    report, marker = _read_json(out / REPORT), _read_json(out / MARKER)
    vouched = report == sealed(report)
    marked = "format" in marker or (vouched and (out / MARKER).is_file())  # It may be damaged.
    if not marked and any(_contents(out / "work", hidden=False)):
        raise _taken(out / "work")
    rows = [*report["files"], describe(out / REPORT, out)] if vouched else []
    recorded = _recorded(out, rows)
    with suppress(KeyError, TypeError):  # A damaged list, or one of a later format, is no record.
        recorded |= _recorded(out, marker["files"])
    known = {path for path, _ in recorded}
    found = [path for name in _FILES if (path := out / name).exists() or path.is_symlink()]
    found += [path for name in _FOLDERS for path in _contents(out / name)]
    for path in found:
        plain = path in known and path.is_file() and not path.is_symlink()
        if not plain or (path, _digest(path)) not in recorded:
            raise _taken(path)
    return found


def _recorded(out: Path, rows: list[dict[str, Any]]) -> set[tuple[Path, str]]:
    return {(out / row["path"], row["sha256"]) for row in rows}


def _taken(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way: meshwright did not write it, or it was changed since. "
        "Move it, or choose another output folder."
    )


def _contents(folder: Path, hidden: bool = True) -> Iterator[Path]:
    for path in folder.rglob("*" if hidden else "[!.]*"):
        if (path.is_symlink() or not path.is_dir()) and path.name not in _DESKTOP_LITTER:
            yield path


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
