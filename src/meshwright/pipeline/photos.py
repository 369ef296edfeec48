"""The main path from photos."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from meshwright.formats.layouts import Capture
from meshwright.pipeline.cameras import camera_source, find_cameras, photos_of
from meshwright.pipeline.control import Survey, open_survey
from meshwright.pipeline.dense import check_dense, run_dense
from meshwright.pipeline.inputs import open_inputs
from meshwright.pipeline.job import Job, Outcome
from meshwright.pipeline.keyframes import with_keyframes
from meshwright.pipeline.outputs import map_placement, upright_placement
from meshwright.pipeline.summary import photo_facts
from meshwright.pipeline.survey import place_cameras, with_maps


def recognises(inputs: Sequence[Any]) -> bool:
    return True


def open_input(job: Job) -> tuple[Capture, Survey | None]:
    """Control can name a video's keyframes, so it is read only once those are chosen."""
    check_dense(job)
    capture = open_inputs(job)
    return capture, None if capture.videos else open_survey(capture, job)


def run(opened: tuple[Capture, Survey | None], job: Job) -> Outcome:
    capture = with_keyframes(opened[0], job)
    survey = opened[1] or open_survey(capture, job)
    source = camera_source(capture, job.settings.cameras)
    source = "refine" if source == "given" and survey.adjusts else source
    settings = replace(job.settings, cameras=source)
    capture, model = find_cameras(capture, settings, job)
    photos = photos_of(model, capture.photos)
    placed = place_cameras(model, photos, survey, job, given=source != "estimate")
    result = run_dense(photos, placed.model, job)
    result, survey_facts = with_maps(result, photos, placed, survey, job)
    glb_from_world = map_placement(result.mesh)
    if glb_from_world is None and source == "estimate":
        glb_from_world = upright_placement(result)
    facts = photo_facts(capture, settings, job.chosen, result)
    facts |= {"survey": survey_facts, "notes": [*facts["notes"], *placed.notes]}
    return Outcome(result, facts, glb_from_world)
