from dataclasses import replace

import numpy as np
import pytest

from meshwright.render import render
from meshwright.render.orbit import Stance, orbit
from meshwright.report import advise, to_html
from meshwright.report.coverage import surface_facts, viewpoint_facts
from meshwright.report.light import lighter
from meshwright.report.stance import in_unit_ball, stance_of
from meshwright.report.verdicts import verdicts
from meshwright.scenes.solids import ball

MARKUP = "<img src=x>&.jpg"


def report(used=20, left_out=(), error=0.4, views_per_point=4, coverage=0.6, source="estimate"):
    view = {"name": MARKUP, "points": 9, "reprojection_error": error, "depth_coverage": coverage}
    stage = {"name": "depth", "resumed": True, "wall_seconds": 1, "cpu_seconds": 2}
    return {
        "meshwright": "1",
        "layout": "photos",
        "settings": {},
        "methods": {"depth": "<lambda>"},
        "photos": {"found": used + len(left_out), "used": used, "left_out": dict(left_out)},
        "cameras": {
            "source": source,
            "points": 9,
            "views_per_point": views_per_point,
            "reprojection_error": error,
        },
        "views": [view],
        "cloud": None,
        "mesh": None,
        "notes": [MARKUP],
        "advice": [MARKUP],
        "stages": [stage | {"peak_memory_mb": 3}],
        "files": [{"path": MARKUP, "bytes": 1}],
    }


def test_a_good_capture_gets_no_advice():
    assert advise(report()) == []


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({"left_out": {"a.jpg": "is truncated"}}, "1 of 21 photos"),
        ({"used": 3}, "Only 3 photos"),
        ({"views_per_point": 2.1}, "smaller steps"),
        ({"error": 3, "source": "given"}, "--cameras refine"),
        ({"error": 3}, "motion blur"),
        ({"coverage": 0.0}, MARKUP),
    ],
)
def test_each_flaw_gets_its_advice(flaw, words):
    (advice,) = advise(report(**flaw))
    assert words in advice


def test_names_stay_text_everywhere_on_the_page():
    page = to_html(report(left_out={MARKUP: MARKUP}))
    assert "<img" not in page
    assert "<lambda>" not in page
    assert page.count("&lt;img src=x&gt;&amp;.jpg") == 7


def test_the_page_names_no_folder():
    facts = report() | {
        "inputs": ["/home/someone/statue"],
        "settings": {"masks": "/home/someone/m"},
    }
    assert "statue" in (page := to_html(facts)) and "someone" not in page


@pytest.mark.parametrize(("error", "word"), [(0.4, "good"), (1.2, "fair"), (3, "poor")])
def test_figures_come_with_a_word(error, word):
    assert {v.subject: v.word for v in verdicts(report(error=error))}["Cameras"] == word


def test_a_side_that_few_photos_see_is_named():
    mesh = ball((0, 0, 0), 1, rows=24)
    views = np.where(mesh.vertices[:, 2] > 0.5, 2, 6)
    mesh = replace(mesh, attributes={"views": views, "uncertainty": 1e-3 / views})
    surface = surface_facts(mesh, Stance.of(mesh.vertices, (0, 0, 1)))
    assert surface["views"][2] == pytest.approx(0.25, abs=0.04)
    (advice,) = advise(report() | {"surface": surface})
    assert advice == "The top is seen well by only two photos. Add photos from above."


def test_a_gap_and_a_low_ring_are_named():
    stance = Stance(np.zeros(3), 1.0, np.eye(3), elevation=5)
    cameras = orbit(stance, 18, (8, 6))
    viewpoints = viewpoint_facts(cameras[:4] + cameras[7:], stance)
    gap, low = advise(report() | {"viewpoints": viewpoints})
    assert "80 degrees between 003 and 007" in gap and "looks down" in low
    assert advise(report() | {"viewpoints": viewpoint_facts(cameras[:6], stance)}) == []


def test_a_light_copy_has_few_faces_and_looks_the_same(finished):
    mesh = in_unit_ball(finished[0].mesh, stance_of(finished[0].mesh))
    light = lighter(mesh, count := len(mesh.faces) // 3, 10**6)
    assert 0.5 * count < len(light.faces) < 1.3 * count
    camera = Stance(np.zeros(3), 1.0, np.eye(3)).camera((120, 90))
    assert np.abs(render(light, camera).astype(int) - render(mesh, camera)).mean() < 3
