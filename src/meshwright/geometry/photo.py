"""A photo whose pixels are read when they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from meshwright.compute import fingerprint
from meshwright.geometry.arrays import Array


@dataclass(frozen=True)
class Geotag:
    """Where a camera's receiver put it: degrees on WGS 84, and metres."""

    latitude: float
    longitude: float
    altitude: float | None = None
    horizontal_error: float | None = None
    """One standard deviation, where the tags state it."""
    vertical_error: float | None = None
    pitch: float | None = None
    """A gimbal's, in degrees above the horizon."""
    ellipsoidal: bool = False
    """Whether the altitude is above the ellipsoid, as from RTK, and not above the sea."""


@dataclass(frozen=True)
class Photo:
    """Sizes and pixels are upright, that is after EXIF orientation."""

    name: str
    width: int
    height: int
    digest: str
    """Changes whenever the pixels or the mask would."""
    read: Callable[[], Array] = field(compare=False, repr=False)
    """Returns (height, width, 3) uint8 RGB."""
    read_mask: Callable[[], Array] | None = field(default=None, compare=False, repr=False)
    """Returns (height, width) bool, true on the subject."""
    focal: float | None = None
    """In pixels, where EXIF tells."""
    device: str = ""
    """Photos with the same device, size and focal length share their intrinsics."""
    geotag: Geotag | None = field(default=None, compare=False)

    @staticmethod
    def from_array(name: str, pixels: Array, mask: Array | None = None) -> "Photo":
        height, width = pixels.shape[:2]
        read_mask = None if mask is None else partial(np.asarray, mask)
        digest = fingerprint(pixels, mask)
        return Photo(name, width, height, digest, partial(np.asarray, pixels), read_mask)

    def with_mask(self, masks: Sequence[Array]) -> "Photo":
        """With the one bool mask in a sequence, which may be lazy. It may be of any size."""
        read_mask = partial(_enlarged, masks, (self.width, self.height))
        return replace(self, digest=fingerprint(self.digest, masks), read_mask=read_mask)


def _enlarged(masks: Sequence[Array], size: tuple[int, int]) -> Array:
    return cv2.resize(masks[0] * np.uint8(255), size) > 127
