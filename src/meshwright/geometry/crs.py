"""Coordinate reference systems, through pyproj. Points have easting or longitude first."""

import re
from functools import cache

import numpy as np
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError, ProjError

from meshwright.errors import InputError
from meshwright.geometry.arrays import Array
from meshwright.geometry.frame import Frame

GPS, GPS_ELLIPSOIDAL = "EPSG:4326", "EPSG:4979"

_UTM_BY_NAME = re.compile(r"WGS\s*84\s+UTM\s+(?:zone\s+)?(0?[1-9]|[1-5]\d|60)\s*([NS])", re.I)
_ELLIPSOID = Geod(ellps="WGS84")
_TRUE_TO_SCALE = 0.002


@cache
def parse_crs(text: str, where: str = "") -> str:
    """The usual name of a map's CRS, from a code, a PROJ string, WKT or "WGS84 UTM 32N".

    `where` starts the message if it is none.
    """
    text = str(text).strip()
    if utm := _UTM_BY_NAME.fullmatch(text):
        return f"EPSG:{(32600 if utm[2] in 'nN' else 32700) + int(utm[1])}"
    unknown = InputError(
        f"{where}{text[:60]!r} is no known coordinate reference system; "
        'write one such as EPSG:32611, "WGS84 UTM 11N" or a PROJ string'
    )
    try:
        crs = CRS(text)
    except CRSError:
        raise unknown from None
    if not re.search(r"[:=\[]|^\d+$", text) and crs.name.lower() != text.lower():
        raise unknown  # PROJ takes any word for the nearest name that it knows.
    if not (crs.is_projected or crs.is_geographic):
        raise InputError(
            f"{where}{crs.name} is neither a map projection nor latitude and longitude"
        )
    return _code_of(crs) or crs.to_wkt()


def _code_of(crs: CRS) -> str | None:
    """Such as "EPSG:32611" or "EPSG:32611+5703", if the system is equivalent to one."""
    if code := crs.to_epsg(min_confidence=70):
        return f"EPSG:{code}"
    codes = [part.to_epsg(min_confidence=70) for part in crs.sub_crs_list]
    return "EPSG:{}+{}".format(*codes) if len(codes) == 2 and all(codes) else None


def title_of(crs: str) -> str:
    name = CRS(crs).name
    return name if "[" in crs else f"{name} ({crs})"


def frame_in(crs: str) -> Frame:
    return Frame(unit=CRS(crs).axis_info[0].unit_name, up=(0.0, 0.0, 1.0), crs=crs)


def units_of(crs: str) -> Array:
    """(3,) metres per unit of x, y and z; NaN for angles. Heights follow x unless it says so."""
    system = CRS(crs)
    factors = [axis.unit_conversion_factor for axis in system.axis_info]
    plan = np.nan if system.is_geographic else factors[0]
    return np.array([plan, plan, factors[2] if factors[2:] else np.nan_to_num(plan, nan=1)])


def height_datum(crs: str) -> str | None:
    system = CRS(crs)
    if system.is_compound:
        return system.sub_crs_list[-1].name
    return f"above the {system.ellipsoid.name} ellipsoid" if system.axis_info[2:] else None  # type: ignore[union-attr]


def convert(points: Array, source: str, target: str) -> Array:
    """(N, 3) points in another system. Unless both name a height datum, heights only change unit.

    A height that is NaN stays so. Points beyond the reach of a projection are not finite.
    """
    if source == target:
        return np.array(points, float)
    old, new = CRS(source), CRS(target)
    x, y, z = np.asarray(points, float).T
    if old.is_geocentric:
        place = Transformer.from_crs(old, GPS_ELLIPSOIDAL, always_xy=True).transform(x, y, z)
        return convert(np.column_stack(place), GPS_ELLIPSOIDAL, target)
    try:
        plan = Transformer.from_crs(old.to_2d(), new.to_2d(), always_xy=True).transform(x, y)
    except ProjError:
        raise InputError(f"{old.name} cannot be converted to {new.name}") from None
    heights = z * units_of(source)[2] / units_of(target)[2]
    datums = height_datum(source), height_datum(target)
    if all(datums) and datums[0] != datums[1]:
        heights = _other_heights(old, new, x, y, np.nan_to_num(z)) + 0 * z
    return np.column_stack([*plan, heights])


def _other_heights(old: CRS, new: CRS, x: Array, y: Array, z: Array) -> Array:
    """Without the geoid's grid PROJ would leave heights as they are, tens of metres off."""
    try:
        exact = Transformer.from_crs(old, new, always_xy=True, allow_ballpark=False)
        return exact.transform(x, y, z, errcheck=True)[2]
    except ProjError:
        raise InputError(
            f"heights in {old.name} cannot be converted to {new.name}: PROJ has no geoid grid for "
            "that here. Install it with `pyproj sync`, or give --crs without a height datum"
        ) from None


def stretch_at(crs: str, place: Array) -> Array:
    """The 2x2 matrix from metres east and north to the map's, at a longitude and latitude."""
    longitudes, latitudes, _ = _ELLIPSOID.fwd([place[0]] * 3, [place[1]] * 3, [0, 90, 0], [0, 1, 1])
    corners = convert(np.column_stack([longitudes, latitudes, np.zeros(3)]), GPS, crs)
    with np.errstate(invalid="ignore"):
        return (corners[1:, :2] - corners[0, :2]).T * units_of(crs)[0]


def frame_for(crs: str, place: Array) -> str:
    """`crs` if shapes keep their form in it at a longitude and latitude, else the UTM zone there.

    They do not in degrees, in mixed units, or in a map that is mirrored or not true to scale.
    """
    units = units_of(crs)
    if np.isclose(units[0], units[2], rtol=1e-5) and not CRS(crs).is_geocentric:
        stretch = np.nan_to_num(stretch_at(crs, place), posinf=0, neginf=0)
        scales = np.linalg.svd(stretch, compute_uv=False)
        if np.linalg.det(stretch) > 0 and np.abs(scales - 1).max() < _TRUE_TO_SCALE:
            return crs
    return f"EPSG:{(32600 if place[1] >= 0 else 32700) + int((place[0] + 180) % 360 // 6) + 1}"


def horizontal_part(crs: str) -> str:
    """The system without its height datum."""
    return CRS(crs).to_2d().to_wkt() if height_datum(crs) else crs


def metres_at(crs: str, point: Array) -> Array:
    """(2,) the metres on the ground that one unit of x and one of y span at a point."""
    if not CRS(crs).is_geographic:
        return units_of(crs)[:2]
    step = 1e-5
    lengths = _ELLIPSOID.inv(
        [point[0]] * 2,
        [point[1]] * 2,
        point[0] + np.array([step, 0]),
        point[1] + np.array([0, step]),
    )[2]
    return np.array(lengths) / step
