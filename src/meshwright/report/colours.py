"""Attributes as colours, from blue for the best to red for the worst."""

from dataclasses import dataclass

import numpy as np

from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.report.markup import Html, length, tag

RAMP = np.array([(40, 70, 190), (110, 200, 220), (250, 215, 80), (190, 25, 35)])


@dataclass(frozen=True, eq=False)
class Colouring:
    levels: Array
    """(V,) from 0 to 1."""
    ticks: list[str]
    """What each of the ramp's colours stands for."""
    caption: str

    def key(self) -> Html:
        stops = ",".join("rgb({} {} {})".format(*colour) for colour in RAMP)
        bar = f"height:.6em;border-radius:.3em;background:linear-gradient(90deg,{stops})"
        ticks = [tag("span", tick) for tick in self.ticks]
        row = "display:flex;justify-content:space-between"
        return tag("div", self.caption, tag("div", style=bar), tag("div", ticks, style=row))


def ramp(levels: Array) -> Array:
    """(N, 3) uint8 colours of levels from 0 to 1."""
    channels = [np.interp(levels, np.linspace(0, 1, len(RAMP)), stops) for stops in RAMP.T]
    return np.rint(np.column_stack(channels)).astype(np.uint8)


def colourings(shape: Mesh | PointCloud) -> dict[str, Colouring]:
    """Those that the shape has the attributes for, by name."""
    found, known = {}, {name: np.nan_to_num(values) for name, values in shape.attributes.items()}
    if "uncertainty" in known:
        values = known["uncertainty"]
        stops = (float(np.median(values)) or float(values.max()) or 1) * 2.5 ** np.arange(-1, 3)
        levels = np.interp(np.log(values.clip(stops[0])), np.log(stops), np.linspace(0, 1, 4))
        ticks = [length(stop, shape.frame.unit) for stop in stops]
        found["Uncertainty"] = Colouring(levels, ticks, "How far off the surface may be")
    if "views" in known:
        levels = np.interp(known["views"], (0, 2, 4, 8), np.linspace(1, 0, 4))
        found["Coverage"] = Colouring(levels, ["8+", "4", "2", "0"], "Views that measured it")
    if "confidence" in known:
        levels = 1 - known["confidence"].astype(float).clip(0, 1)
        found["Confidence"] = Colouring(levels, ["1", "0.67", "0.33", "0"], "Confidence")
    return found
