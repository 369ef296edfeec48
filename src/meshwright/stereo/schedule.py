"""What each quality does, scale by scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meshwright.errors import InputError
from meshwright.geometry import Photo
from meshwright.geometry.reading import bytes_to_read

MAX_PIXELS = {"draft": 800_000, "default": 3_200_000, "high": 12_800_000}
TINY = 400_000
"""Photos with fewer pixels are worked on one step finer."""
COARSEST_CELLS = 5000
MIN_SIDE = 64
BYTES_PER_PIXEL = 20
"""What matching takes for each working pixel of a view and of each of its sources."""


@dataclass(frozen=True)
class Step:
    """Work on the images halved `octave` times, with a cell for every `stride`th pixel."""

    octave: int
    stride: int
    sweeps: int
    """Rounds of search."""
    guesses: int = 0
    """Without guesses, cells that look settled are not searched at all."""
    nudges: int = 1
    polishes: int = 1

    @property
    def spacing(self) -> int:
        return 2**self.octave * self.stride


@dataclass(frozen=True)
class Schedule:
    max_pixels: int
    sources: int
    passes: tuple[tuple[Step, ...], ...]
    """From the second pass on, each view is also held to its sources' last depths."""


def schedule_for(photos: Sequence[Photo], quality: str) -> Schedule:
    sizes = np.array([(photo.width, photo.height) for photo in photos])
    return schedule(quality, int(np.median(sizes.prod(axis=1))), int(sizes.min()))


def bytes_to_match(photos: Sequence[Photo], work: Schedule) -> int:
    """The peak memory of one view's piece of work."""
    pixels = min(work.max_pixels, max(photo.width * photo.height for photo in photos))
    return bytes_to_read(photos) + BYTES_PER_PIXEL * pixels * (1 + work.sources)


def schedule(quality: str, pixels: int, side: int) -> Schedule:
    """For photos that usually have `pixels`, and whose shortest side is `side`."""
    if quality not in MAX_PIXELS:
        raise InputError(f"the quality must be one of {', '.join(MAX_PIXELS)}, not {quality!r}")
    if side < MIN_SIDE:
        raise InputError(f"photos need at least {MIN_SIDE} pixels on each side, not {side}")
    limit = MAX_PIXELS[quality]
    if quality == "draft" and pixels >= TINY:
        limit = min(limit, pixels // 4)
    working = min(pixels, limit)
    top = round(math.log(working / 4 / COARSEST_CELLS, 4))
    top = max(1, min(top, int(math.log2(side * math.sqrt(working / pixels) / 16))))
    extra = int(quality == "high")

    coarse = [Step(top, 2, 5, guesses=2, nudges=3)]
    coarse += [Step(octave, 2, 3, guesses=1, nudges=2) for octave in range(top - 1, 1, -1)]
    coarse += [Step(1, 2, 2 + extra, guesses=1, nudges=2)] if top > 1 else []
    fine = Step(1, 2, 2, nudges=2), Step(0, 2, 2 + 2 * extra, guesses=extra, polishes=2)
    passes = [tuple(coarse), fine]
    if quality != "draft" and pixels < (MAX_PIXELS["default"] if extra else TINY):
        passes.append((Step(0, 1, 2 + extra, polishes=1 + extra),))
    elif extra:
        passes.append((Step(0, 2, 3),))
    return Schedule(limit, {"draft": 4, "default": 5, "high": 7}[quality], tuple(passes))
