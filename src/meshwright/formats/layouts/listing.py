"""What a layout's camera files say, and how the photos that they name are found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.photos import KEYFRAMES, is_photo
from meshwright.geometry import SparseModel

PHOTO_FOLDERS = ("images", "image", "rgb")


class IncompleteError(InputError):
    """A part of a layout is absent, so another layout in the same folder may serve instead."""


@dataclass(frozen=True)
class Listing:
    """Cameras as the files give them, named as the files name them."""

    model: SparseModel
    paths: Sequence[Path | None]
    """For each camera its photo, or None where that does not exist."""
    masks: Sequence[Path | None] = ()
    """For each camera its mask, in layouts that say which it is."""
    upright: bool = False
    """Whether the cameras are known to be those of the photos after EXIF orientation."""
    sizes_given: bool = True
    """Whether the files say what size of image the cameras are for."""
    rough_focal: bool = False
    """Whether the focal length is only a guess."""


@dataclass(frozen=True)
class Layout:
    name: str
    sources: tuple[str, ...]
    """Patterns for its camera file or folder within a data set, the preferred one first."""
    accepts: Callable[[Path], bool]
    """Whether a file or folder that matches is of this layout."""
    read: Callable[[Path, Path], Listing]
    """Takes the source and the data set's folder."""


def photos_in(folder: Path) -> list[Path]:
    """The photos directly in a folder, sorted; none if there is no such folder."""
    return sorted(filter(is_photo, folder.iterdir()), key=str) if folder.is_dir() else []


def locate(names: Iterable[str], folders: Sequence[Path]) -> list[Path | None]:
    """The photo for each name, in the first of the folders that has it.

    Data sets get converted and moved between systems, so a name may have another suffix than its
    file, or none, and backslashes.
    """
    by_stem: dict[Path, dict[str, Path]] = {}

    def find(name: str) -> Path | None:
        paths = [folder / name.replace("\\", "/") for folder in folders]
        if exact := next((path for path in paths if path.is_file()), None):
            return exact
        for path in paths:
            if path.parent not in by_stem:
                by_stem[path.parent] = {photo.stem: photo for photo in photos_in(path.parent)}
            if photo := by_stem[path.parent].get(path.stem if is_photo(path) else path.name):
                return photo
        return None

    def find_if_possible(name: str) -> Path | None:
        try:
            return find(name)
        except OSError:  # The name is too long for this system, or its folder is closed to us.
            return None

    return [find_if_possible(name) for name in names]


def usual_folders(root: Path) -> list[Path]:
    """Where a data set keeps its photos. Reduced copies serve where the originals are absent."""
    reduced = sorted(root.glob("images_[0-9]*"), key=_natural)
    return [*(root / name for name in PHOTO_FOLDERS), root, *reduced, root / KEYFRAMES]


def files_in(folder: Path, pattern: str) -> list[Path]:
    """A folder's files that match, sorted, without hidden ones."""
    files = folder.glob(pattern) if folder.is_dir() else ()
    return sorted((file for file in files if not file.name.startswith(".")), key=str)


def in_order(
    source: Path, count: int, folders: Sequence[Path]
) -> tuple[list[str], Sequence[Path | None]]:
    """Names and photos for a file that lists its cameras in the order of the photos' names."""
    photos = next(filter(None, map(photos_in, folders)), None)
    if photos is None:
        return [f"{number:06}" for number in range(count)], [None] * count
    if len(photos) != count:
        found = f"{photos[0].parent} has {len(photos)} photos"
        raise IncompleteError(f"{source}: has {count} cameras without names, but {found}")
    return [photo.name for photo in photos], photos


def _natural(path: Path) -> tuple[int, str]:
    return len(path.name), path.name
