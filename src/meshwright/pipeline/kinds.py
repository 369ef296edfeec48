"""The table of the kinds of input, and telling which one was given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, cast

from meshwright.errors import InputError
from meshwright.geometry import Photo, PointCloud
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.settings import Settings

Inputs = str | PathLike[str] | PointCloud | Sequence[str | PathLike[str] | Photo | PointCloud]


class MainPath(Protocol):
    """What a kind's module has."""

    def recognises(self, inputs: Sequence[Any]) -> bool: ...

    def open_input(self, job: Job) -> Any:
        """Read and check the input, before anything is written."""

    def run(self, opened: Any, job: Job) -> Outcome: ...


@dataclass(frozen=True)
class Kind:
    name: str
    module: str
    options: tuple[str, ...]
    """The settings that it takes, besides those that all kinds do."""
    until: tuple[str, ...]
    stages: tuple[str, ...]
    """Those whose method can be chosen."""

    def load(self) -> MainPath:
        return cast(MainPath, import_module(f"meshwright.pipeline.{self.module}"))

    def check(self, settings: Settings, stages: Iterable[str]) -> None:
        """Refuse what would have no effect on this kind."""
        for name, value in vars(settings).items():
            if value is not None and value is not False and name not in _COMMON + self.options:
                raise InputError(f"--{name.replace('_', '-')} does not apply to {self.name}")
        if settings.until not in (None, *self.until):
            raise InputError(
                f"--until {settings.until} does not apply to {self.name}; "
                f"choose from {', '.join(self.until)}"
            )
        for stage in stages:
            if stage not in self.stages:
                raise InputError(
                    f"a {stage} method does not apply to {self.name}, "
                    f"whose stages are: {', '.join(self.stages)}"
                )


_COMMON = ("quality", "until", "box", "faces", "voxel", "seed", "device", "threads")

KINDS = (
    Kind(
        "scans",
        "scans",
        options=("watertight", "crs", "checkpoint", "minutes"),
        until=("cloud", "mesh"),
        stages=("surface",),
    ),
    Kind(
        "depth sequences",
        "sequences",
        options=("cameras", "texture_size", "intrinsics", "depth_scale"),
        until=("cameras", "depth", "cloud", "mesh"),
        stages=("fusion",),
    ),
    Kind(
        "photos",
        "photos",
        options=(
            "cameras",
            "texture_size",
            "watertight",
            "masks",
            "control",
            "crs",
            "checkpoint",
            "minutes",
        ),
        until=("cameras", "depth", "cloud", "mesh"),
        stages=("features", "mapper", "depth", "fusion", "surface", "field"),
    ),
)
"""The first that recognises the input takes it. Photos come last, and take anything."""


def listed(inputs: Inputs) -> list[Any]:
    """The inputs as paths that exist, or else as objects of one type."""
    items = [inputs] if isinstance(inputs, str | PathLike | PointCloud) else list(inputs)
    found = [Path(item) if isinstance(item, str | PathLike) else item for item in items]
    if not found or not any(all(isinstance(item, of) for item in found) for of in _TYPES):
        raise InputError("the input must be either paths, Photos or PointClouds, and not empty")
    for path in found:
        if isinstance(path, Path) and not path.exists():
            raise InputError(f"{path}: no such file or folder")
    return found


_TYPES = (Path, Photo, PointCloud)


def kind_of(inputs: Sequence[Any]) -> Kind:
    return next(kind for kind in KINDS if kind.load().recognises(inputs))
