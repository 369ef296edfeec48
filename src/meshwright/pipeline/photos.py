"""The main path from photos."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from meshwright.formats.layouts import Capture
from meshwright.pipeline.cameras import camera_source, find_cameras, photos_of
from meshwright.pipeline.dense import check_dense, run_dense
from meshwright.pipeline.inputs import open_inputs
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.outputs import upright_placement
from meshwright.pipeline.summary import photo_facts


def recognises(inputs: Sequence[Any]) -> bool:
    return True


def open_input(job: Job) -> Capture:
    check_dense(job)
    return open_inputs(job)


def run(capture: Capture, job: Job) -> Outcome:
    settings = replace(job.settings, cameras=camera_source(capture, job.settings.cameras))
    capture, model = find_cameras(capture, settings, job)
    result = run_dense(photos_of(model, capture.photos), model, job)
    glb_from_world = upright_placement(result) if settings.cameras == "estimate" else None
    return Outcome(result, photo_facts(capture, settings, job.chosen, result), glb_from_world)
