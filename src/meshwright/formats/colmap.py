"""COLMAP's sparse models, in binary and text.

pycolmap's reader trusts the counts in a file, so a damaged one can exhaust memory. This one
checks each count against the bytes that are left.
"""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from meshwright.errors import InputError
from meshwright.geometry import Array, Camera, Intrinsics, SparseModel

UPRIGHT_MARK = "upright.txt"
"""COLMAP ignores EXIF orientation. This file marks a model that was made after applying it."""

_PARTS = ("cameras", "images", "points3D")
_KEYPOINT = np.dtype([("pixel", "<f8", 2), ("point", "<i8")])
_POINT = np.dtype([("id", "<i8"), ("xyz", "<f8", 3), ("rgb", "u1", 3), ("error", "<f8")])


class _Image(NamedTuple):
    name: str
    lens: int
    pose: Array
    """qw, qx, qy, qz, tx, ty, tz."""
    keypoints: Array


def find_part(folder: Path, part: str) -> Path | None:
    """The file of a model's "cameras", "images" or "points3D". Binary goes before text."""
    return next((p for end in ("bin", "txt") if (p := folder / f"{part}.{end}").is_file()), None)


def read_colmap(folder: Path) -> SparseModel:
    """A model's cameras, sorted by name, with its points if it has a file of them."""
    folder = Path(folder)
    lenses = dict(_read_part(folder, "cameras", _binary_lenses, _text_lenses))
    images = sorted(_read_part(folder, "images", _binary_images, _text_images), key=lambda i: i[0])
    has_points = find_part(folder, "points3D")
    rows = _read_part(folder, "points3D", _binary_points, _text_points) if has_points else []
    points = np.sort(np.frombuffer(b"".join(rows), _POINT), order="id")
    if not images:
        raise InputError(f"{folder}: the model has no images")
    if not np.isfinite(points["xyz"]).all():
        raise InputError(f"{folder}: points3D has coordinates that are not numbers")
    keypoints = np.concatenate([image.keypoints for image in images])
    owners = np.repeat(np.arange(len(images)), [len(image.keypoints) for image in images])
    tracked = np.isin(keypoints["point"], points["id"])
    return SparseModel(
        tuple(_camera(folder, image, lenses) for image in images),
        points["xyz"].copy(),
        points["rgb"].copy(),
        np.searchsorted(points["id"], keypoints["point"][tracked]).astype(np.int32),
        owners[tracked].astype(np.int32),
        keypoints["pixel"][tracked],
    )


def _read_part(
    folder: Path, part: str, binary: Callable[..., Iterator[Any]], text: Callable[..., Any]
) -> list[Any]:
    path = find_part(folder, part)
    if path is None:
        raise InputError(f"{folder}: has neither {part}.bin nor {part}.txt")
    source: _Bytes | _Lines | None = None
    try:
        if path.suffix == ".bin":
            source = _Bytes(path.read_bytes())
            return list(binary(source))
        source = _Lines(path.read_text("utf-8-sig"))
        return list(text(source))
    except (OSError, ValueError, OverflowError, struct.error) as error:
        where = f", line {source.number}" if isinstance(source, _Lines) else ""
        raise InputError(f"{path}{where}: cannot be read as COLMAP {part}: {error}") from error


def _camera(folder: Path, image: _Image, lenses: dict[int, Intrinsics]) -> Camera:
    if image.lens not in lenses:
        raise InputError(f"{folder}: {image.name} uses camera {image.lens}, which is not listed")
    if not np.isfinite(image.pose).all() or abs(np.abs(image.pose[:4]).max() - 1) > 0.6:
        raise InputError(f"{folder}: the pose of {image.name} is not a rotation and a translation")
    rotation = Rotation.from_quat(image.pose[:4], scalar_first=True).as_matrix()
    return Camera(image.name, lenses[image.lens], np.column_stack([rotation, image.pose[4:]]))


def _blank_lens(model: str | int) -> Any:
    for name, member in pycolmap.CameraModelId.__members__.items():
        if model in (name, member.value) and name != "INVALID":
            lens = pycolmap.Camera.create_from_model_name(0, name, 1, 1, 1)
            if lens.is_perspective():
                return lens
            model = name
    raise ValueError(f"the camera model {model} is not supported")


def count_distortion(model: str) -> int:
    """How many distortion parameters a camera model has. An unknown one is a ValueError."""
    return len(_blank_lens(model).extra_params_idxs())


def _intrinsics(lens: Any, width: int, height: int, params: Array) -> Intrinsics:
    if len(params) != len(lens.params):
        raise ValueError(f"{lens.model_name} takes the parameters {lens.params_info}")
    if not (0 < width < 2**31 and 0 < height < 2**31 and np.isfinite(params).all()):
        raise ValueError("a camera's size or parameters are out of range")
    lens.width, lens.height, lens.params = width, height, params
    if min(lens.focal_length_x, lens.focal_length_y) <= 0:
        raise ValueError("a focal length is not positive")
    return Intrinsics.from_colmap(lens)


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, size: int) -> bytes:
        if size > len(self.data) - self.at:
            raise ValueError("it is truncated")
        self.at += size
        return self.data[self.at - size : self.at]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def count(self) -> int:
        return int.from_bytes(self.take(8), "little")

    def string(self) -> str:
        end = self.data.find(0, self.at)
        return self.take((len(self.data) if end < 0 else end) + 1 - self.at)[:-1].decode()


def _binary_lenses(source: _Bytes) -> Iterator[tuple[int, Intrinsics]]:
    for _ in range(source.count()):
        number, model, width, height = source.unpack("<IiQQ")
        lens = _blank_lens(model)
        params = np.frombuffer(source.take(8 * len(lens.params)), "<f8")
        yield number, _intrinsics(lens, width, height, params)


def _binary_images(source: _Bytes) -> Iterator[_Image]:
    for _ in range(source.count()):
        _, *pose, lens = source.unpack("<I7dI")
        name = source.string()
        keypoints = np.frombuffer(source.take(source.count() * _KEYPOINT.itemsize), _KEYPOINT)
        yield _Image(name, lens, np.array(pose), keypoints)


def _binary_points(source: _Bytes) -> Iterator[bytes]:
    for _ in range(source.count()):
        yield source.take(_POINT.itemsize)
        source.take(8 * source.count())


class _Lines:
    def __init__(self, text: str) -> None:
        self.lines, self.number = text.split("\n"), 0

    def next(self) -> str:
        self.number += 1
        return self.lines[self.number - 1].strip() if self.number <= len(self.lines) else ""

    def records(self, splits: int) -> Iterator[list[str]]:
        """Lines other than blanks and comments, as `splits` fields and the rest."""
        while self.number < len(self.lines):
            line = self.next()
            if line and not line.startswith("#"):
                fields = line.split(maxsplit=splits)
                if len(fields) <= splits:
                    raise ValueError(f"expected over {splits} values with spaces between them")
                yield fields


def _text_lenses(source: _Lines) -> Iterator[tuple[int, Intrinsics]]:
    for number, model, width, height, params in source.records(4):
        values = np.array(params.split(), float)
        yield int(number), _intrinsics(_blank_lens(model), int(width), int(height), values)


def _text_images(source: _Lines) -> Iterator[_Image]:
    for _, *pose, lens, name in source.records(9):
        head = name, int(lens), np.array(pose, float)
        values = np.array(source.next().split(), float)
        if len(values) % 3:
            raise ValueError("expected x, y and a point's number for each keypoint")
        keypoints = np.empty(len(values) // 3, _KEYPOINT)
        keypoints["pixel"], keypoints["point"] = values.reshape(-1, 3)[:, :2], values[2::3]
        yield _Image(*head, keypoints)


def _text_points(source: _Lines) -> Iterator[bytes]:
    for row in source.records(7):
        yield struct.pack("<q3d3Bd", int(row[0]), *map(float, row[1:4]), *map(int, row[4:7]), 0)


def write_colmap(model: SparseModel, folder: Path, upright: bool = True) -> None:
    """Write a binary model. `upright` marks its cameras as those of the upright photos."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    distinct = dict.fromkeys(camera.intrinsics for camera in model.cameras)
    lenses = {intrinsics: number for number, intrinsics in enumerate(distinct, 1)}
    parts = _lens_records(lenses), _image_records(model, lenses), _point_records(model)
    for part, records in zip(_PARTS, map(list, parts), strict=True):
        (folder / f"{part}.bin").write_bytes(struct.pack("<Q", len(records)) + b"".join(records))
    if upright:
        note = b"These cameras see the photos after EXIF orientation.\n"
        (folder / UPRIGHT_MARK).write_bytes(note)


def _lens_records(lenses: dict[Intrinsics, int]) -> Iterator[bytes]:
    for intrinsics, number in lenses.items():
        lens = intrinsics.to_colmap()
        head = struct.pack("<IiQQ", number, lens.model.value, lens.width, lens.height)
        yield head + lens.params.astype("<f8").tobytes()


def _image_records(model: SparseModel, lenses: dict[Intrinsics, int]) -> Iterator[bytes]:
    for index, (camera, rows) in enumerate(zip(model.cameras, model.observations(), strict=True)):
        turn = Rotation.from_matrix(camera.rotation).as_quat(scalar_first=True)
        shift = camera.cam_from_world[:, 3]
        head = struct.pack("<I7dI", index + 1, *turn, *shift, lenses[camera.intrinsics])
        keypoints = np.empty(len(rows), _KEYPOINT)
        keypoints["pixel"] = model.track_pixels[rows]
        keypoints["point"] = model.track_points[rows] + 1
        yield head + camera.name.encode() + struct.pack("<xQ", len(rows)) + keypoints.tobytes()


def _point_records(model: SparseModel) -> Iterator[bytes]:
    count = len(model.points)
    elements = np.empty((len(model.track_points), 2), "<u4")
    for index, rows in enumerate(model.observations()):
        elements[rows, 0], elements[rows, 1] = index + 1, np.arange(len(rows))
    elements = elements[np.argsort(model.track_points, kind="stable")]
    lengths = np.bincount(model.track_points, minlength=count)
    errors = np.bincount(model.track_points, model.reprojection_errors(), count)
    points = np.empty(count, _POINT)
    points["id"], points["xyz"], points["rgb"] = np.arange(count) + 1, model.points, model.colours
    points["error"] = errors / np.maximum(lengths, 1)
    for point, length, end in zip(points, lengths, np.cumsum(lengths), strict=True):
        yield point.tobytes() + struct.pack("<Q", length) + elements[end - length : end].tobytes()
