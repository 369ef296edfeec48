"""A report's main facts in words, for the terminal and the page."""

from typing import Any

from meshwright.geometry import Mesh, PointCloud
from meshwright.report.markup import length
from meshwright.report.survey import survey_lines

_SOURCES = {"given": "as given", "refine": "given, then refined", "estimate": "estimated"}
_SIDES = {
    "file": "as given",
    "scanner": "facing the scanner",
    "above": "facing up",
    "winding": "facing outward, by winding numbers",
    "neighbours": "in agreement with their neighbours, as the surface has no inside",
}


def headline(report: dict[str, Any]) -> list[tuple[str, str]]:
    """Pairs of a subject and a line about it."""
    mesh = report["mesh"]
    rows = _photos(report) if "photos" in report else []
    if "frames" in report:
        rows = _frames(report)
    rows += _scans(report["scans"]) if "scans" in report else []
    rows += survey_lines(report)
    if report["cloud"]:
        rows.append(("Cloud", f"{report['cloud']['points']:,} points"))
    if mesh:
        rows.append(("Mesh", f"{mesh['faces']:,} faces, {mesh['vertices']:,} vertices"))
    if mesh and mesh["texture_pages"]:
        rows.append(("Texture", _pages(mesh["texture_pages"])))
    if surface := report.get("surface"):
        median, worst = (length(v, surface["unit"]) for v in surface["uncertainty"].values())
        rows.append(("Uncertainty", f"median {median}; a tenth of the surface is over {worst}"))
    wall, cpu = (sum(s[key] for s in report["stages"]) for key in ("wall_seconds", "cpu_seconds"))
    peak = max(stage["peak_memory_mb"] for stage in report["stages"])
    return [*rows, ("Time", f"{wall:.1f} s, {cpu:.1f} s of CPU, at most {peak:,} MB")]


def size_of(shape: Mesh | PointCloud) -> str:
    return (
        f"{len(shape.faces):,} faces"
        if isinstance(shape, Mesh)
        else f"{len(shape.points):,} points"
    )


def left_out(report: dict[str, Any]) -> dict[str, str]:
    """By name, why a part of the input was not used."""
    parts = (part for part in report.values() if isinstance(part, dict))
    return {name: why for part in parts for name, why in part.get("left_out", {}).items()}


def _photos(report: dict[str, Any]) -> list[tuple[str, str]]:
    photos, cameras = report["photos"], report["cameras"]
    fit = f"{_SOURCES[cameras['source']]}, {cameras['points']:,} points"
    if cameras["reprojection_error"] is not None:
        fit += f", {cameras['reprojection_error']:.2f} px mean reprojection error"
    rows = [("Photos", f"{photos['used']} of {photos['found']} used"), ("Cameras", fit)]
    shares = [v["depth_coverage"] for v in report["views"] if v["depth_coverage"] is not None]
    if shares:
        rows.append(("Depth", f"found for {sum(shares) / len(shares):.0%} of the pixels"))
    return rows


def _frames(report: dict[str, Any]) -> list[tuple[str, str]]:
    frames, sensor, tracking = report["frames"], report["sensor"], report["tracking"]
    found = frames["used"] + len(frames["left_out"])
    tracked = "tracked; loops closed: {loops}, recoveries: {recoveries}"
    depth = "median {median_depth:.3g} m, at {depth_scale:g} stored units a metre".format(**sensor)
    return [
        ("Frames", f"{frames['used']} of {found} used ({report['layout']})"),
        ("Poses", tracked.format(**tracking) if tracking else "as given"),
        ("Depth", f"{depth}; cells of {report['settings']['voxel']:g}"),
    ]


def _scans(scans: dict[str, Any]) -> list[tuple[str, str]]:
    files, dropped = scans["files"], scans["outliers"] + scans["flagged"]
    used, points = len(files) - len(scans["left_out"]), sum(file["points"] for file in files)
    rows = [("Scans", f"{used} of {len(files)} used, {points:,} points")]
    if scans["links"]:
        worst = max(link["residual"] for link in scans["links"])
        rows.append(
            ("Registration", f"overlaps: {len(scans['links'])}, largest residual: {worst:.3g}")
        )
    rows.append(("Cleaning", f"{dropped:,} outliers dropped, {scans['merged']:,} points merged"))
    return [*rows, ("Normals", _SIDES[scans["oriented_by"]])]


def _pages(sizes: list[list[int]]) -> str:
    width, height = max(sizes, key=lambda size: size[0] * size[1])
    return f"{len(sizes)} pages of up to {width}x{height}" if sizes[1:] else f"{width}x{height}"
