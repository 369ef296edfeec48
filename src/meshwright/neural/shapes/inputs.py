"""The files that `predict` is given, checked against what a recipe has learned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.binvox import read_binvox
from meshwright.formats.corpora import METADATA, read_view_angles
from meshwright.formats.files import READABLE, load
from meshwright.formats.photos import is_photo
from meshwright.geometry import Array, Mesh, PointCloud
from meshwright.neural.data.views import read_picture
from meshwright.neural.shapes.recipe import Recipe

MOST_VIEWS = 200
USUAL_ANGLES = (20.0, 25.0)
"""Taken for a lone picture that comes with none."""

_EXPECTS = {
    "single-view": "an image of one object",
    "multi-view": "images of one object",
    "completion": "a partial scan, as a cloud or a mesh",
    "scan": "a scan, as a cloud or a mesh",
    "autoencoding": "a cloud or a mesh",
    "sampling": "no input, or a cloud or a mesh",
}


def checked(paths: Sequence[Path], recipe: Recipe, checkpoint: Path | None) -> list[Path]:
    """The files, with each folder replaced by those in it of the right kind."""
    task = recipe.options.task
    expects = _EXPECTS[task] if recipe.takes_input else "no input"
    wanted = f"{checkpoint} holds {recipe.name}, trained for {task}, and expects {expects}"

    def fits(path: Path) -> bool:
        if recipe.options.from_images:
            return is_photo(path)
        return recipe.takes_input and path.suffix.lower() in (*READABLE, ".binvox")

    files = []
    for path in paths:
        within = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
        if not (found := [file for file in within if file.is_file() and fits(file)]):
            raise InputError(f"{path}: is the wrong kind of input; {wanted}")
        files += found
    if not files and task != "sampling":
        raise InputError(f"there is no input; {wanted}")
    if task == "multi-view" and len(files) > MOST_VIEWS:
        raise InputError(f"{len(files)} images are too many; give at most {MOST_VIEWS}")
    return files


def read_shape(path: Path) -> Mesh | PointCloud:
    return read_binvox(path) if path.suffix.lower() == ".binvox" else load(path)


def read_views(paths: Sequence[Path], angles: str, recipe: Recipe) -> tuple[Array, Array | None]:
    """The pictures, and their angles: those typed, or else those in ShapeNet's metadata."""
    pictures = np.stack([read_picture(path) for path in paths])
    if angles:
        return pictures, _parsed(angles, len(paths))
    if all(path.stem.isdecimal() and path.with_name(METADATA).is_file() for path in paths):
        return pictures, np.array([_listed(path) for path in paths])
    if not recipe.needs_angles:
        return pictures, None
    if recipe.options.task == "multi-view" and len(paths) > 1:
        raise InputError(
            f"{recipe.name} needs each image's azimuth and elevation in degrees, "
            "such as --set angles=20/25,140/25,260/25"
        )
    return pictures, np.tile(USUAL_ANGLES, (len(paths), 1))


def _listed(path: Path) -> Array:
    angles = read_view_angles(path.parent)
    if int(path.stem) >= len(angles):
        raise InputError(f"{path}: has no line in {METADATA}")
    return angles[int(path.stem)]


def _parsed(text: str, count: int) -> Array:
    try:
        angles = np.array([pair.split("/") for pair in text.split(",")], float)
    except ValueError:
        angles = np.empty(0)
    if angles.shape != (count, 2) or not (np.abs(angles) <= (720, 90)).all():
        raise InputError(
            f"angles takes AZIMUTH/ELEVATION in degrees for each of the {count} images, "
            f"with commas between; not {text!r}"
        )
    return angles
