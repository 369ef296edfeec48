"""The model in the scene, in one mode at a time, with a light stand-in while the view moves."""

import threading
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.formats.glb import unlit_glb
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.nearby import nearby, spacing_of
from meshwright.geometry.tree import Tree
from meshwright.render.draw import normal_colours
from meshwright.render.orbit import some
from meshwright.report.colours import colourings, ramp
from meshwright.report.light import lighter

WHILE_MOVING = 200_000
"""Faces or points. A model of more than twice as many has a stand-in."""
POINTS_AT_REST = 1_000_000
"""Of the points in view. A screen has no room for more, and going closer shows them all."""
FACES_AT_REST = 10_000_000
STILL_SECONDS = 0.6
_TEXELS = 12 * 4096**2, 2048**2
_CLAY, _DARK_CLAY, _INK = (200, 194, 184), (140, 134, 124), (30, 40, 60)
_CLAY_MODES = ("Shaded", "Wireframe")
_LIGHT = np.array([-0.3, -0.5, 0.81], np.float32)


def modes_of(shape: Mesh | PointCloud) -> list[str]:
    if isinstance(shape, Mesh):
        own = ["Textured"] if shape.texture else ["Colours"] * (shape.colours is not None)
        return [*own, *_CLAY_MODES, "Normals", *colourings(shape)]
    lit = ["Shaded", "Normals"] * (shape.normals is not None)
    return ["Colours"] * (shape.colours is not None) + [*lit, "Height", *colourings(shape)]


class Layers:
    def __init__(self, scene: Any) -> None:
        self.scene, self.lock = scene, threading.RLock()
        self.full: Any = None
        self.light: Any = None
        self.cloud: PointCloud | None = None
        """One that is too large to send whole: shuffled, and in the mode's colours."""
        self.eye: Any = None
        self.timer: threading.Timer | None = None

    def show(self, shape: Mesh | PointCloud, mode: str) -> None:
        count = len(shape.faces if isinstance(shape, Mesh) else shape.points)
        shape = _in_mode(shape, mode)
        with self.lock:
            for name in ("/full", "/light"):
                self.scene.remove_by_name(name)
            self.light = self.cloud = None
            if count > 2 * WHILE_MOVING:
                self.light = self._add("/light", lighter(shape, WHILE_MOVING, _TEXELS[1]), mode)
            if isinstance(shape, PointCloud) and count > POINTS_AT_REST:
                self.cloud = shape.select(np.random.default_rng(0).permutation(count))
                self.full = self.scene.add_frame("/full", show_axes=False, visible=False)
            else:
                whole = lighter(shape, FACES_AT_REST, _TEXELS[0])
                self.full = self._add("/full", whole, mode, visible=not self.light)
            self.moved(self.eye)

    def moved(self, eye: Any) -> None:
        """Show the stand-in, until this browser's camera has been still for a moment."""
        with self.lock:
            self.eye = eye
            if not self.light:
                return
            self.light.visible, self.full.visible = True, False
            if self.timer:
                self.timer.cancel()
            self.timer = threading.Timer(STILL_SECONDS, self._rest)
            self.timer.daemon = True
            self.timer.start()

    def _rest(self) -> None:
        with self.lock:
            if not self.light or self.timer is not threading.current_thread():
                return
            if self.cloud:
                rows = np.flatnonzero(_in_view(self.cloud.points, self.eye))[:POINTS_AT_REST]
                if not len(rows):
                    return
                self.scene.remove_by_name("/full")
                self.full = self._add("/full", self.cloud.select(rows), "")
            self.light.visible, self.full.visible = False, True

    def _add(self, name: str, shape: Mesh | PointCloud, mode: str, visible: bool = True) -> Any:
        group = self.scene.add_frame(name, show_axes=False, visible=visible)
        name, plain = f"{name}/model", {"cast_shadow": False, "receive_shadow": False}
        if isinstance(shape, PointCloud):
            look = {
                "point_size": _point_size(shape),
                "point_shading": "flat",
                "precision": "float32",
            }
            self.scene.add_point_cloud(name, shape.points, shape.colours, **look)
        elif mode in _CLAY_MODES:
            add, arrays = self.scene.add_mesh_simple, (shape.vertices, shape.faces)
            add(name, *arrays, color=_DARK_CLAY, flat_shading=True, side="double", **plain)
            if mode == "Wireframe":
                add(f"{name}-edges", *arrays, color=_INK, wireframe=True, **plain)
        else:
            self.scene.add_glb(name, unlit_glb(shape), **plain)
        return group


def _in_view(points: Array, eye: Any) -> Array:
    """(N,) bool, for one of viser's cameras. Without one, no points are in view."""
    if eye is None:
        return np.zeros(len(points), bool)
    axes = Rotation.from_quat(eye.wxyz, scalar_first=True).as_matrix().astype(np.float32)
    x, y, z = ((points - eye.position.astype(np.float32)) @ axes).T
    reach = z * np.float32(1.1 * np.tan(eye.fov / 2))
    return (np.abs(y) < reach) & (np.abs(x) < reach * np.float32(eye.aspect))


def _in_mode(shape: Mesh | PointCloud, mode: str) -> Mesh | PointCloud:
    """With only what the mode draws."""
    if isinstance(shape, PointCloud):
        return PointCloud(shape.points, colours=_colours(shape, mode))
    if mode == "Textured":
        return Mesh(shape.vertices, shape.faces, texture=shape.texture)
    return Mesh(shape.vertices, shape.faces, None if mode in _CLAY_MODES else _colours(shape, mode))


def _colours(shape: Any, mode: str) -> Array:
    if mode == "Colours":
        return shape.colours
    normals = shape.vertex_normals() if isinstance(shape, Mesh) else shape.normals
    if mode == "Normals":
        return normal_colours(normals)
    if mode == "Shaded":
        colours = np.array([_CLAY])
    elif mode == "Height":
        heights = shape.points[:, 2]
        colours = ramp(np.interp(heights, np.percentile(some(heights), (2, 98)), (0, 1)))
    else:
        colours = ramp(colourings(shape)[mode].levels)
    light = 1 if normals is None else 0.72 + 0.28 * (normals @ _LIGHT)[:, None]
    return (colours * light).astype(np.uint8)


def _point_size(cloud: PointCloud) -> float:
    """Wide enough for neighbours to touch, judged on a random sample."""
    count = len(cloud.points)
    few = cloud.points[np.random.default_rng(0).choice(count, min(count, 20_000), replace=False)]
    spacing = np.median(spacing_of(nearby(few, Tree.of(few), 13)[0]))
    return float(np.clip(1.8 * spacing * np.sqrt(len(few) / count), 1e-4, 0.03))
