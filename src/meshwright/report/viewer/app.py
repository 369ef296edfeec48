"""The viewer: its panel, and what each control does."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.files import CLOUD_SUFFIXES, SHAPE_SUFFIXES
from meshwright.formats.losses import losses
from meshwright.geometry import Array, Camera, Mesh, Photo, PointCloud
from meshwright.render.orbit import FIELD_OF_VIEW, Stance
from meshwright.report.colours import colourings
from meshwright.report.facts import size_of
from meshwright.report.preview import BACKDROP
from meshwright.report.viewer.cameras import Cameras
from meshwright.report.viewer.edits import Edited
from meshwright.report.viewer.layers import Layers, modes_of
from meshwright.report.viewer.server import LocalServer, as_text
from meshwright.report.viewer.tools import Crop, Ruler, hint


class Viewer:
    """Serves at `url`, in the background, until `stop` or the end of a `with` block."""

    def __init__(
        self,
        shape: Mesh | PointCloud,
        stance: Stance,
        source: Path,
        *,
        cameras: Sequence[Camera] = (),
        photos: Sequence[Photo] = (),
        glb_from_world: Array | None = None,
        port: int = 8080,
    ) -> None:
        """Edits are saved beside `source`. `photos` are those of the cameras, or none."""
        self.edited, self.source, self.placement = Edited(shape, stance), source, glb_from_world
        self.server = server = LocalServer(port, as_text(source.name))
        self.url, self.layers, self.lock = server.url, Layers(server.scene), threading.Lock()
        self._set_the_stage()
        self.facts = server.gui.add_html("")
        self.mode = server.gui.add_dropdown("Show", modes_of(shape))
        self.key = server.gui.add_html("")
        server.gui.add_button("Reset view").on_click(self._reset_view)
        self.cameras = Cameras(server, stance, cameras, photos) if cameras else None
        Ruler(server, lambda: self.edited, self._edit)
        Crop(server, self.edited, self._edit)
        suffixes = SHAPE_SUFFIXES if isinstance(shape, Mesh) else CLOUD_SUFFIXES
        own = source.suffix.lower() if source.suffix.lower() in suffixes else ".ply"
        self.format = server.gui.add_dropdown("Format", suffixes, initial_value=own)
        server.gui.add_button("Save a copy").on_click(self._save)
        self.status = server.gui.add_html("")
        self.mode.on_update(lambda _: self._edit())
        server.on_client_connect(self._follow)
        self._edit()

    def stop(self) -> None:
        if self.cameras:
            self.cameras.stopped.set()
        if self.layers.timer:
            self.layers.timer.cancel()
        self.server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _set_the_stage(self) -> None:
        scene, gui = self.server.scene, self.server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        scene.set_background_image(np.full((2, 2, 3), BACKDROP, np.uint8), "png")
        scene.configure_default_lights(cast_shadow=False)
        scene.configure_environment_map(None)
        scene.add_light_ambient("/glow", intensity=0.3)
        self.server.initial_camera.near = 0.005
        self._go_home(self.server.initial_camera)

    def _go_home(self, eye: Any) -> None:
        stance = self.edited.stance
        eye.position = stance.to_unit(stance.camera((1, 1)).centre)
        eye.look_at, eye.fov = (0.0, 0.0, 0.0), FIELD_OF_VIEW

    def _reset_view(self, event: Any) -> None:
        with event.client.atomic():
            event.client.camera.up_direction = (0.0, 0.0, 1.0)
            self._go_home(event.client.camera)
        if self.cameras:
            self.cameras.leave()

    def _follow(self, client: Any) -> None:
        client.camera.on_update(self.layers.moved)
        self.layers.moved(client.camera)

    def _edit(self, **changes: Any) -> None:
        """Show the model with these changes, in the chosen mode."""
        with self.lock:
            edited = replace(self.edited, **changes) if changes else self.edited
            try:
                shape, mode = edited.shown, self.mode.value
            except InputError as error:
                self.status.content = hint(f"Not cropped: {error}.")
                return
            self.edited, colouring = edited, colourings(shape).get(mode)
            self.layers.show(shape, mode)
            scale = f", scaled by {edited.metres:.6g} to metres" if edited.metres else ""
            self.facts.content, self.status.content = hint(size_of(shape) + scale), ""
            self.key.content = hint(colouring.key()) if colouring else ""

    def _save(self, _: Any) -> None:
        with self.lock:
            try:
                path = self.edited.save_beside(self.source, self.format.value, self.placement)
                lines = [f"Saved {path}", *losses(self.edited.cropped, self.format.value)]
            except (InputError, OSError) as error:
                lines = [f"Not saved: {error}"]
            self.status.content = hint(*lines)
