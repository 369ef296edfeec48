"""PLY as a scan: NaN points are ordinary, and faces are ignored."""

import json
import re
from pathlib import Path

import numpy as np

from meshwright.formats.ply import FRAME_COMMENT
from meshwright.formats.ply_elements import Lists, read_elements
from meshwright.formats.scans.limit import check_points
from meshwright.formats.scans.scan import XYZ, Scan, scan_of
from meshwright.geometry import Frame


def read_ply_scan(path: Path) -> list[Scan]:
    with path.open("rb") as file:
        if declared := re.search(rb"[\r\n]element\s+vertex\s+(\d+)", file.read(2**16)):
            check_points(int(declared[1]))
    elements, comments = read_elements(path.read_bytes())
    vertex = {k: v for k, v in elements.get("vertex", {}).items() if not isinstance(v, Lists)}
    notes = [
        json.loads(c.removeprefix(FRAME_COMMENT)) for c in comments if c.startswith(FRAME_COMMENT)
    ]
    known = notes[0] if notes else {}
    up = known.get("up")
    frame = Frame(unit=known.get("unit"), up=up and tuple(up), crs=known.get("crs"))
    places = None
    if "viewpoint" in elements and "viewpoint" in vertex:
        places = np.column_stack([elements["viewpoint"][axis] for axis in XYZ]).astype(float)
        vertex["viewpoint"] = seen_from = vertex["viewpoint"].astype(np.int32)
        if ((seen_from < 0) | (seen_from >= len(places))).any():
            raise ValueError(f"a point names a viewpoint beyond the {len(places)} that it has")
    return [scan_of(vertex, viewpoints=places, frame=frame)]
