"""What a recipe is to learn, and how."""

from dataclasses import dataclass

from meshwright.errors import InputError
from meshwright.neural.data.views import VIEWS
from meshwright.scenes.scanner import Scanner

FROM_IMAGES = ("single-view", "multi-view")
FROM_POINTS = ("autoencoding", "scan", "completion")
RECONSTRUCTION = (*FROM_IMAGES, *FROM_POINTS)
SAMPLING = ("sampling",)

_RANGES = {
    "code": (4, 4096),
    "width": (8, 2048),
    "batch": (2, 1024),
    "rate": (1e-7, 1),
    "views": (1, VIEWS),
    "points": (64, 8192),
    "noise": (0, 0.1),
    "outliers": (0, 0.5),
    "sweeps": (0, 100),
    "holdout": (0, 0.9),
    "resolution": (16, 256),
    "patches": (1, 64),
}


@dataclass(frozen=True)
class Options:
    """A recipe with more of them has a subclass."""

    task: str
    encoder: str = ""
    """By default the recipe's own for the task."""
    code: int = 128
    width: int = 64
    batch: int = 16
    rate: float = 2e-3
    views: int = 3
    """The most that `multi-view` trains on."""
    points: int = 512
    """Of an input cloud."""
    noise: float = 0.005
    outliers: float = 0.0
    sweeps: int = 0
    """Range images in a `scan`. With none, the points lie evenly on all faces."""
    turns: bool = True
    """Train also on shapes that are given quarter turns and mirrored."""
    up: str = ""
    holdout: float = 0.0

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= (value := getattr(self, name, least)) <= most:
                raise InputError(f"{name} must be from {least} to {most}, not {value}")
        if self.up not in ("", "y", "z"):
            raise InputError(f"up is y or z, not {self.up!r}")

    @property
    def from_images(self) -> bool:
        return self.task in FROM_IMAGES

    @property
    def scanner(self) -> Scanner:
        sweeps = self.sweeps or int(self.task == "completion")
        return Scanner(self.points, self.noise, self.outliers, sweeps)

    @property
    def input_side(self) -> float:
        """The longest side of an input's box in the unit frame. A partial scan leaves room."""
        return {"completion": 0.9, "scan": 1 + 4 * self.noise}.get(self.task, 1.0)
