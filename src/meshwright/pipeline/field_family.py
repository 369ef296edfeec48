"""`train` and `predict` for neural fields."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from meshwright.errors import InputError
from meshwright.formats.colmap import write_colmap
from meshwright.formats.layouts import open_capture
from meshwright.formats.photos import open_photo, same_shape
from meshwright.geometry import Camera, Photo, SparseModel
from meshwright.neural.checkpoint import Checkpoint, History
from meshwright.neural.fields import Field, fit_field
from meshwright.neural.fields.field import field_in
from meshwright.neural.fields.inerf import find_pose, rough_pose
from meshwright.neural.fields.meshing import mesh_of
from meshwright.neural.fields.recipes import recipe_of
from meshwright.neural.trainer import Run
from meshwright.pipeline.learning import Options
from meshwright.pipeline.reconstruct import reconstruct
from meshwright.stereo import estimate_depths

GUESSES = 60
"""The most training cameras that a photo without a pose is compared with."""


def train(method: str, data: Path, run: Run, options: Options) -> History:
    """Run the main job on the photos as far as their depth maps, and fit the field to them."""
    recipe_of(method, options)
    fitted: list[Field] = []

    def stereo(photos: Sequence[Photo], model: SparseModel, **settings: Any) -> tuple[()]:
        depths = estimate_depths(photos, model, **settings)
        fitted.append(fit_field(photos, model, depths, method, run, options))
        return ()

    with TemporaryDirectory() as out:
        machine = {"threads": run.workers.threads, "progress": run.workers.progress}
        reconstruct(data, out, until="depth", method={"depth": stereo}, seed=run.seed, **machine)  # type: ignore[arg-type]
    if not fitted:
        raise InputError(f"{data}: {method} learns from photos")
    return fitted[0].history


def predict(
    checkpoint: Checkpoint, inputs: Sequence[Path], out: Path, run: Run, options: Options
) -> list[Path]:
    """With no input, the field's mesh. With photos, their poses by iNeRF, as a COLMAP model."""
    if options:
        raise InputError(f"a field has no option {next(iter(options))!r} to predict with")
    if not inputs and not out.suffix:
        raise InputError(f"{out}: name a mesh file to write, such as mesh.glb")
    if inputs and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is in the way; the cameras need a new or empty folder")
    field, workers = field_in(checkpoint, run.device), run.workers
    if inputs:
        pairs = [pair for path in inputs for pair in _photos(path, field)]
        cameras = workers.map("Finding poses", partial(_pose, field, run.seed), pairs)
        write_colmap(SparseModel(tuple(cameras)), out)
    else:
        mesh_of(field, workers).save(out)
    return [out]


def _photos(path: Path, field: Field) -> list[tuple[Photo, list[Camera]]]:
    """Each photo with its guesses: the camera that its folder gives, or else the field's."""
    capture = open_capture(path) if path.is_dir() else None
    if capture and capture.model:
        return [
            (p, [camera]) for p, camera in zip(capture.photos, capture.model.cameras, strict=True)
        ]
    photos = capture.photos if capture else [open_photo(path, path.name)]
    return [(photo, _guesses(photo, field)) for photo in photos]


def _guesses(photo: Photo, field: Field) -> list[Camera]:
    size = photo.width, photo.height
    alike = [
        c for c in field.cameras if same_shape((c.intrinsics.width, c.intrinsics.height), size)
    ]
    if not alike:
        raise InputError(
            f"{photo.name}: has another shape than the field's photos, so its lens is unknown; "
            "give it in a folder with rough cameras"
        )
    some = alike[:: len(alike) // GUESSES + 1]
    return [Camera(photo.name, c.intrinsics.resized(*size), c.cam_from_world) for c in some]


def _pose(field: Field, seed: int, pair: tuple[Photo, list[Camera]]) -> Camera:
    return find_pose(field, pair[0], rough_pose(field, *pair), seed=seed)
