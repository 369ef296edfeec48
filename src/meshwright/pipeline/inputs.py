"""Opening the photos and videos that the input names."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.formats.layouts import Capture, open_capture
from meshwright.formats.layouts.capture import open_files
from meshwright.formats.layouts.masks import find_masks
from meshwright.formats.layouts.media import is_media
from meshwright.formats.photos import KEYFRAMES, SUFFIXES, find_photos, open_photo
from meshwright.formats.video import VIDEO_SUFFIXES
from meshwright.geometry import Photo
from meshwright.pipeline.job import Job


def open_inputs(job: Job) -> Capture:
    """One folder is opened by its layout. Anything else is just photos and videos."""
    masks = Path(job.settings.masks) if job.settings.masks else None
    skip = [job.out, *(job.out / name for name in ("work", "sparse", "depth"))]
    with job.stages.step("photos") as workers:
        if isinstance(job.inputs[0], Photo):
            return _of_objects(list(job.inputs), masks)
        if len(job.inputs) == 1 and job.inputs[0].is_dir():
            use_cameras = job.settings.cameras != "estimate"
            return open_capture(job.inputs[0], skip, workers, use_cameras, masks)
        return _open_loose(_absolute(job.inputs), skip, workers, masks)


def photo_paths(inputs: Sequence[Path], out: Path, names: Sequence[str]) -> list[Path]:
    """The files behind the names in a finished run's model: its input's, or its keyframes."""
    root, frames = _root(_absolute(inputs)), Path(out) / KEYFRAMES
    return [(frames if (frames / name).is_file() else root) / name for name in names]


def reopen_photos(
    inputs: Sequence[Path],
    out: Path,
    names: Sequence[str],
    workers: Workers | None = None,
    masks: Path | None = None,
) -> list[Photo]:
    """The photos of a finished run by their names, with the masks that its input has."""
    root = _root(_absolute(inputs))
    found = find_masks(root, [root / name for name in names], masks)
    paths = photo_paths(inputs, out, names)
    return list((workers or Workers()).map("Reading photos", open_photo, paths, names, found))


def _of_objects(photos: list[Photo], masks: Path | None) -> Capture:
    if masks:
        raise InputError("masks= applies to files; give each Photo its own mask")
    name, count = Counter(photo.name for photo in photos).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} photos are named {name}; each needs a name of its own")
    return Capture(photos, None, "photos", {}, [])


def _open_loose(
    paths: list[Path], skip: list[Path], workers: Workers, masks: Path | None
) -> Capture:
    skip = [*skip, masks] if masks else skip
    others = [path for path in paths if not path.is_dir() and not is_media(path)]
    found = (find_photos(path, skip, is_media) if path.is_dir() else [path] for path in paths)
    files = sorted({file for files in found for file in files} - {*others}, key=Path.as_posix)
    if not files:
        known = " ".join([*sorted(SUFFIXES), *sorted(VIDEO_SUFFIXES)])
        raise InputError(f"{paths[0]}: is not a photo or video, nor has any ({known})")
    capture = open_files(_root(paths), files, workers, masks)
    return replace(capture, notes=[f"{path} is not a photo." for path in others])


def _absolute(paths: Sequence[Path]) -> list[Path]:
    return [Path(os.path.normpath(Path(path).absolute())) for path in paths]


def _root(paths: Sequence[Path]) -> Path:
    """Photos are named by their path in the nearest folder that holds all inputs."""
    try:
        return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    except ValueError:
        raise InputError("the inputs must all be on one drive") from None
