"""File names that do no harm."""

from collections.abc import Iterator
from itertools import count
from pathlib import PureWindowsPath


def contained(name: str) -> str:
    """A relative path like `name` that cannot lead out of a folder."""
    parts = PureWindowsPath(name).parts  # It splits at both kinds of slash.
    safe = ("__" if part == ".." else part.strip("\\").replace(":", "_") for part in parts)
    return "/".join(filter(None, safe))


def numbered(stem: str) -> Iterator[str]:
    """STEM, STEM-2, STEM-3 and so on, from which to take the first that is free."""
    return (f"{stem}-{number}" if number > 1 else stem for number in count(1))
