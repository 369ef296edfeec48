"""The lines of a control file as people type or export them, and the photos that they name."""

import csv
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.layouts.text import read_text
from meshwright.formats.photos import SUFFIXES
from meshwright.geometry.frame import Vector

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|nan", re.I)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")
"""A spreadsheet's error value is none."""


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    text: str
    words: tuple[str, ...]

    @property
    def is_distance(self) -> bool:
        return self.words[0].lower() == "distance" and any(map(str.isdigit, self.text))

    @property
    def photo_column(self) -> int:
        """That of the first word which is no number."""
        others = (i for i, word in enumerate(self.words) if word and not _NUMBER.fullmatch(word))
        return next(others, -1)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def require(self, photo_column: int, count: int, columns: str) -> None:
        if self.photo_column != photo_column or not any(self.words[count - 1 :]):
            raise self.error(f"expected {columns}, not {self.text.strip()[:80]!r}")

    def number(self, column: int, optional: bool = False) -> float:
        """NaN if it is optional and missing."""
        word = self.words[column] if column < len(self.words) else ""
        return math.nan if optional and word.lower() in ("", "nan") else self.parse(word)

    def parse(self, word: str) -> float:
        if _NUMBER.fullmatch(word) and math.isfinite(value := float(word.replace(",", "."))):
            if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", word) and (
                self.is_distance or re.search(r"\d\.\d", self.text)
            ):
                raise self.error(
                    f"the comma in {word} may be decimal or not; write a point, or none"
                )
            return value
        raise self.error(f"{word[:40]!r} is not a number such as -1.5")

    def position(self, column: int) -> Vector:
        return self.number(column), self.number(column + 1), self.number(column + 2, optional=True)


def read_rows(path: Path) -> tuple[list[Row], list[Row]]:
    """The lines above the data, and the data; without blank lines and comments."""
    lines = enumerate(read_text(path).replace("\N{MINUS SIGN}", "-").split("\n"), 1)
    rows = [Row(path, n, text, _words(text)) for n, text in lines]
    rows = [row for row in rows if any(row.words) and not _COMMENT.match(row.words[0])]
    for first, row in enumerate(rows):
        numbers = sum(bool(_NUMBER.fullmatch(word)) for word in row.words)
        photos = any(map(_is_photo, row.words))
        if row.is_distance or photos or (numbers >= 2 and not re.search(r"[\[=]|UTM", row.text)):
            return rows[:first], rows[first:]
    raise InputError(f"{path}: has no lines with a photo's name and coordinates")


def _words(text: str) -> tuple[str, ...]:
    """Between tabs, semicolons, spaces or commas. A photo's name may hold spaces."""
    text = re.sub(r"\s#\s.*", "", text).rstrip()
    cells = [cell.strip(' "') for cell in text.split("\t")]
    if len(cells) > 2 and _is_photo(cells[0]):  # Optional columns follow, so empty ones count.
        return tuple(cells)
    text = " ".join(text.split())
    spaced = text.count(" ") >= 2 and not re.search(r", |,\S*,", text)
    mark = ";" if ";" in text else " " if spaced else ","
    words = [w.strip() for w in next(csv.reader([text], delimiter=mark, skipinitialspace=True), [])]
    last = next((i for i, w in enumerate(words) if _is_photo(w)), None)
    if mark == " " and last is not None:
        numbers = next(i for i, word in enumerate(words) if not _NUMBER.fullmatch(word))
        first = 5 if numbers >= 5 else 2 if numbers >= 2 else 0
        words[first : last + 1] = [" ".join(words[first : last + 1])]
    return tuple(words)


def _is_photo(word: str) -> bool:
    return word.lower().endswith(tuple(SUFFIXES))


class PhotoNames:
    """Finds a photo by its path or the end of it, in any letter case, with or without suffix."""

    def __init__(self, photos: Mapping[str, tuple[int, int] | None]) -> None:
        self._photos = photos
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        for name in photos:
            for ending in _endings(name):
                self._by_ending[ending].append(name)
                self._by_ending[ending.rpartition(".")[0]].append(name)

    def find(self, row: Row) -> str | None:
        """The photo that a row names, or None if it is known and was left out."""
        word = row.words[row.photo_column]
        matches = (self._by_ending[end] for end in _endings(word) if end in self._by_ending)
        found = [word] if word in self._photos else next(matches, [])
        if not found:
            raise row.error(f"there is no photo named {word[:80]}")
        if found[1:]:
            raise row.error(f"{word} may be {found[0]} or {found[1]}; give its folder too")
        return found[0] if self._photos[found[0]] else None

    def size(self, photo: str) -> tuple[int, int]:
        return self._photos[photo] or (0, 0)


def _endings(name: str) -> list[str]:
    """The path, then without its first folder, and so on."""
    parts = re.split(r"[/\\]", " ".join(unicodedata.normalize("NFC", name).casefold().split()))
    return ["/".join(parts[i:]) for i in range(len(parts))]
