"""The coordinate system of scans, and their maps."""

from dataclasses import replace
from typing import Any

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from meshwright.errors import InputError
from meshwright.geometry import PointCloud
from meshwright.geometry.crs import (
    GPS,
    convert,
    frame_for,
    frame_in,
    height_datum,
    parse_crs,
    title_of,
)
from meshwright.georef.reproject import reprojected
from meshwright.pipeline.job import Job


def systems_of(cloud: PointCloud, asked: str | None) -> tuple[str, str, str] | None:
    """The CRS that a scan is in, that of its mesh and that of its maps; None if it is on no map.

    For a scan that states none, `asked` says what it is in.
    """
    wanted, source = asked and parse_crs(asked, "--crs: "), _on_a_map(cloud.frame.crs)
    if not source and wanted and not CRS(wanted).is_projected:
        raise InputError(
            "--crs: the scan states no CRS to convert from; name the one that it is in"
        )
    if not (source := source or wanted):
        return None
    middle = cloud.frame.to_world(cloud.points[len(cloud.points) // 2])[None]
    place = convert(middle, source, GPS)[0]
    if (
        not np.isfinite(place).all()
        or not np.isfinite(convert(middle, source, wanted or source)).all()
    ):
        if wanted:
            raise InputError(f"--crs: the scan does not lie within {title_of(wanted)}")
        return None
    if not wanted:
        return source, source, frame_for(source, place) if CRS(source).is_geocentric else source
    return source, wanted if frame_for(wanted, place) == wanted else source, wanted


def map_scans(
    cloud: PointCloud, systems: tuple[str, str, str], job: Job
) -> tuple[PointCloud, dict[str, Any]]:
    """Stage the maps. The cloud comes back with its CRS, beside the report's `survey`."""
    from meshwright.pipeline.maps import write_maps  # laspy is slow to import.

    source, frame, map_crs = systems
    if cloud.frame.crs != source:
        cloud = replace(cloud, frame=replace(frame_in(source), origin=cloud.frame.origin))
    level = cloud
    if CRS(source).is_geocentric:
        place = convert(np.array([cloud.frame.origin]), source, GPS)[0]
        level = reprojected(cloud, frame_for(map_crs, place))
    datum = height_datum(map_crs) or height_datum(source) or "as in the scan, which names no datum"
    facts = {"scale": "given", "unit": frame_in(frame).unit, "crs": frame}
    facts |= {"crs_name": title_of(frame), "height_datum": datum}
    return cloud, facts | {"maps": write_maps(job, level, map_crs)}


def _on_a_map(crs: str | None) -> str | None:
    """Files also name local systems, or hold text that is none."""
    try:
        system = CRS(crs or "")
    except CRSError:
        return None
    return crs if system.is_projected or system.is_geocentric else None
