"""Leica's PTX: grids of points in their scanners' frames, each after its pose."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from meshwright.formats.scans.limit import check_points
from meshwright.formats.scans.scan import RGB, XYZ, Scan, scan_of
from meshwright.formats.scans.text import numbers

_COLUMNS = (*XYZ, "intensity", *RGB)


def read_ptx(path: Path) -> list[Scan]:
    scans: list[Scan] = []
    with path.open(encoding="utf-8-sig") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        for first in lines:
            head = list(chain([first], islice(lines, 9)))
            if len(head) < 10:
                raise ValueError("it ends within a scan's ten header lines")
            size, place, pose = numbers(head[:2]), numbers(head[2:3]), numbers(head[6:])
            if (size.shape, place.shape, pose.shape) != ((2, 1), (1, 3), (4, 4)) or size.min() < 1:
                raise ValueError(f"line {first[0]} does not start a scan's header")
            count = int(size.prod())
            check_points(count + sum(len(scan.cloud.points) for scan in scans))
            row = next(lines, None)
            table = numbers(chain([row], islice(lines, count - 1))) if row else np.empty((0, 4))
            if len(table) < count:
                raise ValueError(f"a scan declares {count:,} points and holds {len(table):,}")
            table = table[table[:, :3].any(axis=1)]  # Zeros stand for rays with no return.
            if len(table):
                # A grid in map coordinates with no pose was not seen from the map's origin.
                seen = place.any() or np.abs(table[:, :3]).max(axis=1).min() < 1e4
                columns = dict(zip(_COLUMNS, table.T, strict=False))
                scans.append(
                    scan_of(columns, viewpoints=place if seen else None, world_from_scan=pose.T)
                )
    placed = any(scan.placed for scan in scans)
    return [replace(scan, placed=placed) for scan in scans]
