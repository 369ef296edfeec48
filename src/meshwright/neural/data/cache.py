"""Folders of prepared data, kept apart from the user's own."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from filelock import FileLock

from meshwright.geometry import Array


def cache_folder() -> Path:
    """$MESHWRIGHT_CACHE, or else `meshwright` in the user's cache. It is safe to delete."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "meshwright"
    return Path(os.environ.get("MESHWRIGHT_CACHE") or usual)


def made_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """The folder, filled if it is not there yet. It appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                fill(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def write_stacked(rows: Iterable[Mapping[str, Array]], count: int, folder: Path) -> None:
    """Stack `count` rows of named arrays into a .npy file for each name, holding only one."""
    with ExitStack() as stack:
        files = {}
        for row in rows:
            for name, array in row.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.npy").open("wb"))
                    shape = (count, *array.shape)
                    header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(files[name], header)
                files[name].write(array.tobytes())


def read_stacked(folder: Path) -> dict[str, Array]:
    """Mapped, so that a corpus may be larger than memory."""
    return {path.stem: np.asarray(np.load(path, "r")) for path in folder.glob("*.npy")}
