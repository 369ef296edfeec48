"""LAS and LAZ, through laspy."""

from collections import defaultdict
from dataclasses import replace
from os import PathLike
from pathlib import Path

import laspy
import numpy as np
from laspy.vlrs.known import WktCoordinateSystemVlr
from pyproj import CRS
from pyproj.exceptions import CRSError

from meshwright.compute import spans
from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.formats.scans.limit import check_points
from meshwright.formats.scans.scan import RGB, XYZ, Scan, scan_of
from meshwright.geometry import Array, Frame, PointCloud

_FIELDS = {
    "intensity": 65535,
    "classification": 255,
    "return_number": 15,
    "number_of_returns": 15,
    "withheld": 1,
}
"""The standard fields that are kept, with the largest value of each."""
_KEPT = (*_FIELDS, *RGB)
_CHUNK = 1_000_000


def read_las(path: Path) -> list[Scan]:
    """In chunks, so that a header that promises too much costs no memory."""
    parts: dict[str, list[Array]] = defaultdict(list)
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs) as reader:
        header, layout = reader.header, reader.header.point_format
        end = header.offset_to_point_data + header.point_count * layout.size
        if not header.are_points_compressed and path.stat().st_size < end:
            raise ValueError("it is shorter than its header declares")
        check_points(header.point_count)
        names = [*XYZ, *(name for name in _KEPT if name in set(layout.dimension_names))]
        for points in reader.chunk_iterator(_CHUNK):
            for name in (*names, *layout.extra_dimension_names):
                parts[name].append(np.array(points[name]))
    columns = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    if not columns:
        raise ValueError("it has no points")
    columns = {name: values for name, values in columns.items() if values.ndim == 1}
    for unset in (RGB, ("withheld",)):
        if not any(columns[name].any() for name in unset if name in columns):
            columns = {name: values for name, values in columns.items() if name not in unset}
    scan = scan_of(columns, frame=_frame(header))
    # Tiles often lose their CRS and keep their map coordinates.
    return [replace(scan, placed=scan.placed or max(map(abs, scan.cloud.frame.origin)) > 1e5)]


def _frame(header: laspy.LasHeader) -> Frame:
    try:
        crs = header.parse_crs()
    except CRSError:
        crs = None
    if crs is None:
        return Frame(up=(0.0, 0.0, 1.0))
    if crs.is_geographic and max(np.abs([header.mins[:2], header.maxs[:2]]).ravel()) <= 360:
        raise ValueError("it is in latitude and longitude; project it first, as to UTM")
    code = crs.to_authority(min_confidence=100)
    unit = crs.axis_info[0].unit_name if crs.axis_info else None
    up = None if crs.is_geocentric else (0.0, 0.0, 1.0)
    return Frame(unit=unit, up=up, crs=":".join(code) if code else crs.to_wkt())


def write_las(cloud: PointCloud, path: str | PathLike[str]) -> None:
    """LAS 1.4 in world coordinates, compressed if the name ends in `.laz`.

    Attributes for which the format has no field, or whose values do not fit it, are extra bytes.
    """
    if not len(cloud.points):
        raise InputError(f"{path}: there are no points to write")
    header = _header(cloud, path)
    columns, standard = {}, set(header.point_format.dimension_names)
    for name, values in cloud.attributes.items():
        if name in _FIELDS and _fits(values, _FIELDS[name]):
            columns[name] = values.astype(np.uint16 if name == "intensity" else np.uint8)
        elif name != "viewpoint":
            name = f"scalar_{name}" if name in standard else name
            name = name.encode()[:32].decode(errors="ignore")
            columns[name] = values.astype(np.uint8) if values.dtype == bool else values
            header.add_extra_dim(laspy.ExtraBytesParams(name, columns[name].dtype))
    once = np.ones(len(cloud.points), np.uint8)
    columns = {"return_number": once, "number_of_returns": once} | columns
    backend = laspy.LazBackend.Lazrs
    with (
        atomic_path(path) as temporary,
        laspy.open(temporary, "w", header=header, laz_backend=backend) as writer,
    ):
        for rows in spans(len(cloud.points), _CHUNK):
            record = laspy.ScaleAwarePointRecord.zeros(rows.stop - rows.start, header=header)
            record.x, record.y, record.z = cloud.frame.to_world(cloud.points[rows]).T
            if cloud.colours is not None:
                record.red, record.green, record.blue = cloud.colours[rows].T * np.uint16(257)
            for name, values in columns.items():
                record[name] = values[rows]
            writer.write_points(record)


def _header(cloud: PointCloud, path: str | PathLike[str]) -> laspy.LasHeader:
    """Steps are a thousandth of a unit, or less where that is over a millionth of the extent."""
    header = laspy.LasHeader(version="1.4", point_format=6 if cloud.colours is None else 7)
    header.generating_software, header.global_encoding.wkt = "meshwright", True
    bounds = np.array([(axis.min(), axis.max()) for axis in cloud.points.T]).T
    low, high = cloud.frame.to_world(bounds)
    extents = np.full(3, (high - low).max())
    if cloud.frame.crs:
        try:
            crs = CRS(cloud.frame.crs)
        except CRSError:
            raise InputError(f"{path}: {cloud.frame.crs[:60]!r} is no known CRS") from None
        wkt = crs.to_wkt() if crs.is_geographic and crs.axis_info[2:] else crs.to_wkt("WKT1_GDAL")
        header.vlrs.append(WktCoordinateSystemVlr(wkt))
        if crs.is_geographic:
            extents[:2] = (high - low)[:2].max()
    powers = np.floor(np.log10(np.where(extents > 0, extents, 1)))
    header.scales = 10.0 ** np.maximum(np.minimum(powers - 6, -3), powers - 8)
    header.offsets = np.round((low + high) / 2 / header.scales, -3) * header.scales
    return header


def _fits(values: Array, largest: int) -> bool:
    whole = values.dtype.kind != "f" or not (values % 1).any()
    return bool(whole and values.min() >= 0 and values.max() <= largest)
