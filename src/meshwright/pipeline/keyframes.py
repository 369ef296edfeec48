"""Turning a run's videos into photos, which it keeps and publishes."""

import shutil
from dataclasses import replace
from pathlib import Path

from meshwright.compute import Workers
from meshwright.formats.keyframes import write_keyframes
from meshwright.formats.layouts import Capture
from meshwright.formats.layouts.masks import find_masks
from meshwright.formats.photos import KEYFRAMES, check_count, open_photo, open_photos
from meshwright.formats.video import Video
from meshwright.pipeline.job import Job
from meshwright.pipeline.store import key_of


def with_keyframes(capture: Capture, job: Job) -> Capture:
    """The capture with its videos replaced by their keyframes, named like `clip.mp4/000123.jpg`."""
    if not capture.videos:
        return capture
    with job.stages.step("keyframes") as workers:
        stores = [workers.folder / key_of(video.digest) for video in capture.videos]
        for stale in set(workers.folder.glob("*/")) - set(stores):
            shutil.rmtree(stale)
        files = {
            f"{video.name}/{path.name}": path
            for video, store in zip(capture.videos, stores, strict=True)
            for path in _stored(video, store, workers)
        }
        check_count(capture.videos[0].path, len(capture.photos) + len(files))
        published = job.stages.staging / KEYFRAMES
        for name, path in files.items():
            (published / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, published / name)
        folder = Path(job.settings.masks) if job.settings.masks else None
        matched = any(photo.read_mask for photo in capture.photos)
        masks = find_masks(published, [published / name for name in files], folder, not matched)
        frames = workers.map("", open_photo, list(files.values()), list(files), masks)
        note = f"Chose {len(files)} keyframes from {sum(v.frames for v in capture.videos)} frames."
        photos = [*capture.photos, *frames]
    return replace(capture, photos=photos, videos=(), notes=[*capture.notes, note])


def _stored(video: Video, store: Path, workers: Workers) -> list[Path]:
    """The keyframes of an earlier run if it finished them and all are sound, or else new ones."""
    paths = sorted(store.glob("*.jpg"))
    if not (store / f"{len(paths)}.done").exists() or open_photos(store, paths, workers)[1]:
        shutil.rmtree(store, ignore_errors=True)
        paths = write_keyframes(video, store, workers)
        (store / f"{len(paths)}.done").touch()
    return paths
