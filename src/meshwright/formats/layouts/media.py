"""Sorting the files of a folder into photos, videos and what a camera leaves beside them."""

from collections.abc import Sequence
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.photos import is_photo, name_in
from meshwright.formats.video import is_video

_RAW = (
    ".3fr .arw .cr2 .cr3 .crw .dng .erf .gpr .iiq .mrw .nef .nrw .orf .pef .raf .raw .rw2 .rwl "
    ".sr2 .srf .srw .x3f"
)
_DEVELOP = "is a camera RAW file; develop it to JPEG or TIFF first, for example with darktable"


def is_media(path: Path) -> bool:
    return is_photo(path) or is_video(path) or _is_raw(path)


def sort_media(root: Path, files: Sequence[Path]) -> tuple[list[Path], list[Path], dict[str, str]]:
    """The photos, the videos, and by name why other files are left out.

    A RAW file named like a photo is that shot again, as is a Live Photo's clip beside it.
    `a_mask.png` beside `a.jpg` is no photo.
    """
    photos = [file for file in files if is_photo(file)]
    masks = {photo.with_name(f"{photo.stem}_mask") for photo in photos}
    photos = [photo for photo in photos if photo.with_suffix("") not in masks]
    shots, places = {p.stem.lower() for p in photos}, {p.with_suffix("") for p in photos}
    videos = [f for f in files if is_video(f) and not _is_live(f, places)]
    raw = [file for file in files if _is_raw(file) and file.stem.lower() not in shots]
    if len(raw) > len(photos) and not videos:
        raise InputError(f"{raw[0]}: {_DEVELOP}")
    return photos, videos, {name_in(root, file): _DEVELOP for file in raw}


def _is_raw(path: Path) -> bool:
    return path.suffix.lower() in _RAW.split() and not path.name.startswith(".")


def _is_live(video: Path, photos: set[Path]) -> bool:
    """A long video beside a photo of its name is a video with its thumbnail."""
    return video.with_suffix("") in photos and video.stat().st_size < 15 * 2**20 and len(photos) > 1
