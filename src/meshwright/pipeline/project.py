"""A finished run's folder, or a lone model, opened to be shown, drawn or painted."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.files import load
from meshwright.geometry import Array, Mesh, Photo, PointCloud, SparseModel
from meshwright.report.stance import sparse_cloud

Up = Literal["x", "y", "z", "-x", "-y", "-z"]
_Y_UP = (".glb", ".obj", ".usdz")


@dataclass(frozen=True)
class Project:
    folder: Path
    report: dict[str, Any]

    @staticmethod
    def at(path: Path) -> "Project | None":
        """The run that wrote this folder, or this file."""
        folder = path if path.is_dir() else path.parent
        try:
            report = json.loads((folder / "report.json").read_bytes())
            names = [row["path"] for row in report["files"]]
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return Project(folder, report) if path.is_dir() or path.name in names else None

    @cached_property
    def model(self) -> SparseModel:
        if not (self.folder / "sparse" / "0").is_dir():
            return SparseModel(())
        from meshwright.formats.colmap import read_colmap

        return read_colmap(self.folder / "sparse" / "0")

    def shape(self, *names: str) -> Mesh | PointCloud | None:
        """The first of these files that exists."""
        return next((load(self.folder / n) for n in names if (self.folder / n).is_file()), None)

    def main_shape(self) -> Mesh | PointCloud:
        """The mesh, or else the cloud, or else the sparse points."""
        if found := self.shape("mesh.glb", "mesh.ply", "cloud.ply"):
            return found
        if not self.model.cameras:
            raise InputError(f"{self.folder}: has no mesh, no points and no cameras")
        return sparse_cloud(self.model)

    def photos(self, inputs: Path | None = None) -> list[Photo]:
        """One for each camera, from the run's input or from where that has been moved."""
        paths = [inputs] if inputs else [Path(path) for path in self.report.get("inputs", ())]
        if not paths or not all(path.exists() for path in paths):
            where = f"are no longer in {paths[0]}" if paths else "are not on record"
            raise InputError(f"{self.folder}: its photos {where}; name their folder with --photos")
        names, settings = [camera.name for camera in self.model.cameras], self.report["settings"]
        if "frames" in self.report:
            return _frames_photos(paths[0], names, settings)
        from meshwright.pipeline.inputs import reopen_photos

        masks = Path(settings["masks"]) if settings.get("masks") else None
        return reopen_photos(
            paths, self.folder, names, masks=masks if masks and masks.is_dir() else None
        )


def _frames_photos(path: Path, names: Sequence[str], settings: dict[str, Any]) -> list[Photo]:
    from meshwright.formats.sequences import open_recording

    options = {name: settings[name] for name in ("intrinsics", "depth_scale")}
    found = {f.photo.name: f.photo for f in open_recording(path, poses=False, **options).frames}
    if missing := [name for name in names if name not in found]:
        raise InputError(f"{path}: no longer has the frame {missing[0]}")
    return [found[name] for name in names]


def open_model(path: Path) -> tuple[Mesh | PointCloud, Project | None]:
    """A file's shape or a run's main one, with the run that it belongs to."""
    project = Project.at(path)
    if not path.is_dir():
        shape = load(path)
    elif project:
        shape = project.main_shape()
    else:
        raise InputError(f"{path}: is a folder with no report.json; name a run's folder or a model")
    if not len(shape.faces if isinstance(shape, Mesh) else shape.points):
        raise InputError(f"{path}: has no points")
    return shape, project


def asked_up(up: Up | None) -> Array | None:
    if up is None:
        return None
    if up.lstrip("-") not in ("x", "y", "z"):
        raise InputError(f"--up must be one of x, y, z, -x, -y, -z, not {up!r}")
    return np.eye(3)["xyz".index(up[-1])] * (-1 if up[0] == "-" else 1)


def usual_up(path: Path) -> tuple[float, float, float]:
    """What the programs that write such files take as up."""
    return (0.0, 1.0, 0.0) if path.suffix.lower() in _Y_UP else (0.0, 0.0, 1.0)
