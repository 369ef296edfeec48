"""Positions in the EXIF and XMP of photos, with their stated accuracy."""

import math
import re
from fractions import Fraction
from typing import Any

from PIL import ExifTags, Image

from meshwright.geometry.photo import Geotag

_GPS = ExifTags.GPS
_XMP_PROPERTY = re.compile(r"""[<\s][\w-]+:(\w+)\s*(?:=\s*["']|>)([^"'<]*)""")
_RTK_FLOAT = 32
"""DJI's `RtkFlag` is at least this if corrections were received."""


def read_geotag(image: Image.Image) -> Geotag | None:
    """None if the tags have no usable position. XMP comes first, as it has more digits."""
    exif = Image.Image.getexif(image).get_ifd(ExifTags.IFD.GPSInfo)
    packet = image.info.get("xmp") or b""
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    xmp = {name.lower(): value for name, value in _XMP_PROPERTY.findall(text) if value.strip()}

    latitude = _first(_xmp_degrees(xmp.get("gpslatitude")), _exif_degrees(exif, _GPS.GPSLatitude))
    longitude = _first(
        _xmp_degrees(xmp.get("gpslongitude") or xmp.get("gpslongtitude")),  # Some DJI spell it so.
        _exif_degrees(exif, _GPS.GPSLongitude),
    )
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    if latitude == longitude == 0:  # A receiver without a fix writes zeros.
        return None
    altitude = _first(
        _number(xmp.get("absolutealtitude")),
        _altitude(exif.get(_GPS.GPSAltitude), exif.get(_GPS.GPSAltitudeRef)),
        _altitude(xmp.get("gpsaltitude"), xmp.get("gpsaltituderef")),
    )
    flag = _number(xmp.get("rtkflag"))
    rtk = {} if flag == 0 else xmp
    horizontal = (
        max(_error(rtk.get("rtkstdlon")), _error(rtk.get("rtkstdlat")))
        or _error(xmp.get("gpsxyaccuracy"))
        or _error(exif.get(_GPS.GPSHPositioningError))
    )
    vertical = _error(rtk.get("rtkstdhgt")) or _error(xmp.get("gpszaccuracy"))
    return Geotag(
        latitude,
        longitude,
        altitude,
        horizontal or None,
        vertical or None,
        pitch=_number(xmp.get("gimbalpitchdegree")) or None,  # Some drones always write 0.
        ellipsoidal=(flag or 0) >= _RTK_FLOAT or xmp.get("altitudetype") == "RtkAlt",
    )


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _number(value: Any) -> float | None:
    """From a number, or text such as "+1.5" or "3/2"."""
    try:
        number = float(Fraction(value) if isinstance(value, str) and "/" in value else value)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return number if math.isfinite(number) else None


def _error(value: Any) -> float:
    return max(_number(value) or 0, 0)


def _altitude(value: Any, below: Any) -> float | None:
    metres = _number(value)
    return metres and (-abs(metres) if below in (1, b"\x01", "1") else metres)


def _exif_degrees(exif: dict[int, Any], tag: int) -> float | None:
    parts = exif.get(tag)
    return _degrees(parts if isinstance(parts, tuple) else [parts], str(exif.get(tag - 1, "")))


def _xmp_degrees(text: str | None) -> float | None:
    """From "-46.84" or "46,50.4S"."""
    text = (text or "").strip()
    return _degrees(text.rstrip("NSEW").split(","), text[-1:])


def _degrees(parts: Any, hemisphere: str) -> float | None:
    numbers = [number for number in map(_number, parts) if number is not None]
    if not numbers or len(numbers) < len(parts):
        return None
    degrees = sum(number / 60**i for i, number in enumerate(numbers))
    return -abs(degrees) if hemisphere.upper().startswith(("S", "W")) else degrees
