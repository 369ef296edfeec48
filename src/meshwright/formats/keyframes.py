"""The frames of a video that are worth keeping: the sharpest one of each step of motion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.formats.photos import MAX_PHOTOS
from meshwright.formats.video import Video, advance, opened, retrieve
from meshwright.geometry import Array
from meshwright.geometry.sharpness import sharpness, shrunk

_TRACKING_SIDE = 480
_CORNERS = 300
_FEW_CORNERS = 12
_NOISE = 1e-4
"""The strength of a corner whose slopes are about one grey level a pixel."""
# One step of motion is any of these, or a mix. Lengths are shares of the longer side.
_SHIFT = 0.3
_PARALLAX = 0.05
_LOST = 0.8
_LOOKS_PER_STEP = 6
_LOOKS_PER_SECOND = 6
_FEW_KEYFRAMES = 12


@dataclass(frozen=True, eq=False)
class _Frame:
    number: int
    pixels: Array
    """(H, W, 3) uint8, blue first."""
    steps: float
    """How far the picture has moved since the first frame."""
    sharpness: float


def write_keyframes(video: Video, folder: Path, workers: Workers | None = None) -> list[Path]:
    """Write a video's keyframes as JPEG files, named by their frame's number."""
    workers, folder = workers or Workers(), Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths = _write(video, folder, 1.0, workers)
    if 1 < len(paths) < _FEW_KEYFRAMES:  # A short move is cut more finely.
        for path in paths:
            path.unlink()
        paths = _write(video, folder, len(paths) / _FEW_KEYFRAMES, workers)
    return paths


def _write(video: Video, folder: Path, step: float, workers: Workers) -> list[Path]:
    exif, paths = Image.Exif(), list[Path]()
    exif[ExifTags.Base.Model] = video.digest[:16]  # Its frames share a lens, and no others do.
    for _, frames in groupby(_frames(video, step, workers), lambda frame: int(frame.steps)):
        if len(paths) == MAX_PHOTOS:
            raise InputError(f"{video.path}: has over {MAX_PHOTOS} keyframes; cut it")
        best = max(frames, key=_merit)
        paths.append(folder / f"{best.number:06}.jpg")
        picture = Image.fromarray(cv2.cvtColor(best.pixels, cv2.COLOR_BGR2RGB))
        picture.save(paths[-1], quality=96, exif=exif)
    return paths


def _merit(frame: _Frame) -> float:
    """Between frames of about the same sharpness, the middle of the step keeps the gaps even."""
    return frame.sharpness * (1 - (frame.steps % 1 - 0.5) ** 2)


def _frames(video: Video, step: float, workers: Workers) -> Iterator[_Frame]:
    """Converting a frame costs more than decoding it, so few are looked at while little moves."""
    odometer, last, stride = _Odometer(step), -1, 1.0
    with opened(video.path, cv2.CAP_PROP_N_THREADS, min(workers.threads, 16)) as decoder:
        for number in advance(decoder, video.path):
            workers.progress("Choosing keyframes", min(number, video.frames - 1), video.frames)
            if number - last < int(stride):
                continue
            pixels, before = retrieve(decoder, video.path), odometer.steps
            grey = shrunk(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), 2 * _TRACKING_SIDE)
            odometer.follow(shrunk(grey, _TRACKING_SIDE))
            yield _Frame(number, pixels, odometer.steps, sharpness(grey))
            speed = max(odometer.steps - before, 1e-6) / (number - last)
            stride = min(1 / (_LOOKS_PER_STEP * speed), video.rate / _LOOKS_PER_SECOND, stride + 1)
            last = number
    workers.progress("Choosing keyframes", video.frames, video.frames)


class _Odometer:
    """Counts steps of motion by tracking corners. It measures from each step's start, so that a
    hand that only trembles gets nowhere."""

    def __init__(self, step: float) -> None:
        self.step, self.steps, self.start, self.found = step, 0.0, 0.0, 0
        self.grey: Array = np.empty((0, 0), np.uint8)
        self.first: Array = np.empty((0, 2), np.float32)
        self.now: Array = self.first

    def follow(self, grey: Array) -> None:
        if not self.found or grey.shape != self.grey.shape:
            return self._restart(grey)
        ahead, there, _ = cv2.calcOpticalFlowPyrLK(self.grey, grey, self.now, None, maxLevel=4)
        back, home, _ = cv2.calcOpticalFlowPyrLK(grey, self.grey, ahead, None, maxLevel=4)
        kept = (there & home).ravel().astype(bool) & (np.linalg.norm(back - self.now, axis=1) < 1.5)
        self.grey, self.first, self.now = grey, self.first[kept], ahead[kept]
        self.steps = max(self.steps, self.start + min(1.0, self._motion() / self.step))
        if int(self.steps) > int(self.start):
            self._restart(grey)

    def _restart(self, grey: Array) -> None:
        options = _CORNERS, 0.005, _TRACKING_SIDE / 60, None
        corners, strengths = cv2.goodFeaturesToTrackWithQuality(grey, *options)
        blank = corners is None or np.sum(strengths > _NOISE) < _FEW_CORNERS
        self.first = np.empty((0, 2), np.float32) if blank else corners.reshape(-1, 2)
        self.grey, self.now, self.found, self.start = grey, self.first, len(self.first), self.steps

    def _motion(self) -> float:
        """Parallax is what a homography leaves. High quantiles notice a subject that turns before
        a still background."""
        if len(self.now) < 8:
            return math.inf
        flat = cv2.findHomography(self.first, self.now, cv2.LMEDS, maxIters=50)[0]
        expected = self.first if flat is None else cv2.perspectiveTransform(self.first[None], flat)
        shift, parallax = (
            np.quantile(np.linalg.norm(self.now - places, axis=-1), 0.9) / max(self.grey.shape)
            for places in (self.first, expected)
        )
        lost = 1 - len(self.now) / self.found
        return math.hypot(shift / _SHIFT, parallax / _PARALLAX, lost / _LOST)
