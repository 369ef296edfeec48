"""The `survey` part of a report in words: scale, place on the map, accuracy and calibration."""

from typing import Any

_SOURCES = {"control": "ground control", "gps": "GPS", "distances": "a known distance"}
_ERRORS = {
    "gps": ("GPS", "cameras"),
    "control": ("Control", "points"),
    "leave_one_out": ("Leave-one-out", "points"),
    "check": ("Check points", "points"),
}
_LENSES_SHOWN = 3


def survey_lines(report: dict[str, Any]) -> list[tuple[str, str]]:
    """Pairs of a subject and a line about it. There are none if the report has no `survey`."""
    facts = report.get("survey")
    if not facts:
        return []
    rows = [("Scale", _scale(facts))]
    if facts.get("crs"):
        rows += [("CRS", facts["crs_name"]), ("Heights", facts["height_datum"])]
    for key, (subject, things) in _ERRORS.items():
        if found := facts.get(key):
            text = f"{found['count']} {things}, RMSE {_length(found['horizontal_rmse'])} horizontal"
            if found["vertical_rmse"] is not None:
                text += f", {_length(found['vertical_rmse'])} vertical"
            rows.append((subject, text))
    for row in facts.get("distances", ()):
        text = f"{row['first']} to {row['second']} is {_length(row['length'])}"
        rows.append(("Distance", f"{text}, and off by {_length(abs(row['error']))}"))
    rows += [("Rejected", f"{name}: {why}") for name, why in facts.get("rejected", {}).items()]
    if facts.get("ground_pixel"):
        rows.append(("Ground pixel", _length(facts["ground_pixel"])))
    rows += [("Lens", _lens(lens)) for lens in facts.get("calibration", ())[:_LENSES_SHOWN]]
    if maps := facts.get("maps"):
        text = f"heights in cells of {_length(maps['cell'])}, {maps['ground_share']:.0%} ground"
        rows.append(("Maps", text + f", in {maps['crs_name']}" * (maps["crs"] != facts["crs"])))
    return rows


def _scale(facts: dict[str, Any]) -> str:
    if facts["scale"] == "arbitrary":
        return "arbitrary; GPS, ground control or a scale.txt would set it"
    if facts["scale"] == "given":
        return "the input's" + (f", unit: {facts['unit']}" if facts.get("unit") else "")
    sources = " and ".join(words for key, words in _SOURCES.items() if facts.get(key))
    return f"from {sources}, unit: {facts['unit']}"


def _length(metres: float) -> str:
    if metres >= 1:
        return f"{metres:.2f} m"
    return f"{100 * metres:.1f} cm" if metres >= 0.01 else f"{1000 * metres:.2f} mm"


def _lens(lens: dict[str, Any]) -> str:
    text = "{width}x{height}, focal {fx:.1f} px, centre {cx:.1f} {cy:.1f}".format(**lens)
    terms = " ".join(f"{value:.4f}" for value in lens["distortion"])
    return f"{text}, {lens['model']} {terms}".strip()
