"""What it takes to read photos."""

from collections.abc import Iterable

from meshwright.geometry.photo import Photo

BYTES_PER_PIXEL = 16
"""The decoder's image, its upright copy, the array and the mask."""


def bytes_to_read(photos: Iterable[Photo]) -> int:
    """The peak memory of reading the largest of them, for `Workers.each_taking`."""
    return BYTES_PER_PIXEL * max((photo.width * photo.height for photo in photos), default=0)
