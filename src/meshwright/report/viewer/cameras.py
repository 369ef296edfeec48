"""The cameras in the scene, each with its photo, and looking through one."""

import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.errors import InputError
from meshwright.geometry import Array, Camera, Photo
from meshwright.render.draw import fitted
from meshwright.render.orbit import Stance
from meshwright.report.stance import frustum_size
from meshwright.report.viewer.server import as_text

MOST = 300
"""Of more cameras, every few are drawn. The list has them all."""
_COLOUR, _FREE = (255, 173, 66), "(none)"


class Cameras:
    def __init__(
        self, server: Any, stance: Stance, cameras: Sequence[Camera], photos: Sequence[Photo]
    ) -> None:
        self.stance, self.cameras, self.photos = stance, cameras, photos
        self.stopped = threading.Event()
        self.names = [f"{n}: {as_text(camera.name)}" for n, camera in enumerate(cameras, 1)]
        with server.gui.add_folder("Cameras"):
            self.shown = server.gui.add_checkbox("Draw them", True)
            self.choice = server.gui.add_dropdown("Look through", [_FREE, *self.names])
            self.photo = server.gui.add_image(np.zeros((1, 1, 3), np.uint8), visible=False)
        self.group = server.scene.add_frame("/cameras", show_axes=False)
        self.shown.on_update(lambda _: setattr(self.group, "visible", self.shown.value))
        self.choice.on_update(self._chosen)
        drawn = range(0, len(cameras), len(cameras) // MOST + 1)
        depth = frustum_size([cameras[index] for index in drawn], stance)
        frusta = {index: self._add(server.scene, index, depth) for index in drawn}
        threading.Thread(target=self._hang_photos, args=[frusta], daemon=True).start()

    def leave(self) -> None:
        if self.photo.visible:
            self.shown.value = True
        self.choice.value, self.photo.visible = _FREE, False

    def _add(self, scene: Any, index: int, depth: float) -> Any:
        camera, lens = self.cameras[index], self.cameras[index].intrinsics
        frustum = scene.add_camera_frustum(
            f"/cameras/{index}",
            _field_of_view(camera),
            lens.width / lens.height,
            scale=depth / 4,
            thickness=1.5,
            thickness_units="screen",
            color=_COLOUR,
            format="jpeg",
            wxyz=Rotation.from_matrix(self._axes(camera).T).as_quat(scalar_first=True),
            position=self.stance.to_unit(camera.centre),
            cast_shadow=False,
            receive_shadow=False,
        )
        frustum.on_click(partial(self._look_through, index))
        return frustum

    def _hang_photos(self, frusta: dict[int, Any]) -> None:
        """In the background, as reading them may take longer than all else."""
        for index, frustum in frusta.items():
            picture = self._picture(index, 192)
            if self.stopped.is_set():
                return
            if picture is not None:
                frustum.image = picture

    def _chosen(self, event: Any) -> None:
        if event.client and self.choice.value == _FREE:
            self.leave()
        elif event.client:
            self._look_through(self.names.index(self.choice.value), event)

    def _look_through(self, index: int, event: Any) -> None:
        camera, eye = self.cameras[index], event.client.camera
        _, down, forward = self._axes(camera)
        centre = self.stance.to_unit(camera.centre)
        with event.client.atomic():
            eye.position, eye.look_at = centre, centre + forward * max(-centre @ forward, 0.3)
            eye.up_direction, eye.fov = -down, _field_of_view(camera)
        self.choice.value, self.shown.value = self.names[index], False
        picture = self._picture(index, 800)
        self.photo.visible = picture is not None
        if picture is not None:
            self.photo.image = picture

    def _axes(self, camera: Camera) -> Array:
        """Its right, down and forward in the scene."""
        return camera.rotation @ self.stance.axes.T

    def _picture(self, index: int, side: int) -> Array | None:
        try:
            return fitted(self.photos[index].read(), side, side) if self.photos else None
        except (InputError, OSError):
            return None


def _field_of_view(camera: Camera) -> float:
    return 2 * math.atan(camera.intrinsics.height / 2 / camera.intrinsics.fy)
