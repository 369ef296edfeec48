"""Control files: OpenDroneMap's `gcp_list.txt` and `geo.txt`, and our `scale.txt`."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.control_rows import PhotoNames, Row, read_rows
from meshwright.geometry.control import Control, Distance, Fix, Mark, Target
from meshwright.geometry.crs import GPS, convert, parse_crs

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_CHECK = re.compile(r"(chk|check|checkpoint)(?![a-z])", re.I)


def read_control(path: Path, photos: Mapping[str, tuple[int, int] | None]) -> Control:
    """Any of the three, told by its contents.

    `photos` has each photo's width and height, or None if it was left out: its lines are skipped.
    """
    above, rows = read_rows(path)
    names = PhotoNames(photos)
    if path.name.lower() == "scale.txt" or any(row.is_distance for row in rows):
        return _read_scale(rows, names)
    crs = _crs(above, rows[0])
    if rows[0].photo_column == 0:
        control = Control(crs, fixes=_read_fixes(rows, names))
        places = [row.position(1) for row in rows]
    else:
        control = Control(crs, targets=_read_targets(rows, names))
        places = [row.position(0) for row in rows]
    on_earth = np.abs(convert(np.array(places), crs, GPS)[:, :2]) <= (360, 90)
    for row, fits in zip(rows, on_earth, strict=True):
        if not fits.all():
            raise row.error("this is no place in the file's CRS; easting or longitude comes first")
    return control


def _crs(above: list[Row], first: Row) -> str:
    """From the first line that is one. The others above the data are titles."""
    errors = []
    for row in above:
        try:
            return parse_crs(row.text.strip(' \t,;"'))
        except InputError as error:
            errors.append(row.error(str(error)))
    raise errors[0] if errors else first.error("a line with the CRS, such as EPSG:32611, must lead")


def _read_fixes(rows: list[Row], names: PhotoNames) -> tuple[Fix, ...]:
    """photo x y [z [yaw pitch roll [horizontal_error vertical_error]]]"""
    fixes: dict[str, Fix] = {}
    for row in rows:
        row.require(0, 3, "photo, x, y and z")
        if (photo := names.find(row)) is None:
            continue
        errors = (row.number(column, optional=True) for column in (7, 8))
        fix = Fix(photo, row.position(1), *(error if error > 0 else None for error in errors))
        if not _same(fixes.setdefault(photo, fix).position, fix.position):
            raise row.error(f"{photo} has another position above")
    return tuple(fixes.values())


def _read_targets(rows: list[Row], names: PhotoNames) -> tuple[Target, ...]:
    """x y z pixel_x pixel_y photo [name]"""
    groups: dict[str, list[Row]] = defaultdict(list)
    by_place: dict[str, str] = {}
    for row in rows:
        row.require(5, 6, "x, y, z, pixel x, pixel y and photo")
        label = " ".join(filter(None, row.words[6:])) or f"point {len(by_place) + 1}"
        name = by_place.setdefault(repr(row.position(0)), label)
        groups[name].append(row)
        if not _same(groups[name][0].position(0), row.position(0)):
            raise row.error(f"{name} has other coordinates on line {groups[name][0].line}")
    return tuple(
        Target(name, _marks(group, names), group[0].position(0), any(map(_is_check, group)))
        for name, group in groups.items()
    )


def _is_check(row: Row) -> bool:
    return any(map(_CHECK.match, row.words[6:]))


def _read_scale(rows: list[Row], names: PhotoNames) -> Control:
    """pixel_x pixel_y photo name; or: distance name name length [unit]"""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in (row for row in rows if not row.is_distance):
        row.require(2, 4, "pixel x, pixel y, photo and the point's name")
        groups[row.words[3]].append(row)
    targets = {name: Target(name, _marks(group, names)) for name, group in groups.items()}
    distances = []
    for row in (row for row in rows if row.is_distance):
        first, second = [*row.words, "", ""][1:3]
        written = re.fullmatch(r"([\d.,eE+-]+)\s*([a-zA-Z]*)", " ".join(row.words[3:]).strip())
        if first == second or not written or written[2].lower() not in ("", *_METRES):
            raise row.error(f"expected: distance A B 0.25, then one of {', '.join(_METRES)}")
        length = row.parse(written[1]) * _METRES[written[2].lower() or "m"]
        if length <= 0:
            raise row.error("the distance must be positive")
        for name in (first, second):
            if name not in targets or len(targets[name].marks) < 2:
                raise row.error(f"{name} must be marked in at least two usable photos")
        distances.append(Distance(first, second, length))
    if not distances:
        raise rows[-1].error("a line such as 'distance A B 0.25 m' must follow")
    return Control(targets=tuple(targets.values()), distances=tuple(distances))


def _marks(rows: list[Row], names: PhotoNames) -> tuple[Mark, ...]:
    marks = []
    for row in rows:
        if (photo := names.find(row)) is None:
            continue
        x, y = row.number(row.photo_column - 2), row.number(row.photo_column - 1)
        width, height = names.size(photo)
        if not (0 <= x <= width and 0 <= y <= height):
            raise row.error(f"pixel {x:g} {y:g} is outside {photo}, which is {width}x{height}")
        marks.append(Mark(photo, (x, y)))
    return tuple(dict.fromkeys(marks))


def _same(a: tuple[float, ...], b: tuple[float, ...]) -> bool:
    return all(x == y or (math.isnan(x) and math.isnan(y)) for x, y in zip(a, b, strict=True))
