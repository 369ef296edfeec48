"""The facts of a run, as report.json holds them."""

import json
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from meshwright import __version__
from meshwright.formats.layouts import Capture
from meshwright.geometry import Array, Mesh
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.settings import Settings
from meshwright.report import advise
from meshwright.report.coverage import surface_facts, viewpoint_facts
from meshwright.report.preview import Preview


def summarise(job: Job, outcome: Outcome, preview: Preview | None = None) -> dict[str, Any]:
    result = outcome.result
    report = {
        "meshwright": __version__,
        "inputs": [str(item.resolve()) for item in job.inputs if isinstance(item, Path)],
        "settings": asdict(job.settings),
        "methods": job.used,
        **outcome.facts,
        "cloud": result.cloud and {"points": len(result.cloud.points)},
        "mesh": result.mesh and _mesh(result.mesh),
        "glb_from_world": outcome.glb_from_world,
    }
    if preview and result.mesh:
        report["surface"] = surface_facts(result.mesh, preview.stance)
    if preview and "photos" in report:
        report["viewpoints"] = viewpoint_facts(result.cameras, preview.stance)
    report = json.loads(json.dumps(report, default=lambda numpy_value: numpy_value.tolist()))
    return report | {"advice": advise(report)}


def photo_facts(
    capture: Capture, settings: Settings, chosen: Collection[str], result: Reconstruction
) -> dict[str, Any]:
    model, errors = result.model, result.model.reprojection_errors()
    used, left_out = len(model.cameras), dict(capture.left_out)
    notes = list(capture.notes)
    if "mapper" in chosen and settings.cameras != "estimate":
        notes.append("No mapper ran, as the input has cameras; --cameras estimate ignores them.")
    return {
        "layout": capture.layout,
        "settings": asdict(settings),
        "photos": {"found": used + len(left_out), "used": used, "left_out": left_out},
        "cameras": {
            "source": settings.cameras,
            "points": len(model.points),
            "views_per_point": round(len(errors) / max(len(model.points), 1), 2),
            "reprojection_error": _mean(errors),
        },
        "views": _views(result, errors),
        "notes": notes,
    }


def _views(result: Reconstruction, errors: Array) -> list[dict[str, Any]]:
    known = {each.camera.name: _mean(each.depth > 0) for each in result.depths}
    return [
        {
            "name": camera.name,
            "points": len(rows),
            "reprojection_error": _mean(errors[rows]),
            "depth_coverage": known.get(camera.name, 0.0) if known else None,
        }
        for camera, rows in zip(result.cameras, result.model.observations(), strict=True)
    ]


def _mesh(mesh: Mesh) -> dict[str, Any]:
    return {
        "vertices": len(mesh.vertices),
        "faces": len(mesh.faces),
        "low": mesh.frame.to_world(mesh.vertices.min(axis=0)),
        "high": mesh.frame.to_world(mesh.vertices.max(axis=0)),
        "texture_pages": [page.shape[1::-1] for page in mesh.texture.pages] if mesh.texture else [],
    }


def _mean(values: Array) -> float | None:
    finite = values[np.isfinite(values)]
    return round(float(finite.mean()), 3) if len(finite) else None
