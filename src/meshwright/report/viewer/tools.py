"""Measuring, scaling and cropping."""

from collections.abc import Callable
from typing import Any

import numpy as np

from meshwright.formats.shapes import positions
from meshwright.geometry import Array, Box
from meshwright.report.markup import length, tag
from meshwright.report.viewer.edits import Edited
from meshwright.report.viewer.server import as_text

_MARK = (255, 64, 129)
_REACH = 3.0
"""How far the crop's sliders go, in radii of the subject. At its end a slider cuts nothing off."""


def hint(*lines: str) -> str:
    """Small print for the panel, as the plain `str` that viser needs."""
    style = "padding:0 .75em .5em;font-size:.8em;overflow-wrap:anywhere"
    return as_text("".join(tag("div", line, style=style) for line in lines))


class Ruler:
    """Two clicks on the model measure a distance; its true length then sets the scale."""

    def __init__(
        self, server: Any, edited: Callable[[], Edited], edit: Callable[..., None]
    ) -> None:
        self.scene, self.edited, self.edit = server.scene, edited, edit
        self.ends: list[Array] = []
        with server.gui.add_folder("Measure"):
            self.active = server.gui.add_checkbox("Pick points", False)
            self.readout = server.gui.add_html("")
            self.true = server.gui.add_number("True length, m", 1.0, min=1e-6, step=1e-6)
            self.button = server.gui.add_button("Set scale", disabled=True)
        self.active.on_update(self._switch)
        self.button.on_click(self._set_scale)

    def _switch(self, _: Any) -> None:
        self.scene.remove_click_callback()
        if self.active.value:
            self.scene.on_click()(self._click)
        self.ends = []
        self._draw()

    def _click(self, event: Any) -> None:
        point = self.edited().pick(np.array(event.ray_origin), np.array(event.ray_direction))
        if point is not None:
            self.ends = [*self.ends, point] if len(self.ends) == 1 else [point]
            self._draw()

    def _distance(self) -> float:
        """In the model's own units, or 0 while there are not two ends."""
        apart = np.linalg.norm(self.ends[0] - self.ends[-1]) if self.ends else 0
        return float(apart * self.edited().stance.radius)

    def _set_scale(self, _: Any) -> None:
        if self._distance() and self.true.value > 0:
            self.edit(metres=self.true.value / self._distance())
            self._draw()

    def _draw(self) -> None:
        self.scene.remove_by_name("/ruler")
        self.scene.add_frame("/ruler", show_axes=False)
        for index, end in enumerate(self.ends):
            self.scene.add_icosphere(
                f"/ruler/{index}", 0.008, _MARK, position=end, cast_shadow=False
            )
        edited, words = self.edited(), ("Click a point on the model.", "Click a second point.")
        if distance := self._distance():
            text = length(distance * (edited.metres or 1), edited.unit or "units", 5)
            _add_lines(self.scene, "/ruler/line", np.array([self.ends]))
            self.scene.add_label("/ruler/label", text, position=np.mean(self.ends, axis=0))
            self.readout.content = hint(f"Distance: {text}")
        else:
            self.readout.content = hint(words[bool(self.ends)]) if self.active.value else ""
        self.button.disabled = not distance


class Crop:
    """A box that stands upright, as the model is shown."""

    def __init__(self, server: Any, edited: Edited, edit: Callable[..., None]) -> None:
        self.scene, points = server.scene, positions(edited.shown)
        bounds = np.array([(axis.min() - 0.01, axis.max() + 0.01) for axis in points.T], float)
        self.bounds = bounds.clip(-_REACH, _REACH)
        with server.gui.add_folder("Crop, in % of the model"):
            self.sliders = [
                server.gui.add_multi_slider(name, 0.0, 100.0, 0.5, (0.0, 100.0))
                for name in ("Left, right", "Front, back", "Bottom, top")
            ]
            buttons = server.gui.add_button_group("Box", ("Crop", "Undo"))
        for slider in self.sliders:
            slider.on_update(self._outline)

        @buttons.on_click
        def _(_: Any) -> None:
            if buttons.value == "Undo":
                for slider in self.sliders:
                    slider.value = (0.0, 100.0)
            edit(box=self._box())

    def _limits(self) -> tuple[Array, Array]:
        """(3, 2) the box's sides, and which of them are at the sliders' ends."""
        shares = np.array([slider.value for slider in self.sliders]) / 100
        return self.bounds[:, :1] + shares * np.diff(self.bounds), shares == (0, 1)

    def _box(self) -> Box | None:
        limits, open_ = self._limits()
        low, high = np.where(open_, (-np.inf, np.inf), limits).T.tolist()
        return None if open_.all() else Box(tuple(low), tuple(high))

    def _outline(self, _: Any) -> None:
        limits, open_ = self._limits()
        bits = np.indices((2, 2, 2)).reshape(3, -1).T
        edges = np.argwhere(np.triu(np.abs(bits[:, None] - bits).sum(axis=2) == 1))
        _add_lines(self.scene, "/box", limits[[0, 1, 2], bits][edges], visible=not open_.all())


def _add_lines(scene: Any, name: str, ends: Array, visible: bool = True) -> None:
    scene.add_line_segments(
        name, ends, _MARK, thickness=3, thickness_units="screen", visible=visible
    )
