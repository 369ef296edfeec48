"""A folder or archive of meshes, read once and brought into the unit frame."""

import json
import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from meshwright import __version__
from meshwright.compute import Workers, fingerprint
from meshwright.errors import InputError
from meshwright.formats import archives, corpora
from meshwright.formats.beside import MissingFileWarning
from meshwright.formats.ply import read_ply, write_ply
from meshwright.geometry import Array, Mesh
from meshwright.geometry.sampling import bounds
from meshwright.neural.data.cache import cache_folder, made_once, read_stacked, write_stacked
from meshwright.neural.data.placement import Placement
from meshwright.scenes.scanner import faced_outward
from meshwright.scenes.solids import joined

_log = logging.getLogger("meshwright")


@dataclass(frozen=True, eq=False)
class Shape:
    mesh: Mesh
    """In the unit frame, with its parts faced outward."""
    seed: int
    renderings: Path | None = None
    azimuth: float = 0.0


class Corpus:
    """Shapes by row, in the order of their names."""

    def __init__(self, root: Path, folder: Path, workers: Workers) -> None:
        index = json.loads((folder / "index.json").read_bytes())
        self.root, self.folder, self.workers = root, folder, workers
        self.records: list[dict[str, Any]] = index["shapes"]
        self.names: list[str] = [record["name"] for record in self.records]
        self.skipped: list[str] = index["skipped"]
        self.up: str = index["up"]
        self.key = fingerprint([record["content"] for record in self.records])
        """Of the shapes themselves, wherever their files lie."""
        self._arrays: dict[str, dict[str, Array]] = {}

    def __len__(self) -> int:
        return len(self.records)

    def mesh(self, row: int) -> Mesh:
        mesh = read_ply(self.folder / self.records[row]["file"])
        assert isinstance(mesh, Mesh)
        return mesh

    def shape(self, row: int) -> Shape:
        record = self.records[row]
        renderings = record["renderings"] and self.root / record["renderings"]
        return Shape(self.mesh(row), int(record["content"][:8], 16), renderings, record["azimuth"])

    def arrays(self, make: Callable[..., Mapping[str, Array]], **options: Any) -> dict[str, Array]:
        """What `make(shape, **options)` gives for all shapes, stacked by name. It is made once.

        `make` is a module's function, and gives arrays of the same size for every shape.
        """
        key = f"{make.__name__}-{fingerprint(make, options)[:12]}"
        if key not in self._arrays:
            label, rows = f"Preparing {make.__name__.replace('_', ' ')}", range(len(self))
            made = self.workers.map(label, lambda row: make(self.shape(row), **options), rows)
            folder = made_once(self.folder / key, partial(write_stacked, made, len(self)))
            self._arrays[key] = read_stacked(folder)
        return self._arrays[key]


def open_corpus(path: Path, workers: Workers | None = None, up: str = "") -> Corpus:
    """Meshes that cannot be used are named in the log. `up` is y or z; by default the layout's."""
    workers, root = workers or Workers(), Path(path).resolve()
    if archives.is_archive(root):
        unpack = partial(archives.unpack, root, wanted=corpora.matters)
        root = made_once(cache_folder() / f"unpacked-{_stamp([root])}", unpack)
    elif not root.is_dir():
        raise InputError(f"{path}: is not a folder of meshes, or a .tar.gz or .zip of one")
    ours = cache_folder().resolve()
    files = corpora.list_files(root)
    if not root.is_relative_to(ours):
        files = [file for file in files if not file.is_relative_to(ours)]
    entries = corpora.find_shapes(root, files)
    if not entries:
        raise InputError(f"{path}: has no meshes ({' '.join(corpora.MESHES)})")
    up = up or ("z" if all(entry.up == "z" for entry in entries) else "y")
    folder = cache_folder() / f"corpus-{_stamp(files)}-{up}"
    corpus = Corpus(root, made_once(folder, partial(_fill, root, entries, up, workers)), workers)
    for reason in corpus.skipped:
        _log.warning("Skipped %s", reason)
    if not len(corpus):
        raise InputError(f"{path}: has no usable mesh; {corpus.skipped[0]}")
    return corpus


def in_unit_frame(parts: Sequence[Mesh], up: str = "y") -> Mesh:
    """The parts as one bare mesh."""
    parts = [part.select(part.face_areas() > 0) for part in parts]
    if not (parts := [part for part in parts if len(part.faces)]):
        raise InputError("has no faces with an area")
    place = Placement.about(np.vstack([bounds(part) for part in parts]), up)
    moved = [Mesh(place.to_unit(part.frame.to_world(part.vertices)), part.faces) for part in parts]
    mesh = faced_outward(joined(moved))
    if mesh.face_areas().sum() < 1e-4:
        raise InputError("has next to no area for its size")
    return mesh


def _stamp(files: Sequence[Path]) -> str:
    """It changes if any of the files does."""
    facts = [(file, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    return fingerprint(__version__, facts)[:16]


def _fill(
    root: Path, entries: Sequence[corpora.Entry], up: str, workers: Workers, folder: Path
) -> None:
    def take(entry: corpora.Entry, number: int) -> dict[str, Any] | str:
        try:
            mesh = in_unit_frame(entry.read(), up)
        except InputError as error:
            return f"{entry.name}: {str(error).removeprefix(f'{root / entry.name}: ')}"
        write_ply(mesh, folder / (file := f"meshes/{number}.ply"))
        return {
            "name": entry.name,
            "file": file,
            "content": fingerprint(mesh.vertices, mesh.faces),
            "test": entry.test,
            "renderings": entry.renderings and entry.renderings.relative_to(root).as_posix(),
            "azimuth": entry.azimuth,
        }

    with warnings.catch_warnings(action="ignore", category=MissingFileWarning):
        taken = list(workers.map("Reading meshes", take, entries, range(len(entries))))
    shapes = [record for record in taken if isinstance(record, dict)]
    skipped = [reason for reason in taken if isinstance(reason, str)]
    (folder / "index.json").write_text(json.dumps({"shapes": shapes, "skipped": skipped, "up": up}))
