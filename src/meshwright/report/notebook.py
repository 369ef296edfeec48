"""Meshes, clouds and results in a notebook. Each is a page in a frame, which needs no kernel."""

from typing import Any

from meshwright.geometry import Mesh, PointCloud, SparseModel
from meshwright.report.document import document
from meshwright.report.facts import headline, size_of
from meshwright.report.markup import table, tag
from meshwright.report.preview import Preview


def shape_as_html(shape: Mesh | PointCloud) -> str:
    row = "Mesh" if isinstance(shape, Mesh) else "Cloud", size_of(shape)
    return _framed(Preview.of_run(shape, SparseModel(())), [row])


def result_as_html(
    report: dict[str, Any], shape: Mesh | PointCloud | None, model: SparseModel
) -> str:
    return _framed(Preview.of_run(shape, model), headline(report) if report else [])


def _framed(preview: Preview | None, rows: list[tuple[str, str]]) -> str:
    body = tag("body", preview.html() if preview else "", table((), rows), class_="bare")
    page = document("meshwright", body, with_preview=preview is not None)
    style = f"width:100%;height:{410 * bool(preview) + 29 * len(rows) + 14}px;border:0"
    return tag("iframe", srcdoc=page, sandbox="allow-scripts", style=style)
