"""Telling a folder's layout, and opening its photos with their cameras."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.formats.layouts.detect import find_sources
from meshwright.formats.layouts.fit import fit_camera, implied_size, reassemble
from meshwright.formats.layouts.listing import IncompleteError, Listing
from meshwright.formats.layouts.masks import find_masks
from meshwright.formats.layouts.media import is_media, sort_media
from meshwright.formats.photos import find_photos, is_output, name_in, open_photos, read_header
from meshwright.formats.video import Video, open_video
from meshwright.geometry import Photo, SparseModel


@dataclass(frozen=True)
class Capture:
    photos: list[Photo]
    model: SparseModel | None
    """A camera for each photo, in the same order and of the same name and size."""
    layout: str
    """The layout's name, or "photos"."""
    left_out: dict[str, str]
    """By name, why a photo is not used."""
    notes: list[str]
    rough_focal: bool = False
    """Whether the layout gives no focal length, so that `model` has a guess that needs refining."""
    videos: Sequence[Video] = ()
    """Checked, but not among `photos`: see `formats.keyframes`."""


def open_capture(
    folder: Path,
    skip: Iterable[Path] = (),
    workers: Workers | None = None,
    use_cameras: bool = True,
    masks: Path | None = None,
) -> Capture:
    """Open a folder by its first complete layout, or as plain photos if it has none.

    `skip` are files and folders to ignore. Without `use_cameras` a layout only chooses the photos.
    `masks` is a folder that replaces the layout's own masks.
    """
    root, skip = Path(folder), [Path(path).resolve() for path in skip]
    if is_output(root):
        skip.append(root / "sparse")  # Cameras that an earlier run wrote here are not input.
    notes: list[str] = []
    unusable: list[InputError] = []
    for layout, source in find_sources(root, skip):
        try:
            listing = layout.read(source, root)
            if not any(listing.paths):
                first = listing.model.cameras[0].name
                raise IncompleteError(f"{source}: names no existing image (the first is {first})")
        except InputError as error:
            if use_cameras and not isinstance(error, IncompleteError):
                raise
            unusable.append(error)
            notes.append(f"Skipped the incomplete {layout.name} layout. {error}")
            continue
        capture = _open_listing(listing, root, source, workers, use_cameras, masks)
        return replace(capture, layout=layout.name, notes=notes + capture.notes)
    if unusable and use_cameras:
        causes = "; ".join(map(str, unusable))
        raise InputError(f"{causes}. Mend that, or ignore the cameras with --cameras estimate")
    files = find_photos(root, [*skip, masks] if masks else skip, is_media)
    if not files:
        raise InputError(f"{root}: has no photos (JPEG, PNG, TIFF, HEIC, WebP, BMP, PPM) or videos")
    return replace(open_files(root, files, workers, masks), notes=notes)


def open_files(
    root: Path, files: Sequence[Path], workers: Workers | None = None, masks: Path | None = None
) -> Capture:
    """Open photos and videos that have no cameras, and name them by their path in `root`."""
    paths, clips, undeveloped = sort_media(root, files)
    videos = [open_video(clip, name_in(root, clip)) for clip in clips]
    photos, left_out = open_photos(root, paths, workers, find_masks(root, paths, masks, not videos))
    if not videos:
        _require_photos(root, photos, left_out)
    return Capture(photos, None, "photos", left_out | undeveloped, [], videos=videos)


def _open_listing(
    listing: Listing,
    root: Path,
    source: Path,
    workers: Workers | None,
    use_cameras: bool,
    mask_folder: Path | None,
) -> Capture:
    cameras = listing.model.cameras
    present = {name_in(root, path): (i, path) for i, path in enumerate(listing.paths) if path}
    paths = [path for _, path in present.values()]
    if any(listing.masks) and not mask_folder:
        masks = [listing.masks[index] for index, _ in present.values()]
    else:
        masks = find_masks(root, paths, mask_folder)
    photos, left_out = open_photos(root, paths, workers, masks)
    for camera, path in zip(cameras, listing.paths, strict=True):
        if path is None:
            left_out[camera.name] = f"is named in {name_in(root, source)} but does not exist"
    views, rescaled, observations = [], 0, listing.model.observations()
    for photo in photos if use_cameras else ():
        index, path = present[photo.name]
        named, rows = replace(cameras[index], name=photo.name), observations[index]
        if not listing.sizes_given:
            named = named.with_intrinsics(implied_size(named.intrinsics))
        try:
            pixels = listing.model.track_pixels[rows]
            camera, pixels = fit_camera(named, pixels, read_header(path), listing.upright)
            views.append((camera, rows, pixels))
            rescaled += not math.isclose(camera.intrinsics.focal, named.intrinsics.focal)
        except InputError as error:
            left_out[photo.name] = str(error)
    photos = [photo for photo in photos if photo.name not in left_out]
    _require_photos(source, photos, left_out)
    model = reassemble(listing.model, views) if use_cameras else None
    rough_focal = use_cameras and listing.rough_focal
    notes = [f"Scaled {rescaled} cameras to the size of their photos."] if rescaled else []
    if rough_focal:
        notes.append(f"{source.name} has no focal length, so its cameras need refining.")
    return Capture(photos, model, "", left_out, notes, rough_focal)


def _require_photos(place: Path, photos: list[Photo], left_out: dict[str, str]) -> None:
    if not photos:
        name, reason = next(iter(left_out.items()))
        raise InputError(f"{place}: none of its photos can be used. {name}: {reason}")
