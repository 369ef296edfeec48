"""Pictures of a model or a neural field, with no screen and no GPU."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from meshwright.compute import Progress, Workers
from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.formats.depth import depth_preview
from meshwright.formats.layouts import read_cameras, write_transforms
from meshwright.formats.names import contained
from meshwright.formats.pfm import write_pfm
from meshwright.geometry import Array, Camera, Mesh, PointCloud, SparseModel
from meshwright.pipeline.project import Up, asked_up, open_model, usual_up
from meshwright.render.draw import draw, fitted, normal_colours, sheet, through_lens
from meshwright.render.orbit import Stance, orbit
from meshwright.report.stance import stance_of, up_of

SIZE, LONGEST, MOST_VIEWS = (800, 600), 8192, 720
SMALL = 640
"""The longest side of the animation."""
_BYTES_PER_PIXEL = 250


@dataclass(frozen=True)
class Subject:
    draw: Callable[[Camera], Any]
    """Gives what has a `Picture`'s fields, through a pinhole."""
    stance: Stance
    cameras: Sequence[Camera] = ()
    """Those that it was made from."""
    threads: int | None = None
    """How many pictures may be drawn at a time, if that is limited."""


def open_subject(model: Mesh | PointCloud | Path, up: Array | None, device: str) -> Subject:
    if not isinstance(model, Path):
        return Subject(partial(draw, model), stance_of(model, up=up))
    if model.suffix.lower() == ".safetensors":
        from meshwright.neural.fields import open_field

        field = open_field(model, device=device)
        ends = np.array([field.box.low, field.box.high])
        stance = Stance.of(ends, up_of(field.cameras) if up is None else up, field.cameras)
        return Subject(field.draw, stance, field.cameras, threads=1)
    shape, project = open_model(model)
    cameras = project.model.cameras if project else ()
    return Subject(partial(draw, shape), stance_of(shape, cameras, up, usual_up(model)), cameras)


def render_views(
    model: Mesh | PointCloud | str | PathLike[str],
    out: str | PathLike[str],
    *,
    cameras: Sequence[Camera] | str | PathLike[str] | None = None,
    views: int = 36,
    size: tuple[int, int] | None = None,
    up: Up | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Write colour, depth and normal images into the folder `out`, and return the files.

    Args:
        model: a mesh or a cloud, or its file, a run's folder, or a neural field's checkpoint.
        cameras: those to look through, or a layout with them; the model's own path means those that
            it was made from. Without any, an orbit is drawn, and also saved as an animation.
        views: the number of steps in the orbit.
        size: the orbit's width and height, or the most that given cameras' pictures may have.
        up: the axis that points up, if the model does not say or is wrong.
        device: where a neural field is drawn.
    """
    out, model = Path(out), model if isinstance(model, Mesh | PointCloud) else Path(model)
    if not 1 <= views <= MOST_VIEWS:
        raise InputError(f"--views must be from 1 to {MOST_VIEWS}, not {views}")
    if size and not 1 <= min(size) <= max(size) <= LONGEST:
        raise InputError(f"--size must have sides from 1 to {LONGEST}, not {size[0]}x{size[1]}")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; the output must be a folder")
    subject = open_subject(model, asked_up(up), device)
    if cameras is None:
        chosen = orbit(subject.stance, views, size or SIZE)
    else:
        chosen = _given(cameras, model, subject, size)
    pixels = max(camera.intrinsics.width * camera.intrinsics.height for camera in chosen)
    workers = Workers(subject.threads or threads, progress).each_taking(_BYTES_PER_PIXEL * pixels)
    written = list(workers.map("Drawing", partial(_write_view, subject, out), chosen))
    small, files = [each for each, _ in written], [path for _, own in written for path in own]

    named = tuple(replace(camera, name=f"{camera.name}.colour.png") for camera in chosen)
    write_transforms(SparseModel(named), out / "rendered-cameras.json")
    few = small[:: -(-len(small) // 12)]
    _save(sheet(few, min(len(few), 4)), out / "rendered-sheet.jpg", quality=90)
    files += [out / "rendered-cameras.json", out / "rendered-sheet.jpg"]
    if cameras is None:
        files.append(_save_turntable(small, out / "turntable.gif"))
    return files


def _given(
    cameras: Sequence[Camera] | str | PathLike[str],
    model: object,
    subject: Subject,
    size: tuple[int, int] | None,
) -> list[Camera]:
    """Each within `size`, and with a name of its own that is safe for files."""
    if isinstance(cameras, str | PathLike):
        cameras = subject.cameras if Path(cameras) == model else read_cameras(Path(cameras)).cameras
    if not cameras:
        raise InputError("there are no cameras to look through")
    stems = [
        Path(contained(camera.name) or "view").with_suffix("").as_posix() for camera in cameras
    ]
    counts, chosen = Counter(stem.casefold() for stem in stems), []
    for index, (camera, stem) in enumerate(zip(cameras, stems, strict=True)):
        lens, limit = camera.intrinsics, size or (LONGEST, LONGEST)
        scale = min(1, limit[0] / lens.width, limit[1] / lens.height)
        lens = lens.resized(*(max(1, round(side * scale)) for side in (lens.width, lens.height)))
        name = stem if counts[stem.casefold()] == 1 else f"{stem}-{index}"
        chosen.append(Camera(name, lens, camera.cam_from_world))
    return chosen


def _write_view(subject: Subject, out: Path, camera: Camera) -> tuple[Array, list[Path]]:
    """A small copy of the colour image, and the files."""
    picture = through_lens(subject.draw, camera)
    facing = picture.normals @ (camera.rotation.T * (1, -1, -1)).astype(np.float32)
    images = {
        "colour.png": picture.colour,
        "normal.png": normal_colours(facing),
        "depth.png": depth_preview(picture.depth),
    }
    files = [out / f"{camera.name}.{end}" for end in (*images, "depth.pfm")]
    for image, path in zip(images.values(), files, strict=False):
        _save(image, path, compress_level=1)
    write_pfm(picture.depth, files[-1])
    side = min(SMALL, max(picture.depth.shape))
    return fitted(picture.colour, side, side), files


def _save_turntable(frames: list[Array], path: Path) -> Path:
    """With one palette, so that colours do not flicker, and about four seconds a turn."""
    palette = Image.fromarray(sheet(frames[:: len(frames) // 6 + 1], 1, 200)).quantize(255)
    palette.putpalette([*(palette.getpalette() or ())[: 3 * 255], 255, 255, 255])
    images = [
        Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames
    ]
    timing: dict[str, Any] = {
        "duration": max(20, 4000 // len(frames)),
        "loop": 0,
        "optimize": False,
    }
    with atomic_path(path) as temporary:
        images[0].save(temporary, save_all=True, append_images=images[1:], **timing)
    return path


def _save(image: Array, path: Path, **options: Any) -> None:
    with atomic_path(path) as temporary:
        Image.fromarray(image).save(temporary, **options)
