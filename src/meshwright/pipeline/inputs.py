"""Opening the photos that the input names."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.formats.layouts import Capture, open_capture
from meshwright.formats.layouts.masks import find_masks
from meshwright.formats.photos import SUFFIXES, find_photos, is_photo, open_photos
from meshwright.geometry import Photo
from meshwright.pipeline.job import Job


def open_inputs(job: Job) -> Capture:
    with job.stages.step("photos") as workers:
        return _open(job.inputs, job.out, job.settings.cameras != "estimate", workers)


def _open(
    inputs: Sequence[Path | Photo], out: Path, use_cameras: bool, workers: Workers
) -> Capture:
    """One folder is opened by its layout. Anything else is just photos."""
    photos = [item for item in inputs if isinstance(item, Photo)]
    paths = [item for item in inputs if isinstance(item, Path)]
    if photos:
        name, count = Counter(photo.name for photo in photos).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} photos are named {name}; each needs a name of its own")
        return Capture(photos, None, "photos", {}, [])
    skip = [out, out / "work", out / "sparse", out / "depth"]
    if len(paths) == 1 and paths[0].is_dir():
        return open_capture(paths[0], skip, workers, use_cameras)
    return _open_loose(paths, skip, workers)


def _open_loose(paths: list[Path], skip: list[Path], workers: Workers) -> Capture:
    """Photos are named by their path in the nearest folder that holds all inputs."""
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    others = [path for path in paths if not path.is_dir() and not is_photo(path)]
    found = (find_photos(path, skip) if path.is_dir() else [path] for path in paths)
    files = sorted({file for files in found for file in files} - {*others}, key=Path.as_posix)
    if not files:
        raise InputError(f"{paths[0]}: is not a photo, nor has any ({' '.join(sorted(SUFFIXES))})")
    try:
        root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    except ValueError:
        raise InputError("the inputs must all be on one drive") from None
    photos, left_out = open_photos(root, files, workers, find_masks(root, files, None))
    if not photos:
        name, reason = next(iter(left_out.items()))
        raise InputError(f"none of the photos can be used. {name}: {reason}")
    return Capture(photos, None, "photos", left_out, [f"{p} is not a photo." for p in others])
