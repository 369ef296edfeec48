"""A report's main figures, each with a plain word on whether it is good."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from meshwright.report.markup import length

ERROR = (0.8, 1.5)
"""The limits of good and of fair, as for each of these: reprojection errors in pixels,"""
USED = (0.95, 0.75)
"""the share of the input that was used,"""
COVERED = (0.8, 0.55)
"""the share of the surface that three views measured,"""
DOUBT = (1 / 1000, 1 / 300)
"""and the median uncertainty over the subject's size."""


class Verdict(NamedTuple):
    subject: str
    figure: str
    word: str
    meaning: str


def word_for(value: float, limits: tuple[float, float]) -> str:
    good, fair = limits
    sign = 1 if good < fair else -1
    return (
        "good" if sign * value <= sign * good else "fair" if sign * value <= sign * fair else "poor"
    )


def verdicts(report: dict[str, Any]) -> Iterator[Verdict]:
    for name in ("photos", "frames", "scans"):
        if part := report.get(name):
            missing = len(part["left_out"])
            used = part["used"] if "used" in part else len(part["files"]) - missing
            word, meaning = word_for(used / (used + missing), USED), "were placed and used"
            yield Verdict(name.title(), f"{used} of {used + missing}", word, meaning)
    if (error := report.get("cameras", {}).get("reprojection_error")) is not None:
        meaning = f"mean reprojection error; up to {ERROR[0]} px is good"
        yield Verdict("Cameras", f"{error:.2f} px", word_for(error, ERROR), meaning)
    if not (surface := report.get("surface")):
        return
    if "views" in surface:
        share, meaning = sum(surface["views"][3:]), "of the surface has three views or more"
        yield Verdict("Coverage", f"{share:.0%}", word_for(share, COVERED), meaning)
    median, worst = surface["uncertainty"]["median"], surface["uncertainty"]["worst_tenth"]
    relative, unit = median / surface["size"], surface["unit"] or "units"
    meaning = f"the median, {100 * relative:.2g}% of the subject's size; "
    meaning += f"a tenth is over {length(worst, unit)}"
    yield Verdict("Uncertainty", length(median, unit), word_for(relative, DOUBT), meaning)
