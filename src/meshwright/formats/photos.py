"""Photo files: finding them, checking them and decoding them upright."""

import hashlib
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from meshwright.compute import Workers, fingerprint
from meshwright.errors import InputError
from meshwright.formats.geotags import read_geotag
from meshwright.formats.profiles import in_srgb
from meshwright.geometry import Array, Photo
from meshwright.geometry.reading import BYTES_PER_PIXEL

SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".ppm", ".pgm"]
) | {".heic", ".heif", ".hif"}
MAX_PIXELS = 160_000_000
MAX_PHOTOS = 10_000
KEYFRAMES = "keyframes"
"""The folder of a run's output that holds the frames it took from videos."""

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM", "HEIF")
_NOT_PHOTOS = re.compile(r"\..*|__macosx|@eadir|truth|(.*_)?(mask|depth)s?(_.*)?|images_\d+")
_OURS = ("work", "depth", "sparse", KEYFRAMES, "orthophoto.tif", "dsm.tif", "dtm.tif")
_MILLIMETRES_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_FULL_FRAME_DIAGONAL = math.hypot(36, 24)

pi_heif.register_heif_opener()
# Pillow starts to warn at 89 megapixels, which cameras exceed. `MAX_PIXELS` is the guard here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class TooLargeError(InputError):
    """Unlike one damaged photo, this ends the job: its fellows are likely as large."""


@dataclass(frozen=True)
class Header:
    """`size` is the upright width and height; `orientation` is EXIF's, from 1 to 8."""

    size: tuple[int, int]
    orientation: int

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation > 4 else self.size


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def find_photos(
    folder: Path, skip: Iterable[Path] = (), wanted: Callable[[Path], bool] = is_photo
) -> list[Path]:
    """The photos in a folder and its subfolders, sorted, without the files and folders in `skip`.

    Subfolders that are hidden or hold truth, masks, depth, reduced copies or our output are left.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    closed = {Path(path).resolve() for path in skip} - {folder.resolve()}
    if is_output(folder):
        closed |= {(folder / name).resolve() for name in _OURS}
    photos = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here.resolve() in closed or (here != folder and is_output(here)):
            folders.clear()
            continue
        closed.add(here.resolve())  # Links may lead back here.
        folders[:] = sorted(name for name in folders if not _is_aside(here / name))
        paths = (here / name for name in files)
        photos += [path for path in paths if wanted(path) and path.resolve() not in closed]
    return sorted(photos, key=Path.as_posix)


def is_output(folder: Path) -> bool:
    """Whether a run has written to this folder."""
    return (folder / "work" / "meshwright.json").is_file()


def _is_aside(folder: Path) -> bool:
    name = folder.name.lower()
    if name.startswith("images_") and not (folder.parent / "images").is_dir():
        return False
    return _NOT_PHOTOS.fullmatch(name) is not None


def name_in(root: Path, path: Path) -> str:
    """A photo's name: its path within the input, with forward slashes."""
    return Path(os.path.relpath(path, root)).as_posix()


def read_header(path: Path) -> Header:
    """A photo's size and orientation."""
    with _opened(path) as image:
        return _header(image)


def open_photo(path: Path, name: str, mask: Path | None = None) -> Photo:
    """Check a photo and describe it. Without a `mask` file, its transparency is its mask."""
    path = Path(path).absolute()
    with _opened(path) as image:
        header = _header(image)
        tags = {**_exif(image), **_exif(image).get_ifd(ExifTags.IFD.Exif)}
        geotag = read_geotag(image)
        if image.mode == "F":
            raise InputError(f"{path}: has floating-point pixels; save it with 8 or 16 bits")
        image.draft(None, (1, 1))  # A JPEG is read to its end, but decoded at an eighth.
        image.load()
        transparent = _alpha(image) is not None
    mask = path if mask is None and transparent else mask and Path(mask).absolute()
    read_mask = None if mask is None else partial(_read_mask, mask, header)
    if read_mask and mask != path:
        read_mask()
    device = " ".join(str(tags.get(tag, "")) for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
    return Photo(
        name,
        *header.size,
        fingerprint(_digest(path), mask and _digest(mask)),
        partial(_read_pixels, path),
        read_mask,
        _focal(tags, header),
        device.replace("\0", "").strip(),
        geotag,
    )


def open_photos(
    root: Path,
    paths: Sequence[Path],
    workers: Workers | None = None,
    masks: Sequence[Path | None] | None = None,
) -> tuple[list[Photo], dict[str, str]]:
    """The usable photos, named by their path in `root`, and why each other one is left out."""
    check_count(root, len(paths))
    names = [name_in(root, path) for path in paths]
    columns = paths, names, masks or [None] * len(paths)
    largest = max(map(_pixel_count, paths), default=0)
    workers = (workers or Workers()).each_taking(BYTES_PER_PIXEL * largest)
    results = list(workers.map("Reading photos", _photo_or_reason, *columns))
    reasons = {n: r for n, r in zip(names, results, strict=True) if isinstance(r, str)}
    return [result for result in results if isinstance(result, Photo)], reasons


def check_count(place: Path, photos: int) -> None:
    if photos > MAX_PHOTOS:
        raise InputError(f"{place}: has {photos} photos, and the limit is {MAX_PHOTOS}; split it")


def _pixel_count(path: Path) -> int:
    try:
        return math.prod(read_header(path).size)
    except TooLargeError:
        raise
    except InputError:
        return 0


def _photo_or_reason(path: Path, name: str, mask: Path | None) -> Photo | str:
    try:
        return open_photo(path, name, mask)
    except InputError as error:
        return str(error).removeprefix(f"{Path(path).absolute()}: ")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path}: has over {MAX_PIXELS // 10**6} megapixels; shrink it"
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise TooLargeError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise TooLargeError(too_large) from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: is not an image, or is truncated at its start") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"is truncated or damaged ({error})"
        raise InputError(f"{path}: {cause}") from error


def _exif(image: Image.Image) -> Image.Exif:
    # The PNG plugin's own method decodes every pixel, to look for EXIF behind them.
    return Image.Image.getexif(image)


def _header(image: Image.Image) -> Header:
    tag = _exif(image).get(ExifTags.Base.Orientation, 1)
    orientation = int(tag) if tag in range(1, 9) else 1
    turned = orientation > 4 and image.format != "TIFF"  # Pillow turns a TIFF by itself.
    return Header(image.size[::-1] if turned else image.size, orientation)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _focal(tags: dict[int, Any], header: Header) -> float | None:
    """The focal length in pixels, if the tags give a believable one."""

    def number(name: str) -> float:
        try:
            return float(tags[ExifTags.Base[name]])
        except (KeyError, TypeError, ValueError, ZeroDivisionError):
            return 0.0

    side = max(header.size)
    # Few sensors are wider than 3:2, so a wider photo is taken for a crop of a 4:3 one.
    short = min(header.size) if side < 1.6 * min(header.size) else 0.75 * side
    by_diagonal = number("FocalLengthIn35mmFilm") / _FULL_FRAME_DIAGONAL * math.hypot(side, short)
    unit = _MILLIMETRES_PER_UNIT.get(tags.get(ExifTags.Base.FocalPlaneResolutionUnit, 2), math.inf)
    side_as_taken = max(number("ExifImageWidth"), number("ExifImageHeight")) or side
    pixels_per_mm = number("FocalPlaneXResolution") / unit * side / side_as_taken
    by_sensor = number("FocalLength") * pixels_per_mm
    return next((focal for focal in (by_diagonal, by_sensor) if 0.1 < focal / side < 50), None)


def _read_pixels(path: Path) -> Array:
    with _opened(path) as image:
        _make_upright(image)
        plain = image.convert("RGBA") if "transparency" in image.info else image
        if image.mode.startswith("I"):
            plain = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
        return np.array(in_srgb(plain, image.info.get("icc_profile")))


def _make_upright(image: Image.Image) -> None:
    if _header(image).orientation > 1:
        ImageOps.exif_transpose(image, in_place=True)


def _alpha(image: Image.Image) -> Image.Image | None:
    """The alpha channel, unless the image is opaque."""
    if not image.has_transparency_data:
        return None
    alpha = image.convert("RGBA").getchannel("A")
    return alpha if np.asarray(alpha).min() < 128 else None


def same_shape(a: tuple[int, int], b: tuple[int, int]) -> bool:
    """Whether one size is the other resized, give or take rounding."""
    return abs(a[0] * b[1] - a[1] * b[0]) <= max(sum(a), sum(b))


def _read_mask(path: Path, photo: Header) -> Array:
    with _opened(path) as image:
        _make_upright(image)
        grey = _alpha(image) or (image if image.mode.startswith("I") else image.convert("L"))
        levels = np.asarray(grey)
    mask = Image.fromarray(levels > levels.max() / 2)
    if not same_shape(mask.size, photo.size):
        if not same_shape(mask.size, photo.stored_size):
            sizes = "{}x{}, but its photo is {}x{}".format(*mask.size, *photo.size)
            raise InputError(f"{path}: the mask is {sizes}")
        mask.getexif()[ExifTags.Base.Orientation] = photo.orientation
        _make_upright(mask)
    return np.asarray(mask.resize(photo.size, Image.Resampling.NEAREST)) > 0
