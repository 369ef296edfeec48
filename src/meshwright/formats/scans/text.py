"""Scans as lines of numbers: XYZ, CSV, TXT, PTS, and the sets Semantic3D, H3D and Sydney."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from meshwright.formats.scans.limit import check_lines
from meshwright.formats.scans.scan import NORMAL, RGB, XYZ, Scan, scan_of, usual_name
from meshwright.geometry import Array

SYDNEY = ("time", "intensity", "laser", *XYZ, "azimuth", "range", "point")
_NEEDED = (*XYZ, *NORMAL, *RGB)
_COMMENT = ("#", "//")
_MOST_HEADER_LINES = 50


def read_text(path: Path) -> list[Scan]:
    """A header names the columns. Without one they are x, y, z and what the values look like."""
    with path.open(encoding="utf-8-sig") as file:
        lines = ((n, line) for n, line in enumerate(file, 1) if line.strip(' \t\r\n,;"'))
        above, number, line = _first_row(lines)
        separator = _separator(line)
        words = _words(line, separator)
        names = _header(above, separator, words)
        used = [i for i, word in enumerate(words) if _is_number(word)]
        used = sorted({*used, *(i for i, n in enumerate(names or ()) if usual_name(n) in _NEEDED)})
        if names is None and used[:3] != [0, 1, 2] and len(used) > 3:
            raise ValueError(f"line {number} does not start with x, y and z; add a header")
        if names is None and separator is None and any("," in word for word in words):
            _require_decimal_commas(number, words)
        counts = [int(line) for line in above[-1:] if line.isdecimal()]
        check_lines(path)
        rows = _rows(chain([(number, line)], lines), counts)
        table = numbers(rows, separator, used if len(used) < len(words) else None)
    if counts and sum(counts) > len(table):
        raise ValueError(f"it declares {sum(counts):,} points and holds {len(table):,}")
    columns = dict(
        zip([names[i] for i in used] if names else guess_names(table), table.T, strict=True)
    )
    if (labels := path.with_suffix(".labels")).is_file():
        columns["classification"] = np.loadtxt(labels, np.int32, ndmin=1, encoding="utf-8-sig")
        if len(columns["classification"]) != len(table):
            raise ValueError(f"{labels.name} does not have one label for each point")
    return [scan_of(columns)]


def numbers(
    lines: Iterable[tuple[int, str]], separator: str | None = None, used: list[int] | None = None
) -> Array:
    """A float64 table from numbered lines. An empty field is NaN."""
    current = 0, ""

    def cleaned() -> Iterator[str]:
        nonlocal current
        for current in lines:
            line = current[1] if separator == "," else current[1].replace(",", ".")
            if separator:
                line = separator.join([field.strip() or "nan" for field in line.split(separator)])
            yield line

    try:
        return np.loadtxt(cleaned(), delimiter=separator, usecols=used, ndmin=2, quotechar='"')
    except UnicodeDecodeError:
        raise
    except ValueError:
        number, line = current
        raise ValueError(
            f"line {number} is cut short, or is not like the others: {line.strip()[:60]!r}"
        ) from None


def guess_names(table: Array) -> list[str]:
    """Unit vectors are normals, three columns from 0 to 255 a colour, and a fourth intensity."""
    sample, width = table[:: len(table) // 1000 + 1], table.shape[1]
    sample = np.nan_to_num(sample)
    if width == len(SYDNEY):
        ranges = np.linalg.norm(sample[:, 3:6], axis=1)
        if sample[:, 0].min() > 1e9 and not (sample[:, :3] % 1).any() and ranges.any():
            return list(SYDNEY)
    names = [*XYZ, *(f"column_{i + 1}" for i in range(3, width))]
    free = [True] * width

    def find(wanted: tuple[str, ...], starts: Iterable[int], test: Array) -> None:
        for start in starts:
            if all(free[start : start + 3]) and test[start - 3]:
                names[start : start + 3], free[start : start + 3] = wanted, [False] * 3
                return

    if width >= 6:
        triples = np.lib.stride_tricks.sliding_window_view(sample[:, 3:], 3, axis=1)
        lengths = np.linalg.norm(triples, axis=2)
        unit = (np.abs(lengths - 1) < 0.02).sum(axis=0) > 0.9 * np.count_nonzero(lengths, axis=0)
        find(NORMAL, range(3, width - 2), unit)
        whole = ((triples % 1 == 0) & (triples < 65536)).all(axis=(0, 2))
        colour = (triples >= 0).all(axis=(0, 2)) & (whole | (triples <= 1).all(axis=(0, 2)))
        # In x y z i r g b the colour comes last; in x y z r g b a the alpha is all 255.
        last = width in (7, 10) and not (sample[:, 6] == 255).all()
        find(RGB, [4] * last + list(range(3, width - 2)), colour)
    if width > 3 and free[3]:
        names[3] = "intensity"
    return names


def _first_row(lines: Iterator[tuple[int, str]]) -> tuple[list[str], int, str]:
    """The lines above it, its number and its text."""
    above: list[str] = []
    for number, line in islice(lines, _MOST_HEADER_LINES):
        numeric = sum(map(_is_number, _words(line, _separator(line))))
        if numeric >= 3 and not line.lstrip().startswith(_COMMENT):
            return above, number, line
        above.append(line.strip())
    raise ValueError("it has no lines of three or more numbers")


def _rows(lines: Iterable[tuple[int, str]], counts: list[int]) -> Iterator[tuple[int, str]]:
    """Without comments, and without the count lines that start the later blocks of a PTS file."""
    for number, line in lines:
        text = line.strip()
        if counts and text.isdecimal():
            counts.append(int(text))
        elif not text.startswith(_COMMENT):
            yield number, line


def _separator(line: str) -> str | None:
    """None for any white space. Commas are decimal where something else separates."""
    for mark in ";|":
        if mark in line:
            return mark
    words = line.split()
    spaced = len(words) >= 3 and not any(word[0] == "," or word[-1] == "," for word in words)
    return "," if "," in line and not (spaced and all(w.count(",") < 2 for w in words)) else None


def _require_decimal_commas(number: int, words: list[str]) -> None:
    if any("." in word for word in words):
        raise ValueError(f"line {number} has both commas and points in its numbers")


def _words(line: str, separator: str | None) -> list[str]:
    words = next(csv.reader([line.strip()], delimiter=separator), []) if separator else line.split()
    return [word.strip().strip('"').strip() for word in words]


def _is_number(word: str) -> bool:
    try:
        float(word.replace(",", "."))
    except ValueError:
        return False
    return True


def _header(above: list[str], separator: str | None, words: list[str]) -> list[str] | None:
    """The last line before the numbers that names x, y and z."""
    for line in reversed(above):
        names = _words(re.sub(r"\s*[(\[].*?[)\]]", "", line.lstrip("#/% ")), separator)
        if set(XYZ) <= set(map(usual_name, names)):
            if any(words[len(names) :]) or any(names[len(words) :]):
                raise ValueError(f"its header has {len(names)} columns and a row {len(words)}")
            return names
        if {"latitude", "lat"} & set(map(usual_name, names)):
            raise ValueError("it is in latitude and longitude; project it first, as to UTM")
    return None
