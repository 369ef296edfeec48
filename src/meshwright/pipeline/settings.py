"""The options of a run, checked before any work. Nothing heavy is imported here."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, get_args

from meshwright.errors import InputError

if TYPE_CHECKING:
    from meshwright.geometry import Box

Quality = Literal["draft", "default", "high"]
Until = Literal["cameras", "depth", "cloud", "mesh"]
CameraSource = Literal["given", "refine", "estimate"]
Device = Literal["auto", "cpu", "cuda"]

_CHOICES = {"quality": Quality, "until": Until, "cameras": CameraSource, "device": Device}
_RANGES = {
    "faces": (4, 2**31 - 1),
    "texture_size": (64, 16384),
    "seed": (0, 2**31 - 1),
    "steps": (1, 2**31 - 1),
    "threads": (1, 1024),
}
_REQUIRED = ("quality", "device", "seed")


@dataclass(frozen=True)
class Settings:
    """`reconstruct` describes the fields."""

    quality: Quality
    until: Until | None
    cameras: CameraSource | None
    box: tuple[float, ...] | None
    faces: int | None
    texture_size: int | None
    voxel: float | None
    watertight: bool
    seed: int
    device: Device
    threads: int | None
    intrinsics: tuple[float, ...] | str | None = None
    depth_scale: float | None = None
    masks: str | None = None
    control: str | None = None
    crs: str | None = None
    checkpoint: str | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_option(name, value)

    def region(self) -> "Box | None":
        from meshwright.geometry import Box

        if self.box is None:
            return None
        x0, y0, z0, x1, y1, z1 = map(float, self.box)
        return Box((x0, y0, z0), (x1, y1, z1))


def check_option(name: str, value: object) -> None:
    """Refuse a value that an option cannot have. None passes unless the option is required."""
    if (value is not None or name in _REQUIRED) and (need := _unmet(name, value)):
        raise InputError(f"--{name.replace('_', '-')} must be {need}, not {value!r}")


def _unmet(name: str, value: object) -> str | None:
    """What the value should have been, if it is not."""
    if name in _CHOICES and value not in get_args(_CHOICES[name]):
        return f"one of {', '.join(get_args(_CHOICES[name]))}"
    if name in _RANGES:
        low, high = _RANGES[name]
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            return f"a whole number from {low} to {high}"
    if name == "voxel" and not _is_positive(value):
        return "a positive size"
    if name in ("depth_scale", "minutes") and not _is_positive(value):
        return "a positive number"
    if name == "box" and not _is_box(value):
        return "X0,Y0,Z0,X1,Y1,Z1 with X0 < X1, Y0 < Y1 and Z0 < Z1"
    return None


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _is_box(value: object) -> bool:
    return (
        isinstance(value, tuple)
        and len(value) == 6
        and all(isinstance(number, Real) and math.isfinite(number) for number in value)
        and all(low < high for low, high in zip(value[:3], value[3:], strict=True))
    )
