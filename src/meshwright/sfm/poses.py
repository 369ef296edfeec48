"""Moving a set of cameras as a whole."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.align.similarity import scale_of
from meshwright.geometry import Array, Camera
from meshwright.geometry.arrays import transformed


def centred(cameras: Sequence[Camera]) -> tuple[list[Camera], Array]:
    """The cameras about their middle, and that middle. Map coordinates stall the adjustment."""
    middle = np.mean([camera.centre for camera in cameras], axis=0)
    return [_posed(camera, camera.rotation, camera.centre - middle) for camera in cameras], middle


def moved_onto(cameras: Sequence[Camera], targets: Sequence[Camera]) -> list[Camera]:
    """Cameras after the similarity that takes them nearest to their targets.

    The rotation is fitted to their axes as well, since centres along a line would leave it open.
    """
    here, there = (np.array([camera.centre for camera in group]) for group in (cameras, targets))
    middle = there.mean(axis=0)
    here, there = here - here.mean(axis=0), there - middle
    spread_here, spread_there = here.std(), there.std()
    source = np.vstack([here / spread_here, *(camera.rotation for camera in cameras)])
    target = np.vstack([there / spread_there, *(camera.rotation for camera in targets)])
    turn = Rotation.align_vectors(target, source)[0].as_matrix()
    centres = here @ turn.T * (spread_there / spread_here) + middle
    return [_posed(c, c.rotation @ turn.T, at) for c, at in zip(cameras, centres, strict=True)]


def carried(cameras: Sequence[Camera], new_from_old: Array) -> list[Camera]:
    """Cameras after a 3x4 similarity of the world."""
    turn = new_from_old[:, :3] / scale_of(new_from_old)
    return [_posed(c, c.rotation @ turn.T, transformed(new_from_old, c.centre)) for c in cameras]


def _posed(camera: Camera, rotation: Array, centre: Array) -> Camera:
    return replace(camera, cam_from_world=np.column_stack([rotation, -rotation @ centre]))
