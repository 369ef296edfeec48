"""Georeferencing of sparse models whose true cameras are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from meshwright.align.similarity import affine
from meshwright.errors import InputError
from meshwright.geometry import Camera, Intrinsics, SparseModel
from meshwright.geometry.control import Control, Distance, Fix, Mark, Target
from meshwright.georef.place import COARSE, georeference
from meshwright.scenes.scene import in_view, on_circle
from meshwright.sfm import estimate_up

UTM, PLACE = "EPSG:32632", np.array([680_000.0, 5_250_000.0, 400.0])  # The map is true here.
LENS = Intrinsics(1000, 750, 900, 900, 500, 375, "SIMPLE_RADIAL", (-0.05,))
SPOTS = np.array([(x, y, 0.1 * x * (y == 0)) for x in (-28.0, 0, 28) for y in (-22.0, 0, 22)])
PIXEL = 60 / 900


def observed(poses, points):
    cameras = [Camera.looking_at(f"{i}.jpg", LENS, *pose) for i, pose in enumerate(poses)]
    seen = np.array([sees(camera, points) for camera in cameras])
    points, seen = points[seen.sum(axis=0) > 2], seen[:, seen.sum(axis=0) > 2]
    views, rows = np.nonzero(seen)
    pixels = np.stack([camera.project(points)[0] for camera in cameras])[views, rows]
    pixels += np.random.default_rng(0).normal(0, 0.2, pixels.shape)
    return SparseModel(tuple(cameras), points, np.zeros(points.shape, "u1"), rows, views, pixels)


def sees(camera, points):
    return in_view(camera, *camera.with_intrinsics(LENS.pinhole()).project(points))


def flown(places, view=(0, 0, -1), top=(0, 1, 0)):
    random = np.random.default_rng(1)
    centres = [np.array([x, y, 60.0]) for x, y in places]
    poses = [(at, at + view + random.normal(0, 0.005, 3), top) for at in centres]
    return observed(poses, random.uniform((-80, -110, -2), (80, 110, 2), (1200, 3)))


def ring(radius):
    poses = [(on_circle(radius, 30 * i, radius / 3), np.zeros(3), (0, 0, 1)) for i in range(12)]
    return observed(poses, np.random.default_rng(2).uniform(-0.25, 0.25, (150, 3)) * radius)


@pytest.fixture(scope="module")
def block():
    return flown([(x, y) for x in (-30, -10, 10, 30) for y in (-24, -8, 8, 24)])


def fixes(truth, error, stated=None, shift=0):
    noise = np.random.default_rng(3).normal(shift, error, (len(truth.cameras), 3))
    pairs = zip(truth.cameras, noise, strict=True)
    return tuple(Fix(c.name, tuple(PLACE + c.centre + off), stated, stated) for c, off in pairs)


def targets(truth, spots=SPOTS, error=0.0, checks=()):
    random = np.random.default_rng(4)

    def marks(spot):
        views = [camera for camera in truth.cameras if sees(camera, spot[None])[0]]
        pixels = [camera.project(spot[None])[0][0] + random.normal(0, 0.3, 2) for camera in views]
        return tuple(Mark(c.name, tuple(at)) for c, at in zip(views, pixels, strict=True))

    return [
        Target(f"t{i}", marks(spot), tuple(PLACE + spot + random.normal(0, error, 3)), i in checks)
        for i, spot in enumerate(spots)
    ]


def placed(truth, control, **options):
    """From an arbitrary frame, as cameras are estimated."""
    model = truth.moved(affine(0.07 * Rotation.from_rotvec([2, -1, 0.5]).as_matrix(), [3, 1, -2]))
    options.setdefault("focals", dict.fromkeys((c.name for c in truth.cameras), LENS.focal))
    return georeference(model, control, estimate_up(model.cameras, model.points), **options)


def point_error(result, truth, unit=1):
    errors = result.model.points * unit - PLACE - truth.points
    return np.median(np.linalg.norm(errors, axis=1))


def tilt(result, truth):
    turn = result.model.cameras[0].rotation.T @ truth.cameras[0].rotation
    return np.degrees(np.arccos(min(turn[2, 2], 1)))


def test_gps_places_a_flight_and_a_stale_position_is_rejected(block):
    good = fixes(block, 1.0)
    stale = replace(good[5], position=tuple(PLACE + 900))
    result = placed(block, Control(UTM, (*good[:5], stale, *good[6:])))
    assert list(result.facts["rejected"]) == ["5.jpg"]
    assert point_error(result, block) < 2
    assert tilt(result, block) < 1
    assert 0.7 < result.facts["gps"]["horizontal_rmse"] < 2


def test_positions_count_by_their_stated_accuracy(block):
    mixed = fixes(block, 0.02, 0.02)[::3] + fixes(block, 1.0, 3.0, shift=2)[1::3]
    centres = [c.centre for c in placed(block, Control(UTM, mixed)).model.cameras]
    assert np.abs(centres - PLACE - [c.centre for c in block.cameras]).max() < 0.1


def test_rtk_takes_out_a_dome_that_a_wrong_lens_left(block):
    def domed(camera):
        x, y, _ = camera.centre
        turned = camera.rotation @ Rotation.from_rotvec([y / 1000, -x / 1000, 0]).as_matrix()
        pose = np.column_stack([turned, -turned @ (camera.centre - (0, 0, (x * x + y * y) / 2000))])
        return Camera(camera.name, replace(LENS, distortion=(-0.02,)), pose)

    points = block.points - np.outer(np.sum(block.points[:, :2] ** 2, axis=1) / 2000, (0, 0, 1))
    bent = replace(block, cameras=tuple(map(domed, block.cameras)), points=points)
    heights = placed(bent, Control(UTM, fixes(block, 0.02, 0.02))).model.points[:, 2]
    bow = np.polyfit(np.sum(block.points[:, :2] ** 2, axis=1), heights - block.points[:, 2], 1)[0]
    assert abs(bow) < 0.1 / 2000


@pytest.mark.parametrize(
    ("view", "top", "pitch"),
    [
        ((0, 0, -1), (0, 1, 0), None),
        ((0, 0, -1), (1, 0, 0), None),
        ((0, 0.7, -1), (0, 0, 1), None),
        ((0.7, 0, -1), (0, 0, 1), None),
        ((0.2, 0, -1), (0, 0, 1), -78.7),
    ],
)
def test_a_straight_flight_does_not_roll_about_its_line(view, top, pitch):
    line = flown([(0, y) for y in range(-60, 61, 12)], view, top)
    pitches = {camera.name: pitch for camera in line.cameras if pitch}
    result = placed(line, Control(UTM, fixes(line, 1.0)), pitches=pitches)
    assert tilt(result, line) < 1.5
    assert point_error(result, line) < 3


def test_a_walk_past_a_facade_stays_upright():
    poses = [((x, -12, 1.6), (x, 0, 1.6), (0, 0, 1)) for x in range(-30, 31, 3)]
    wall = np.random.default_rng(5).uniform((-35, -0.3, 0), (35, 0.3, 6), (800, 3))
    walk = observed(poses, wall)
    assert tilt(placed(walk, Control(UTM, fixes(walk, 1.0))), walk) < 2


def test_without_altitudes_the_cameras_give_the_tilt():
    truth = ring(40)
    flat = tuple(replace(f, position=(*f.position[:2], np.nan)) for f in fixes(truth, 1.0))
    result = placed(truth, Control(UTM, flat))
    assert tilt(result, truth) < 0.5
    assert result.facts["gps"]["vertical_rmse"] is None


@pytest.mark.parametrize("error", [0.3, 4.0, 60.0])
def test_a_phones_gps_gives_a_small_object_no_scale(error):
    truth = ring(1.0)
    result = placed(truth, Control(UTM, fixes(truth, error)))
    assert (result.crs, result.facts["scale"], result.notes) == (None, "arbitrary", (COARSE,))


def test_a_distance_sets_the_scale():
    truth, ends = ring(1.0), np.array([(0.2, 0, 0), (-0.1, 0, 0)])
    marked = tuple(replace(t, marks=t.marks[1:4], position=None) for t in targets(truth, ends))
    result = placed(truth, Control(targets=marked, distances=(Distance("t0", "t1", 0.3),)))
    first, opposite = (result.model.cameras[i].centre for i in (0, 6))
    assert np.linalg.norm(first - opposite) == pytest.approx(2, rel=0.005)


def test_control_outweighs_shifted_gps_and_check_points_move_nothing(block):
    marked, gps = targets(block, checks=(1, 3, 5, 7)), fixes(block, 1.0, shift=20)
    result = placed(block, Control(UTM, gps, tuple(marked)))
    check = result.facts["check"]
    assert check["count"] == 4
    assert max(check["horizontal_rmse"], check["vertical_rmse"]) < PIXEL
    assert result.facts["gps_shift"] == pytest.approx([-20] * 3, abs=1)
    marked[1] = replace(marked[1], position=tuple(np.add(marked[1].position, (0, 0, 1))))
    again = placed(block, Control(UTM, gps, tuple(marked)))
    assert np.array_equal(again.model.points, result.model.points)
    assert again.facts["targets"][1]["error"][2] == pytest.approx(-1, abs=0.15)


def test_one_control_point_gives_gps_its_datum(block):
    control = Control(UTM, fixes(block, 0.02, 0.02, shift=20), tuple(targets(block)[4:5]))
    assert point_error(placed(block, control), block) < 2 * PIXEL


@pytest.mark.parametrize("slip", [(0, 0, 1.5), (0.8, 0, 0), (0, 1000, 0)])
def test_a_wrong_mark_and_a_mistyped_coordinate_are_rejected(block, slip):
    marked = targets(block, error=0.02)
    wrong = replace(marked[2].marks[0], pixel=(500.0, 20.0))
    marked[2] = replace(marked[2], marks=(wrong, *marked[2].marks[1:]))
    marked[3] = replace(marked[3], position=tuple(np.add(marked[3].position, slip)))
    result = placed(block, Control(UTM, targets=tuple(marked)))
    assert set(result.facts["rejected"]) == {f"t2 in {wrong.photo}", "t3"}
    assert point_error(result, block) < 2 * PIXEL


def test_leave_one_out_errors_are_those_of_leaving_a_point_out(block):
    marked = targets(block, error=0.3)
    rows = placed(block, Control(UTM, targets=tuple(marked))).facts["targets"]
    marked[0] = replace(marked[0], check=True)
    held_out = placed(block, Control(UTM, targets=tuple(marked))).facts["targets"][0]["error"]
    assert rows[0]["leave_one_out"] == pytest.approx(held_out, abs=0.1)
    assert rows[0]["error"] != pytest.approx(held_out, abs=0.1)


def test_three_points_leave_nothing_to_leave_out(block):
    facts = placed(block, Control(UTM, targets=tuple(targets(block, SPOTS[[0, 2, 7]])))).facts
    assert (facts["control"]["count"], facts["leave_one_out"]) == (3, None)


def test_swapped_axes_are_refused(block):
    gps = [replace(f, position=f.position[1::-1] + f.position[2:]) for f in fixes(block, 1.0)]
    with pytest.raises(InputError, match="easting"):
        placed(block, Control(UTM, tuple(gps)))
    marked = [replace(t, position=t.position[1::-1] + t.position[2:]) for t in targets(block)]
    with pytest.raises(InputError, match="easting"):
        placed(block, Control(UTM, targets=tuple(marked)))
