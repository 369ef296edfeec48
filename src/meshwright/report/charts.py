"""The report's charts, as SVG and as bars in tables."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from meshwright.geometry import Camera, Intrinsics
from meshwright.report.markup import Html, tag
from meshwright.report.preview import Preview

_PLAN = 640, 520


def bar(text: str, share: float, word: str = "plain") -> Html:
    """A figure, and a bar that fills that share of its room."""
    filled = tag("i", style=f"width:{100 * share:.1f}%", class_=word)
    return tag("div", tag("span", text), tag("div", filled), class_="bar")


def columns(rows: Sequence[tuple[str, float, str]], unit: str) -> Html:
    """A column for each name, value and word. Pointing at one shows its name."""
    width, height, left = 1000, 130, 56
    highest = max(value for _, value, _ in rows) or 1
    step = 10 ** math.floor(math.log10(highest))
    top, room = math.ceil(highest / step) * step, min((width - left) / len(rows), 60)
    parts = []
    for share in (0, 0.5, 1):
        y = 10 + height * (1 - share)
        label = tag("text", f"{share * top:g} {unit}", x=left - 8, y=y + 4, text_anchor="end")
        parts += [tag("line", x1=left, x2=width, y1=y, y2=y), label]
    for index, (name, value, word) in enumerate(rows):
        tall = height * value / top
        box = {"x": left + room * (index + 0.15), "y": 10 + height - tall, "height": tall}
        box = {key: round(number, 2) for key, number in (box | {"width": 0.7 * room}).items()}
        parts.append(tag("rect", tag("title", f"{name}: {value:.2f} {unit}"), class_=word, **box))
    return tag("svg", parts, viewBox=f"0 0 {width} {height + 20}", role="img")


def plan(preview: Preview, words: Mapping[str, str]) -> Html:
    """The model from above with its front at the bottom, and a mark for each camera."""
    stance, (width, height) = preview.stance, _PLAN
    cameras = preview.cameras[:: len(preview.cameras) // 2000 + 1]
    places = stance.to_unit(np.array([camera.centre for camera in cameras]))
    low, high = np.minimum(places.min(axis=0), -0.8), np.maximum(places.max(axis=0), 0.8)
    far, middle = 1000.0, (low + high) / 2 * (1, 1, 0)
    focal = far * 0.88 * min(np.array(_PLAN) / (high - low)[:2])
    lens = Intrinsics(width, height, focal, focal, width / 2, height / 2)
    up, north = np.eye(3)[[2, 1]]
    above = Camera.looking_at("", lens, middle + far * up, middle, north)
    parts = [tag("image", href=preview.still(above), width=width, height=height)]
    for camera, (x, y) in zip(cameras, above.project(places)[0], strict=True):
        across, back, rise = stance.axes @ camera.rotation[2]
        turn = f"translate({x:.1f} {y:.1f}) rotate({-math.degrees(math.atan2(back, across)):.0f})"
        size = f" scale({1 if len(cameras) < 100 else 0.5})"
        dot = "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0"
        outline = dot if abs(rise) > 0.95 else "M-7-6L11 0L-7 6L-3 0Z"
        name, word = tag("title", camera.name), words.get(camera.name, "plain")
        parts.append(tag("path", name, d=outline, transform=turn + size, class_=word))
    return tag("svg", parts, viewBox=f"0 0 {width} {height}", class_="plan", role="img")
