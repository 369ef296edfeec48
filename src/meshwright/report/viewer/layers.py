"""The model in the scene, in one mode at a time, with a light stand-in while the view moves."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from meshwright.formats.glb import unlit_glb
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.geometry.nearby import nearby, spacing_of
from meshwright.geometry.tree import Tree
from meshwright.render.draw import normal_colours
from meshwright.render.orbit import some
from meshwright.report.colours import colourings, ramp
from meshwright.report.light import lighter

WHILE_MOVING = 250_000
"""Faces or points. A model of more than twice as many has a stand-in."""
MOST = 20_000_000
"""A browser's tab runs out of memory not far above this many."""
STILL_SECONDS = 0.6
_TEXELS = 12 * 4096**2, 2048**2
_CLAY, _DARK_CLAY, _INK = (200, 194, 184), (140, 134, 124), (30, 40, 60)
_LIGHT = np.array([-0.3, -0.5, 0.81], np.float32)


def modes_of(shape: Mesh | PointCloud) -> list[str]:
    if isinstance(shape, Mesh):
        own = ["Textured"] if shape.texture else ["Colours"] * (shape.colours is not None)
        return [*own, "Shaded", "Wireframe", "Normals", *colourings(shape)]
    lit = ["Shaded", "Normals"] * (shape.normals is not None)
    return ["Colours"] * (shape.colours is not None) + [*lit, "Height", *colourings(shape)]


class Layers:
    def __init__(self, scene: Any) -> None:
        self.scene, self.lock = scene, threading.Lock()
        self.full: Any = None
        self.light: Any = None
        self.timer: threading.Timer | None = None

    def show(self, shape: Mesh | PointCloud, mode: str) -> None:
        count = len(shape.faces if isinstance(shape, Mesh) else shape.points)
        with self.lock:
            if self.full:
                self.full.remove()
            if self.light:
                self.light.remove()
            self.light = None
            if count > 2 * WHILE_MOVING:
                self.light = self._add("/light", lighter(shape, WHILE_MOVING, _TEXELS[1]), mode)
            self.full = self._add("/full", lighter(shape, MOST, _TEXELS[0]), mode, not self.light)
        self.moved()

    def moved(self) -> None:
        """Show the stand-in, until the view has been still for a moment."""
        if self.light:
            self._swap(moving=True)
            if self.timer:
                self.timer.cancel()
            self.timer = threading.Timer(STILL_SECONDS, self._swap, [False])
            self.timer.daemon = True
            self.timer.start()

    def _swap(self, moving: bool) -> None:
        with self.lock:
            if self.light and self.light.visible != moving:
                self.light.visible, self.full.visible = moving, not moving

    def _add(self, name: str, shape: Mesh | PointCloud, mode: str, visible: bool = True) -> Any:
        group = self.scene.add_frame(name, show_axes=False, visible=visible)
        name, plain = f"{name}/model", {"cast_shadow": False, "receive_shadow": False}
        if isinstance(shape, PointCloud):
            look = {
                "point_size": _point_size(shape),
                "point_shading": "flat",
                "precision": "float32",
            }
            self.scene.add_point_cloud(name, shape.points, _colours(shape, mode), **look)
        elif mode in ("Shaded", "Wireframe"):
            add, arrays = self.scene.add_mesh_simple, (shape.vertices, shape.faces)
            add(name, *arrays, color=_DARK_CLAY, flat_shading=True, side="double", **plain)
            if mode == "Wireframe":
                add(f"{name}-edges", *arrays, color=_INK, wireframe=True, **plain)
        else:
            if mode != "Textured":
                shape = replace(shape, texture=None, colours=_colours(shape, mode))
            self.scene.add_glb(name, unlit_glb(shape), **plain)
        return group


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
