"""Maps as tiled, compressed GeoTIFF with overviews, through tifffile."""

from functools import cache
from os import PathLike

import numpy as np
import tifffile
from pyproj import CRS

from meshwright.formats.atomic import atomic_path
from meshwright.geometry.maps import Map

NO_HEIGHT = -9999

_PIXEL_SCALE, _TIE_POINT, _KEYS, _TEXTS, _NO_DATA = 33550, 33922, 34735, 34737, 42113
_MODEL, _RASTER, _GEOGRAPHIC, _PROJECTED, _CITATION, _VERTICAL = 1024, 1025, 2048, 3072, 3073, 4096
_PIXEL_IS_AREA, _USER_DEFINED = 1, 32767
_TILE = 256


def write_geotiff(map_: Map, path: str | PathLike[str]) -> None:
    grid, values = map_.grid, map_.values
    tags: list[tuple] = [
        (_PIXEL_SCALE, "d", 3, (*grid.cell, 1)),
        (_TIE_POINT, "d", 6, (0, 0, 0, grid.west, grid.north, 0)),
        *_crs_tags(map_.crs),
    ]
    options: dict = {"tile": (_TILE, _TILE), "metadata": None, "maxworkers": 1}
    options |= {"compression": "zlib", "compressionargs": {"level": 1}, "software": "meshwright"}
    if values.ndim == 2:
        values = np.nan_to_num(values, nan=NO_HEIGHT)
        tags.append((_NO_DATA, "s", 0, str(NO_HEIGHT)))
    else:
        options |= {"photometric": "rgb", "extrasamples": ["unassalpha"], "predictor": True}
    with (
        atomic_path(path) as temporary,
        tifffile.TiffWriter(temporary, bigtiff=values.nbytes > 2**31) as file,
    ):
        file.write(values, extratags=tags, **options)
        while max(values.shape[:2]) > 4 * _TILE:
            values = values[::2, ::2]
            file.write(
                values, subfiletype=1, extratags=[t for t in tags if t[0] == _NO_DATA], **options
            )


@cache
def _crs_tags(name: str) -> list[tuple]:
    """By EPSG codes, or else as the WKT that GDAL and ArcGIS look for in the citation."""
    crs = CRS(name)
    plan, *vertical = crs.sub_crs_list or [crs.to_2d()]
    codes = [part.to_epsg(min_confidence=70) for part in (plan, *vertical)]
    keys, text = {_RASTER: (0, 1, _PIXEL_IS_AREA)}, ""
    if codes[0] and codes[0] < _USER_DEFINED:
        keys[_MODEL] = 0, 1, 2 if plan.is_geographic else 1
        keys[_GEOGRAPHIC if plan.is_geographic else _PROJECTED] = 0, 1, codes[0]
    else:
        wkt = plan.to_wkt("WKT1_ESRI").encode("ascii", "replace").decode()
        text = f"ESRI PE String = {wkt}|"
        keys |= {_MODEL: (0, 1, _USER_DEFINED), _CITATION: (_TEXTS, len(text), 0)}
    if vertical and codes[1]:
        keys[_VERTICAL] = 0, 1, codes[1]
    words = [1, 1, 1, len(keys), *(word for key in sorted(keys) for word in (key, *keys[key]))]
    return [(_KEYS, "H", len(words), words), *([(_TEXTS, "s", 0, text)] if text else [])]
