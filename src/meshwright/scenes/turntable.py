"""An object on a turntable, before a patterned room that stands still."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from meshwright.geometry import Array, Camera
from meshwright.scenes.lighting import Lamp
from meshwright.scenes.materials import Material
from meshwright.scenes.scene import Scene, Size, along_path, on_circle
from meshwright.scenes.solids import ball, tube, turn


class TurntableScene(Scene):
    """Its frame is the object's, in which the cameras go round. The room is no part of its mesh."""

    def picture(self, camera: Camera) -> Array:
        return np.where(self.depth(camera)[..., None] > 0, super().picture(camera), self._room)

    @cached_property
    def _room(self) -> Array:
        """Blue, which the object is nowhere."""
        lens, random = self.cameras[0].intrinsics, np.random.default_rng(self.seed)
        cells = random.uniform((0, 0, 150), (90, 130, 255), (lens.height // 6, lens.width // 6, 3))
        room = cv2.resize(cells, (lens.width, lens.height), interpolation=cv2.INTER_CUBIC)
        return room.clip(0, 255).astype(np.uint8)


def turntable_scene(
    size: Size = (640, 480), views: int = 24, seed: int = 0, turned_over: float = 0.0
) -> Scene:
    """One round of `views` photos. If the object is then `turned_over` by some degrees, two."""

    def pose(step: float) -> tuple[Array, Array]:
        return on_circle(1.5, step * 360 / views, 0.55), np.zeros(3)

    cameras, withheld = along_path(pose, views, size, 1.1)
    if turned_over:
        cos, sin = np.cos(np.radians(turned_over)), np.sin(np.radians(turned_over))
        over = np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1]])
        cameras += tuple(
            replace(c, name=f"over-{c.name}", cam_from_world=c.cam_from_world @ over)
            for c in cameras
        )
    angles = 0.6 * turn(40) - 1.8
    handle = np.column_stack([0.3 + 0.2 * np.cos(angles), 0 * angles, 0.2 * np.sin(angles)])
    parts = [
        (ball((0, 0, 0), 0.36, 0.12), Material((200, 90, 40), (240, 190, 100), 0.08, 0.3)),
        (tube(handle, 0.04, 16), Material((90, 130, 50), (190, 200, 90), 0.06)),
    ]
    lamps = [Lamp(4 * direction, 0.35, 0.6) for direction in np.vstack([np.eye(3), -np.eye(3)])]
    return TurntableScene(parts, lamps, cameras, withheld, seed, sky=(45, 65, 200))
