"""Pictures of how far a result is from its reference."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from meshwright.formats.atomic import atomic_path
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.metrics.distances import f_score
from meshwright.report.colours import ramp

REACH = 3
"""Colours and curves go up to this many thresholds."""

_CURVES = {"precision": "#0072b2", "recall": "#d55e00", "F-score": "#222222"}
_LEFT, _TOP, _WIDTH, _HEIGHT = 150, 120, 1360, 740


def error_colours(errors: Array, threshold: float) -> Array:
    """(N, 3) uint8: blue at 0, cyan at one threshold, yellow at two and red from three."""
    return ramp(errors / (REACH * threshold))


def coloured_by_error(
    shape: Mesh | PointCloud, errors: Array, threshold: float
) -> Mesh | PointCloud:
    """A copy with a colour and an `error` attribute for each vertex or point."""
    shape = replace(shape, texture=None) if isinstance(shape, Mesh) else shape
    attributes = {**shape.attributes, "error": errors.astype(np.float32)}
    return replace(shape, colours=error_colours(errors, threshold), attributes=attributes)


def plot_precision_recall(
    shares: Callable[[float], tuple[float, float]], marks: Sequence[float], unit: str, path: Path
) -> None:
    """Draw precision, recall and F-score against distance, above the key to the error colours.

    `shares` gives precision and recall at a distance. The colours are those of the last mark.
    """
    picture = Image.new("RGB", (1600, 1080), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(30)
    end, bottom = REACH * marks[-1], _TOP + _HEIGHT

    def at(distance: float, share: float) -> tuple[float, float]:
        return _LEFT + _WIDTH * distance / end, bottom - _HEIGHT * share

    for share in np.linspace(0, 1, 6):
        draw.line([at(0, share), at(end, share)], "#dddddd", 2)
        draw.text((_LEFT - 16, at(0, share)[1]), f"{100 * share:.0f} %", "black", font, "rm")
    for distance in np.linspace(0, end, 7):
        draw.text((at(distance, 0)[0], bottom + 66), f"{distance:.3g}", "black", font, "ma")
    for mark in marks:
        draw.line([at(mark, 0), at(mark, 1)], "#888888", 2)
    key = error_colours(np.linspace(0, end, _WIDTH), marks[-1])
    picture.paste(Image.fromarray(np.tile(key, (36, 1, 1))), (_LEFT, bottom + 20))
    caption = f"distance ({unit}), with its colour in the error map"
    draw.text((_LEFT + _WIDTH / 2, bottom + 130), caption, "black", font, "ma")

    distances = np.linspace(0, end, 61)
    rows = [(*pair, f_score(*pair)) for pair in map(shares, distances)]
    for i, (name, colour) in enumerate(_CURVES.items()):
        line = [at(distance, row[i]) for distance, row in zip(distances, rows, strict=True)]
        draw.line(line, colour, 6, "curve")
        draw.line([(_LEFT + 280 * i, 60), (_LEFT + 280 * i + 60, 60)], colour, 6)
        draw.text((_LEFT + 280 * i + 76, 60), name, "black", font, "lm")
    with atomic_path(path) as temporary:
        picture.reduce(2).save(temporary)
