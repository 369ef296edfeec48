"""The most points that one file may hold."""

from pathlib import Path

MAX_POINTS = 1_000_000_000


def check_points(count: int) -> None:
    """Readers call this before they allocate."""
    if count > MAX_POINTS:
        raise ValueError(f"it has over {MAX_POINTS:,} points; thin it, or cut it into tiles")


def check_lines(path: Path) -> None:
    """For text, which declares no count. Only a file that could be past the limit is read."""
    if path.stat().st_size > len("0 0 0") * MAX_POINTS:
        with path.open("rb") as file:
            check_points(sum(block.count(b"\n") for block in iter(lambda: file.read(2**24), b"")))
