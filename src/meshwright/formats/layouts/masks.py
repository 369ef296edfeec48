"""Which mask belongs to which photo."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.layouts.listing import photos_in


def find_masks(
    root: Path, photos: Sequence[Path], folder: Path | None, required: bool = True
) -> list[Path | None]:
    """For each photo its mask in `folder`, or else in `masks/` or `mask/` of the data set.

    For `images/a/007.jpg` that is `007.jpg.*`, `007.*`, `007_mask.*` or `7.*` in any letter case,
    in `images/a/`, `a/` or directly in the folder. If `required`, a `folder` must have one.
    """
    if folder is None:
        usual = next((root / name for name in ("masks", "mask") if (root / name).is_dir()), None)
        return _match(root, photos, usual) if usual else [None] * len(photos)
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder of masks")
    masks = _match(root, photos, Path(folder))
    if required and photos and not any(masks):
        raise InputError(f"{folder}: has no mask named like a photo, such as {photos[0].stem}.png")
    return masks


def _match(root: Path, photos: Sequence[Path], folder: Path) -> list[Path | None]:
    by_key: dict[Path, dict[str, Path]] = {}

    def find(photo: Path) -> Path | None:
        parts = Path(os.path.relpath(photo.parent, root)).parts
        keys = (photo.name, photo.stem, f"{photo.stem}_mask", _number(photo))
        for first in range(len(parts) + 1):
            if ".." in parts[first:]:
                continue
            place = folder.joinpath(*parts[first:])
            if place not in by_key:
                files = photos_in(place)
                by_key[place] = {_key(name(f)): f for name in (_number, _stem) for f in files}
            for key in map(_key, keys):
                if by_key[place].get(key, photo) != photo:
                    return by_key[place][key]
        return None

    masks = [find(photo) for photo in photos]
    owners: dict[Path, Path] = {}
    for photo, mask in zip(photos, masks, strict=True):
        if mask and owners.setdefault(mask, photo).parent != photo.parent:
            raise InputError(
                f"{mask}: is named like both {owners[mask]} and {photo}; "
                "put the masks in subfolders named like those of the photos"
            )
    return masks


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(path: Path) -> str:
    return path.stem


def _number(path: Path) -> str:
    return str(int(path.stem)) if path.stem.isdecimal() else path.stem
