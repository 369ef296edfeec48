"""E57, through pye57's binding of libE57Format."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pye57 import ScanHeader, libe57
from scipy.spatial.transform import Rotation

from meshwright.formats.scans.limit import check_points
from meshwright.formats.scans.scan import Scan, scan_of
from meshwright.geometry import Array, Frame

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLOURS = ("colorRed", "colorGreen", "colorBlue")
_OTHERS = ("intensity", "nor:normalX", "nor:normalY", "nor:normalZ")
_CHUNK = 500_000


def read_e57(path: Path) -> list[Scan]:
    try:
        file = libe57.ImageFile(str(path), "r")
        try:
            root = file.root()
            crs = root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""
            frame = Frame(unit="metre", crs=crs.strip() or None)
            headers = [ScanHeader(node) for node in root["data3D"]]
            check_points(sum(header.point_count for header in headers))
            scans = [_scan(file, header, frame) for header in headers if header.point_count]
        finally:
            file.close()
    except libe57.E57Exception as error:
        raise ValueError(
            f"it is cut short or damaged ({str(error).strip().splitlines()[0]})"
        ) from None
    # Scans that were registered share the file's frame, though the first may have no pose.
    placed = any(scan.placed for scan in scans)
    return [replace(scan, placed=placed) for scan in scans]


def _scan(file: Any, header: ScanHeader, frame: Frame) -> Scan:
    cartesian = set(_CARTESIAN) <= set(header.point_fields)
    state = "cartesianInvalidState" if cartesian else "sphericalInvalidState"
    wanted = (*(_CARTESIAN if cartesian else _SPHERICAL), state, *_COLOURS, *_OTHERS)
    columns = _columns(file, header, [name for name in wanted if name in header.point_fields])
    if not cartesian:
        reach, azimuth, elevation = (columns.pop(name) for name in _SPHERICAL)
        level = reach * np.cos(elevation)
        places = level * np.cos(azimuth), level * np.sin(azimuth), reach * np.sin(elevation)
        columns |= dict(zip(_CARTESIAN, places, strict=True))
    if state in columns:
        columns["cartesianX"][columns.pop(state) != 0] = np.nan
    world_from_scan = _pose(header.node)
    # Merged exports have no pose, or an idle one; a scanner's own grid has its rows or angles.
    own = not cartesian or "rowIndex" in header.point_fields or world_from_scan[:3, 3].any()
    near = np.nanmin(np.abs([columns[name][::97] for name in _CARTESIAN]).max(axis=0), initial=1e9)
    place = world_from_scan[None, :3, 3] if own and near < 1e4 else None
    return scan_of(columns, viewpoints=place, world_from_scan=world_from_scan, frame=frame)


def _columns(file: Any, header: ScanHeader, names: list[str]) -> dict[str, Array]:
    """In chunks, so that a header that promises too much costs no memory."""
    room, buffers = np.empty((len(names), _CHUNK)), libe57.VectorSourceDestBuffer()
    for name, row in zip(names, room, strict=True):
        buffers.append(libe57.SourceDestBuffer(file, name, row, _CHUNK, True, True))
    parts: dict[str, list[Array]] = defaultdict(list)
    reader, total = header.points.reader(buffers), 0
    try:
        while count := reader.read():
            total += count
            for name, row in zip(names, room, strict=True):
                parts[name].append(
                    row[:count].astype("f8" if name in _CARTESIAN + _SPHERICAL else "f4")
                )
    finally:
        reader.close()
    if total < header.point_count:
        raise ValueError(f"a scan declares {header.point_count:,} points and holds {total:,}")
    return {name: np.concatenate(parts.pop(name)) for name in names}


def _pose(node: Any) -> Array:
    world_from_scan = np.eye(4)
    if node.isDefined("pose/rotation"):
        turn = [node["pose"]["rotation"][key].value() for key in "xyzw"]
        world_from_scan[:3, :3] = Rotation.from_quat(turn).as_matrix() if any(turn) else np.eye(3)
    if node.isDefined("pose/translation"):
        world_from_scan[:3, 3] = [node["pose"]["translation"][key].value() for key in "xyz"]
    return world_from_scan
