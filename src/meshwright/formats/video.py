"""Video files: checking them, and reading their frames upright in 8-bit sRGB."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2

from meshwright.errors import InputError
from meshwright.formats.reading import reading
from meshwright.geometry import Array

VIDEO_SUFFIXES = frozenset(
    [".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".mpg", ".mpeg", ".3gp"]
)
MAX_SECONDS = 2 * 3600

_MISSING_SHARE = 0.1
_RETRIES = 1000

# FFmpeg would print each flaw that it meets, over the progress bars.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


@dataclass(frozen=True)
class Video:
    name: str
    """Its path in the input."""
    path: Path = field(compare=False)
    digest: str
    frames: int
    rate: float
    """Frames per second."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


def open_video(path: Path, name: str) -> Video:
    """Check that a video is whole, which takes no decoding but of its first frame."""
    path = Path(path).absolute()
    with reading(path, "a video"), path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with opened(path, cv2.CAP_PROP_FORMAT, -1) as packets:
        declared, rate = packets.get(cv2.CAP_PROP_FRAME_COUNT), packets.get(cv2.CAP_PROP_FPS) or 30
        times = [packets.get(cv2.CAP_PROP_POS_MSEC) / 1000 for _ in advance(packets, path)]
    seconds = max(times, default=0)
    if seconds > MAX_SECONDS:
        raise InputError(f"{path}: is over {MAX_SECONDS // 3600} hours long; cut it")
    # Some containers declare no count, and OpenCV then derives one from the duration.
    if max(len(times), seconds * rate) + 2 < (1 - _MISSING_SHARE) * declared:
        raise InputError(f"{path}: is truncated, to {len(times)} of its {declared:.0f} frames")
    with opened(path, cv2.CAP_PROP_N_THREADS, 1) as decoder:
        if not decoder.grab():
            raise InputError(f"{path}: is damaged, or needs a codec that OpenCV lacks")
    return Video(name, path, digest, len(times), rate)


@contextmanager
def opened(path: Path, *options: int) -> Iterator[Any]:
    """A `cv2.VideoCapture` that applies the file's rotation."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(os.fsencode(path), cv2.CAP_FFMPEG, list(options))
    try:
        if not capture.isOpened():
            raise InputError(f"{path}: is not a video, or is truncated or damaged")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()
        cv2.utils.logging.setLogLevel(level)


def retrieve(capture: Any, path: Path) -> Array:
    """The current frame as (H, W, 3) uint8, blue first, with square pixels."""
    pixels = capture.retrieve()[1]
    if pixels is None:
        raise InputError(f"{path}: has a frame that cannot be decoded")
    wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if wide == high or min(wide, high) <= 0:
        return pixels
    x, y = (
        (1, wide / high) if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else (wide / high, 1)
    )
    return cv2.resize(pixels, None, fx=x, fy=y, interpolation=cv2.INTER_CUBIC)


def advance(capture: Any, path: Path) -> Iterator[int]:
    """Step a capture through its frames, and yield their numbers."""
    number = 0
    while capture.grab():
        yield number
        number += 1
    # A flaw looks like the end, except that more follows.
    if any(capture.grab() for _ in range(_RETRIES)):
        raise InputError(f"{path}: is damaged after frame {number}")
