"""What was measured besides the photos: camera positions, surveyed targets and distances."""

from dataclasses import dataclass

from meshwright.geometry.frame import Vector


@dataclass(frozen=True)
class Fix:
    """Where a photo was taken. An unknown height is NaN."""

    photo: str
    position: Vector
    horizontal_error: float | None = None
    """One standard deviation in metres, where it is stated."""
    vertical_error: float | None = None


@dataclass(frozen=True)
class Mark:
    """Where a target is in an upright photo."""

    photo: str
    pixel: tuple[float, float]


@dataclass(frozen=True)
class Target:
    name: str
    marks: tuple[Mark, ...]
    position: Vector | None = None
    """As surveyed; an unknown height is NaN. The ends of a distance have none."""
    check: bool = False
    """Whether the position only serves to measure the result's error."""


@dataclass(frozen=True)
class Distance:
    """Metres between two targets."""

    first: str
    second: str
    length: float


@dataclass(frozen=True)
class Control:
    crs: str | None = None
    """That of all positions, which have easting or longitude first."""
    fixes: tuple[Fix, ...] = ()
    targets: tuple[Target, ...] = ()
    distances: tuple[Distance, ...] = ()
