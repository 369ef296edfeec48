"""The Point Cloud Library's PCD, in its three encodings."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from meshwright.compute.kernels import I32, kernel
from meshwright.formats.scans.limit import check_points
from meshwright.formats.scans.scan import RGB, Scan, scan_of
from meshwright.formats.scans.text import numbers
from meshwright.geometry import Array

_SHORT = "it is shorter than its header declares"
_MOST_GAIN = 88
"""LZF turns three bytes into 264 at most."""


def read_pcd(path: Path) -> list[Scan]:
    with path.open("rb") as file:
        header, length = _header(file)
        width, height = (int(header.get(key, ["1"])[0]) for key in ("WIDTH", "HEIGHT"))
        rows = int(header["POINTS"][0]) if "POINTS" in header else width * height
        if rows <= _MOST_GAIN * path.stat().st_size:  # Else it is cut short, as is found below.
            check_points(rows)
        body = file.read()
    names = header["FIELDS"]
    counts = [int(count) for count in header.get("COUNT", ["1"] * len(names))]
    if not len(names) == len(counts) == len(header["TYPE"]) == len(header["SIZE"]):
        raise ValueError("its FIELDS, SIZE, TYPE and COUNT differ in length")
    kinds = [
        f"<{kind.lower()}{size}" for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)
    ]
    layout = np.dtype([(f"f{i}", kind, (counts[i],)) for i, kind in enumerate(kinds)])
    if rows < 1:
        raise ValueError("it has no points")
    match header["DATA"]:
        case ["ascii"]:
            fields = _text_fields(body, length, rows, counts)
        case ["binary"]:
            if len(body) < rows * layout.itemsize:
                raise ValueError(_SHORT)
            table = np.frombuffer(body, layout, rows)
            fields = [table[f"f{i}"][:, 0] for i in range(len(names))]
        case ["binary_compressed"]:
            fields = _packed_fields(body, rows, layout)
        case other:
            raise ValueError(f"its DATA is the unknown {' '.join(other)[:40]!r}")
    named = zip(names, fields, counts, strict=True)
    columns = {name: field for name, field, count in named if count == 1 and name != "_"}
    for name in [name for name in columns if name.lower() in ("rgb", "rgba")]:
        columns |= _unpacked(columns.pop(name))
    place = np.array(header.get("VIEWPOINT", ["0"] * 3)[:3], float)
    # Writers put zeros there when they know nothing; only a camera's grid is sure to mean them.
    return [scan_of(columns, viewpoints=place[None] if place.any() or height > 1 else None)]


def _header(file: BinaryIO) -> tuple[dict[str, list[str]], int]:
    """The words after each key, and the number of lines."""
    header = {}
    for number in range(1, 200):
        # Comments come in any code page, and are not worth refusing a file for.
        words = file.readline(65536).decode("utf-8-sig", "replace").split()
        if words:
            header[words[0].upper()] = words[1:]
        if "DATA" in header:
            return header, number
    raise ValueError("it has no PCD header")


def _text_fields(body: bytes, above: int, rows: int, counts: list[int]) -> list[Array]:
    lines = enumerate(body.decode().splitlines(), above + 1)
    table = numbers(row for row in lines if row[1].strip()) if body.strip() else np.empty((0, 0))
    if len(table) < rows:
        raise ValueError(_SHORT)
    if table.shape[1] != sum(counts):
        raise ValueError(f"its header has {sum(counts)} columns and its rows {table.shape[1]}")
    return [table[:rows, start] for start in np.cumsum([0, *counts[:-1]])]


def _packed_fields(body: bytes, rows: int, layout: np.dtype) -> list[Array]:
    """LZF-compressed, with each field's values together."""
    packed, size = struct.unpack("<II", body[:8].ljust(8, b"\xff"))
    if len(body) < 8 + packed or not rows * layout.itemsize <= size <= _MOST_GAIN * packed:
        raise ValueError(_SHORT)
    data = np.empty(size, np.uint8)
    if _inflate(np.frombuffer(body, np.uint8, packed, 8), data) != size:
        raise ValueError("its compressed data is damaged")
    kinds = [layout[name] for name in layout.names or ()]
    starts = np.cumsum([0] + [rows * kind.itemsize for kind in kinds[:-1]])
    return [
        np.frombuffer(data, kind, rows, at)[:, 0] for kind, at in zip(kinds, starts, strict=True)
    ]


@kernel
def _inflate(packed: Array, data: Array) -> int:
    """Undo LZF: runs of plain bytes, and copies of earlier ones. Returns the size, or -1."""
    at = size = 0
    while at < len(packed):
        control, at = I32(packed[at]), at + 1
        if control < 32:
            length = control + 1
            if at + length > len(packed) or size + length > len(data):
                return -1
            for i in range(length):
                data[size + i] = packed[at + i]
            at += length
        else:
            long = control >> 5 == 7
            if at + long >= len(packed):
                return -1
            length = (control >> 5) + 2 + (I32(packed[at]) if long else 0)
            back = ((control & 31) << 8) + I32(packed[at + long]) + 1
            if back > size or size + length > len(data):
                return -1
            for i in range(size, size + length):
                data[i] = data[i - back]
            at += 1 + long
        size += length
    return size


def _unpacked(colours: Array) -> dict[str, Array]:
    """A colour is 0xAARRGGBB. Text has it as that number, or as the float with those bits."""
    if colours.dtype == np.float64:
        whole = ((colours % 1 == 0) & (colours >= 0) & (colours < 2**32)).all()
        colours = colours.astype(np.uint32 if whole else np.float32)
    words = np.ascontiguousarray(colours).view(np.uint32)
    return {
        name: (words >> shift).astype(np.uint8) for name, shift in zip(RGB, (16, 8, 0), strict=True)
    }
