import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from meshwright.geometry import Camera, Intrinsics
from meshwright.sfm import estimate_up

LEVEL = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
UNTURNED = np.eye(3)
ROUND = range(0, 360, 20)
CAPTURES = {  # Degrees of heading, pitch and roll.
    "orbit": [(heading, -30, 0) for heading in ROUND],
    "steep orbit": [(heading, -70, 0) for heading in ROUND],
    "arc": [(heading, -35, 0) for heading in range(0, 70, 10)],
    "facade": [(0, 0, 0)] * 8,
    "facade looked up at": [(heading, 15, 0) for heading in range(-30, 31, 10)],
    "ceiling": [(heading, 50, 0) for heading in ROUND],
    "drone": [(0, -90, 0), (180, -90, 0)] * 6,
    "sideways orbit": [(heading, -15, 90) for heading in ROUND],
    "orbit with two sideways": [(h, -30, 90 * (h in (0, 100))) for h in ROUND],
}


@pytest.mark.parametrize("capture", CAPTURES)
@given(seed=st.integers(0, 10**6))
def test_up_is_found_in_any_frame(capture, seed):
    random = np.random.default_rng(seed)
    world = Rotation.random(rng=random).as_matrix()
    angles = CAPTURES[capture] + random.uniform(-0.5, 0.5, (len(CAPTURES[capture]), 3))
    assert estimate_up(posed(angles, world)) @ world[:, 2] > np.cos(np.radians(5))


def posed(angles, world=UNTURNED):
    turns = Rotation.from_euler("ZXY", angles, degrees=True).as_matrix()
    poses = (LEVEL @ turn.T @ world.T for turn in turns)
    return [
        Camera("", Intrinsics(1, 1, 1, 1, 0, 0), np.column_stack([p, np.zeros(3)])) for p in poses
    ]


@pytest.mark.parametrize(("pitch", "normal"), [(25, 1), (-10, 1), (-45, 2)])
def test_a_wall_or_floor_tells_the_pitch_of_cameras_that_face_one_way(pitch, normal):
    points = np.random.default_rng(0).normal(size=(500, 3)) * (1.002 - np.eye(3)[normal])
    assert estimate_up(posed([(0, pitch, 0)] * 6), points)[2] > np.cos(np.radians(1))


@pytest.mark.parametrize("degrees", [90, 180])
def test_an_object_that_was_turned_over_stands_as_it_first_did(degrees):
    over = Rotation.from_euler("X", degrees, degrees=True).as_matrix()
    cameras = posed(CAPTURES["orbit"]) + posed(CAPTURES["orbit"], over)
    assert estimate_up(cameras)[2] > np.cos(np.radians(2))
