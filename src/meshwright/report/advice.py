"""What to capture differently."""

from collections.abc import Sequence
from typing import Any

from meshwright.report.verdicts import ERROR, verdicts

_FEW_PHOTOS = 8
_FEW_VIEWS_PER_POINT = 2.5
_LITTLE_DEPTH = 0.15
_SMALL_SIDE, _WIDE_GAP, _LOW = 0.03, 45, 20
_SEEN_BY = ("no {}", "only one {}", "only two {}s")
_FROM = {"top": "above", "underside": "below", "back": "behind"}


def advise(report: dict[str, Any]) -> list[str]:
    advice = _on_photos(report) if "photos" in report else []
    if "frames" in report and (lost := report["frames"]["lost"]):
        advice.append(
            f"{lost} frames could not be tracked. Move slowly, keep corners or texture in view, "
            "and after a jump go back to a place seen before."
        )
    if "scans" in report and (apart := report["scans"]["left_out"]):
        advice.append(
            f"{_some(list(apart))} could not be used. Scan from places between the others, so that "
            "each scan shares a third of its surface with the next."
        )
    if any(each.subject == "Uncertainty" and each.word == "poor" for each in verdicts(report)):
        advice.append(
            "The surface is coarse for the subject's size. Go closer, or capture it at a higher "
            "resolution and with less noise."
        )
    sides = (report.get("surface") or {}).get("sides", {})
    return advice + _on_sides(sides, "photo" if "photos" in report else "view")


def _on_sides(sides: dict[str, Any], noun: str) -> list[str]:
    advice = []
    for count, words in enumerate(_SEEN_BY):
        weak = [n for n, s in sides.items() if s["views"] == count and s["share"] >= _SMALL_SIDE]
        if weak:
            subject = f"The {_listed(weak)} {'are' if weak[1:] else 'is'}"
            places = _listed([_FROM.get(name, f"the {name}") for name in weak])
            advice.append(
                f"{subject} seen well by {words.format(noun)}. Add {noun}s from {places}."
            )
    return advice


def _on_viewpoints(viewpoints: dict[str, Any]) -> list[str]:
    """Only for photos that go most of the way round: an arc is likely meant as one."""
    gap, (first, second), advice = viewpoints["widest_gap"], viewpoints["between"], []
    if _WIDE_GAP < gap < 150:
        advice.append(f"There is a gap of {gap} degrees between {first} and {second}. Fill it.")
    if gap < 150 and viewpoints["steepest"] < _LOW:
        advice.append("No photo looks down on the subject. Add a ring from about 45 degrees up.")
    return advice


def _on_photos(report: dict[str, Any]) -> list[str]:
    photos, cameras, advice = report["photos"], report["cameras"], []
    if photos["left_out"]:
        advice.append(
            f"{len(photos['left_out'])} of {photos['found']} photos were left out. Replace damaged "
            "ones; for those that share too little, add photos between them and the others."
        )
    if photos["used"] < _FEW_PHOTOS:
        advice.append(
            f"Only {photos['used']} photos were used. Twenty or more, 10 to 15 degrees apart, "
            "give a fuller and more accurate surface."
        )
    elif cameras["views_per_point"] < _FEW_VIEWS_PER_POINT:
        advice.append(
            "Most points are in only two photos. Take smaller steps, so that each part of the "
            "subject is in three or more."
        )
    if (error := cameras["reprojection_error"] or 0) > ERROR[1]:
        remedy = (
            "Try --cameras refine."
            if cameras["source"] == "given"
            else "Keep the zoom fixed and the subject still, and avoid motion blur."
        )
        advice.append(f"The cameras miss their points by {error:.1f} pixels on average. {remedy}")
    views = [view for view in report["views"] if view["depth_coverage"] is not None]
    if weak := [view["name"] for view in views if view["depth_coverage"] < _LITTLE_DEPTH]:
        advice.append(
            f"Little depth was found in {_some(weak)}. Fill the frame with the subject, and add "
            "views close to these. Sky and plain, shiny or clear surfaces give no depth."
        )
    return advice + (_on_viewpoints(report["viewpoints"]) if report.get("viewpoints") else [])


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _some(names: Sequence[str], limit: int = 4) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
