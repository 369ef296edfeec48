"""report.html: one file that fetches nothing, and names no folder of the user's."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from meshwright.report.charts import bar, columns, plan
from meshwright.report.document import document
from meshwright.report.facts import headline, left_out
from meshwright.report.markup import Html, joined, table, tag
from meshwright.report.preview import Preview
from meshwright.report.verdicts import ERROR, Verdict, verdicts, word_for

Report = dict[str, Any]
_PATHS = ("masks", "control", "checkpoint", "intrinsics")


def to_html(report: Report, preview: Preview | None = None) -> str:
    names = [PurePath(path).name for path in report.get("inputs", ())]
    title = names[0] + " and more" * (len(names) > 1) if names else "Reconstruction"
    views = [v for v in report.get("views", ()) if v["reprojection_error"] is not None]
    errors = [(v["name"], e := v["reprojection_error"], word_for(e, ERROR)) for v in views]
    layout = preview and preview.cameras and plan(preview, {name: w for name, _, w in errors})
    files = [(file["path"], f"{file['bytes'] / 1e6:.2f}") for file in report["files"]]
    main = [
        preview.html() if preview else "",
        tag("div", [_card(verdict) for verdict in verdicts(report)], class_="cards"),
        _section("Advice", _list(report["advice"] or ["Nothing in the capture stands out."])),
        _section("Notes", _list(report["notes"])),
        _section("Left out", table((), left_out(report).items())),
        _section("Result", table((), headline(report))),
        _pair(
            _section("Cameras", layout, "From above, with the front at the bottom."),
            _section("Coverage", _coverage(report.get("surface") or {})),
        ),
        _section(
            "Reprojection error",
            errors and columns(errors, "px"),
            "How far each photo's camera misses its points. Point at a column for its name.",
        ),
        _section("Targets", _targets(report.get("survey") or {}), "Errors are in centimetres."),
        _section("Overlaps", _overlaps(report.get("scans", {}).get("links", ()))),
        _section("Time and memory", _stages(report["stages"])),
        _folded("Photos used", _views(report.get("views", ()))),
        _folded("Files", table(("File", "MB"), files)),
        _folded("Settings", table((), _settings(report).items())),
    ]
    header = tag(
        "header", tag("h1", title), tag("p", f"A report by meshwright {report['meshwright']}")
    )
    body = tag("body", header, tag("main", main))
    return document(f"{title}: meshwright report", body, with_preview=preview is not None)


def _section(title: str, content: object, hint: str = "") -> Html:
    """Nothing if there is no content."""
    below = tag("p", hint, class_="hint") if hint else ""
    return tag("section", tag("h2", title), below, content) if content else Html()


def _folded(title: str, content: Html) -> Html:
    return content and tag("details", tag("summary", title), content)


def _pair(first: Html, second: Html) -> Html:
    return tag("div", first, second, class_="pair") if first or second else Html()


def _list(items: Sequence[str]) -> Html:
    return tag("ul", [tag("li", item) for item in items]) if items else Html()


def _card(verdict: Verdict) -> Html:
    word = tag("span", verdict.word, class_=f"word {verdict.word}")
    below = tag("b", verdict.figure), tag("p", verdict.meaning, class_="hint")
    return tag("div", word, verdict.subject, *below, class_="card")


def _coverage(surface: Report) -> Html:
    if "views" not in surface:
        return Html()
    shares = surface["views"]
    groups = {
        "none: filled or guessed": (shares[0], "poor"),
        "one or two": (sum(shares[1:3]), "fair"),
        "three or four": (sum(shares[3:5]), "good"),
        "five or more": (sum(shares[5:]), "good"),
    }
    counts = [(name, bar(f"{share:.0%}", share, word)) for name, (share, word) in groups.items()]
    most = max(side["views"] for side in surface["sides"].values()) or 1
    sides = [
        (name, f"{side['share']:.0%}", bar(str(n := side["views"]), n / most, word_for(n, (3, 2))))
        for name, side in sorted(surface["sides"].items(), key=lambda item: -item[1]["share"])
        if side["share"] >= 0.005
    ]
    return joined(
        [
            table(("Views that measured it", "Share of the surface"), counts),
            tag("p"),
            table(("Side that it faces", "Share", "Median views"), sides),
        ]
    )


def _stages(stages: Sequence[Report]) -> Html:
    longest, most = (max(s[key] for s in stages) or 1 for key in ("wall_seconds", "peak_memory_mb"))
    rows = (
        (
            stage["name"] + " (from an earlier run)" * stage["resumed"],
            bar(f"{stage['wall_seconds']:.1f}", stage["wall_seconds"] / longest),
            f"{stage['cpu_seconds']:.1f}",
            bar(f"{stage['peak_memory_mb']:,}", stage["peak_memory_mb"] / most),
        )
        for stage in stages
    )
    return table(("Stage", "Seconds", "CPU seconds", "Peak memory, MB"), rows)


def _views(views: Sequence[Report]) -> Html:
    rows = (
        (
            v["name"],
            f"{v['points']:,}",
            _or(v["reprojection_error"], ".2f"),
            _or(v["depth_coverage"], ".0%"),
        )
        for v in views
    )
    return table(("Photo", "Points", "Reprojection error, px", "Depth found"), rows)


def _targets(survey: Report) -> Html:
    def centimetres(errors: Sequence[float | None] | None) -> str:
        return ", ".join("none" if e is None else f"{100 * e:+.1f}" for e in errors or ())

    rows = (
        (t["name"], t["role"], t["marks"], centimetres(t["error"]), centimetres(t["leave_one_out"]))
        for t in survey.get("targets", ())
    )
    return table(("Target", "Role", "Marks", "Error in x, y, z", "When left out"), rows)


def _overlaps(links: Sequence[Report]) -> Html:
    rows = ((k["first"], k["second"], f"{k['overlap']:.0%}", f"{k['residual']:.3g}") for k in links)
    return table(("Scan", "And", "Overlap", "Residual"), rows)


def _settings(report: Report) -> Report:
    given = {name: value for name, value in report["settings"].items() if value is not None}
    paths = {
        name: PurePath(given[name]).name for name in _PATHS if isinstance(given.get(name), str)
    }
    methods = {f"{stage} method": name for stage, name in report["methods"].items()}
    return {"input": report["layout"]} | given | paths | methods


def _or(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)
