"""`transforms.json` of NeRF, Instant-NGP and nerfstudio: `world_from_cam` with OpenGL's axes."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.formats.colmap import count_distortion
from meshwright.formats.layouts.listing import Layout, Listing, locate, usual_folders
from meshwright.formats.layouts.matrices import checked, pose_from_axes, stored_size
from meshwright.formats.layouts.text import read_text
from meshwright.formats.photos import name_in
from meshwright.geometry import Array, Camera, Intrinsics, SparseModel

_FLIP = np.array([1.0, -1.0, -1.0])
_KEYS = {"OPENCV": ("k1", "k2", "p1", "p2", "k3"), "OPENCV_FISHEYE": ("k1", "k2", "k3", "k4")}
_PERSPECTIVE = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
_FISHEYE = (
    "SIMPLE_FISHEYE",
    "FISHEYE",
    "SIMPLE_RADIAL_FISHEYE",
    "RADIAL_FISHEYE",
    "OPENCV_FISHEYE",
)
_SYNTHETIC_SIZE = (800, 800)
"""Assumed where neither the file nor a photo gives a size: that of NeRF's own renders."""


def _read(source: Path, root: Path) -> Listing:
    try:
        document = json.loads(read_text(source))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source}: is not JSON: {error}") from error
    frames = document.get("frames") if isinstance(document, dict) else None
    if not isinstance(frames, list) or not frames:
        raise InputError(f"{source}: has no list of frames")
    if not all(isinstance(f, dict) and isinstance(f.get("file_path"), str) for f in frames):
        raise InputError(f"{source}: a frame has no file_path")
    paths = locate((frame["file_path"] for frame in frames), [root, *usual_folders(root)])
    cameras = (
        _camera(document | frame, path, f"{source}, frame {frame['file_path']}")
        for frame, path in zip(frames, paths, strict=True)
    )
    masks = [root / str(f["mask_path"]) if f.get("mask_path") else None for f in frames]
    return Listing(SparseModel(tuple(cameras)), paths, masks, document.get("upright") is True)


def _camera(frame: Mapping[str, Any], photo: Path | None, where: str) -> Camera:
    name = frame["file_path"].replace("\\", "/").removeprefix("./")
    try:
        return Camera(name, checked(_intrinsics(frame, photo), where), _pose(frame, where))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{where}: has no {error.args[0]}") from error
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"{where}: {error}") from error


def _pose(frame: Mapping[str, Any], where: str) -> Array:
    matrix = np.array(frame["transform_matrix"], float)
    if matrix.shape not in ((3, 4), (4, 4)) or not np.allclose(matrix[3:, :3], 0):
        raise ValueError("transform_matrix is not a 4x4 pose, row by row")
    if not np.isfinite(matrix).all():
        raise ValueError("transform_matrix has entries that are not numbers")
    scale = np.linalg.norm(matrix[:3, 0]) or 1  # Blender exports a camera object's scale too.
    return pose_from_axes(matrix[:3, :3] * _FLIP / scale, matrix[:3, 3], where)


def _intrinsics(frame: Mapping[str, Any], photo: Path | None) -> Intrinsics:
    if "w" in frame and "h" in frame:
        width, height = round(float(frame["w"])), round(float(frame["h"]))
    else:
        width, height = stored_size(photo) or _SYNTHETIC_SIZE

    def focal(axis: str, side: int) -> float | None:
        if f"fl_{axis}" in frame:
            return float(frame[f"fl_{axis}"])
        angle = frame.get(f"camera_angle_{axis}")
        if angle is not None and not 0 < float(angle) < math.pi:
            raise ValueError(f"camera_angle_{axis} is {angle}, not radians between 0 and pi")
        return None if angle is None else side / 2 / math.tan(float(angle) / 2)

    fx, fy = focal("x", width), focal("y", height)
    if (either := fy if fx is None else fx) is None:
        raise KeyError("fl_x or camera_angle_x")
    centre = float(frame.get("cx", width / 2)), float(frame.get("cy", height / 2))
    return Intrinsics(width, height, either, either if fy is None else fy, *centre, *_lens(frame))


def _lens(frame: Mapping[str, Any]) -> tuple[str, tuple[float, ...]]:
    model = frame.get("camera_model", "OPENCV_FISHEYE" if frame.get("is_fisheye") else "OPENCV")
    if "colmap_distortion" in frame:
        values = tuple(map(float, frame["colmap_distortion"]))
        if len(values) != count_distortion(model):
            raise ValueError(f"colmap_distortion does not fit the model {model}")
        return model, values
    if model in _FISHEYE:
        return "OPENCV_FISHEYE", tuple(float(frame.get(key, 0)) for key in _KEYS["OPENCV_FISHEYE"])
    if model not in _PERSPECTIVE:
        raise ValueError(f"the camera model {model} is not supported")
    if any(float(frame.get(key, 0)) for key in ("k4", "k5", "k6")):
        raise ValueError(
            "k4, k5 and k6 mean different things to different programs; undistort first"
        )
    values = tuple(float(frame.get(key, 0)) for key in _KEYS["OPENCV"])
    if values[4]:
        return "FULL_OPENCV", (*values, 0.0, 0.0, 0.0)
    return ("OPENCV", values[:4]) if any(values) else ("PINHOLE", ())


def write_transforms(
    model: SparseModel, path: Path, photos: Path | None = None, upright: bool = True
) -> None:
    """Write the cameras for nerfstudio. `photos` is the folder that their names are paths in.

    That is the file's own folder unless given. `upright` says that the cameras are those of the
    photos after EXIF orientation.
    """
    path = Path(path)
    lenses = [_lens_entries(camera.intrinsics) for camera in model.cameras]
    shared = {k: v for k, v in lenses[0].items() if all(lens.get(k) == v for lens in lenses)}
    frames = []
    for camera, lens in zip(model.cameras, lenses, strict=True):
        name = name_in(path.parent, Path(photos) / camera.name) if photos else camera.name
        matrix = [*(camera.world_from_cam * (*_FLIP, 1)).tolist(), [0.0, 0.0, 0.0, 1.0]]
        own = {key: value for key, value in lens.items() if key not in shared}
        frames.append({"file_path": name, **own, "transform_matrix": matrix})
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps({**shared, "upright": upright, "frames": frames}, indent=1))


def _lens_entries(lens: Intrinsics) -> dict[str, Any]:
    entries: dict[str, Any] = {"w": int(lens.width), "h": int(lens.height)}
    entries |= {"fl_x": lens.fx, "fl_y": lens.fy, "cx": lens.cx, "cy": lens.cy}
    model = "OPENCV_FISHEYE" if lens.model in _FISHEYE else "OPENCV"
    if lens.model not in _FISHEYE + _PERSPECTIVE or any(lens.distortion[5:]):
        return entries | {"camera_model": lens.model, "colmap_distortion": list(lens.distortion)}
    values = dict(zip(_KEYS[model], (*lens.distortion, *[0.0] * 5), strict=False))
    return entries | {"camera_model": model} | values


NERF = Layout(
    "NeRF", ("transforms.json", "transforms_train.json", "transforms*.json"), Path.is_file, _read
)
