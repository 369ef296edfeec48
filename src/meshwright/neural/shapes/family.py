"""What `train` and `predict` do with a recipe: from files to files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from meshwright.errors import InputError
from meshwright.formats.files import SHAPE_SUFFIXES, known_suffix
from meshwright.geometry import Mesh
from meshwright.neural.checkpoint import Checkpoint, History
from meshwright.neural.data import Placement, open_corpus
from meshwright.neural.devices import torch_device
from meshwright.neural.options import with_options
from meshwright.neural.shapes import inputs
from meshwright.neural.shapes.predictor import Predictor
from meshwright.neural.shapes.recipe import recipe_named
from meshwright.neural.shapes.training import fit
from meshwright.neural.trainer import Run

MOST = 10_000


@dataclass(frozen=True)
class Request:
    """The options of `predict`."""

    task: str = ""
    """`interpolation`, or else the one that the checkpoint learned."""
    count: int = 0
    """Of samples, by default 1, or of shapes from one to another, by default 5."""
    angles: str = ""
    """AZIMUTH/ELEVATION in degrees for each picture, with commas between."""


def train(method: str, data: Path, run: Run, options: Mapping[str, Any]) -> History:
    kind = recipe_named(method)
    chosen = kind.choose(options)
    return fit(kind, chosen, open_corpus(data, run.workers, chosen.up), run)[1]


def predict(
    checkpoint: Checkpoint, paths: Sequence[Path], out: Path, run: Run, options: Mapping[str, Any]
) -> list[Path]:
    """`out` is a mesh file or a folder. Several meshes are numbered, or named after the inputs."""
    request = with_options(Request(), options, "predict")
    predictor = Predictor.of(checkpoint, torch_device(run.device), run.seed)
    task = predictor.options.task
    with_input = "autoencoding" if task == "sampling" and paths else task
    if request.task not in ("", task, with_input, "interpolation"):
        raise InputError(f"{checkpoint.path}: learned {task}; train another for {request.task}")
    if not 0 <= request.count <= MOST:
        raise InputError(f"count must be from 1 to {MOST:,}, not {request.count}")
    paths = inputs.checked(paths, predictor.recipe, checkpoint.path)
    if request.task == "interpolation":
        count = request.count or 5
        names, meshes = _numbers(count), _between(predictor, paths, count, request.angles)
    elif not paths:
        names = _numbers(request.count or 1)
        meshes = map(predictor.upright, predictor.meshes(predictor.codes(len(names))))
    elif request.count:
        raise InputError("count goes with interpolation, or with sampling from no input")
    else:
        groups = [paths] if task == "multi-view" else [[path] for path in paths]
        names = [group[0].stem for group in groups]
        meshes = _reconstructed(predictor, groups, request.angles)
    files = output_files(out, names, paths)
    for mesh, file in zip(meshes, files, strict=True):
        mesh.save(file)
    return files


def _reconstructed(
    predictor: Predictor, groups: Sequence[Sequence[Path]], angles: str
) -> Iterator[Mesh]:
    if not predictor.options.from_images:
        for (path,) in groups:
            shape = inputs.read_shape(path)
            with naming(path):
                yield predictor.from_shape(shape)
        return
    paths = [path for group in groups for path in group]
    pictures, known = inputs.read_views(paths, angles, predictor.recipe)
    for rows in np.split(np.arange(len(paths)), len(groups)):
        yield predictor.from_pictures(pictures[rows], None if known is None else known[rows])


def _between(
    predictor: Predictor, paths: Sequence[Path], count: int, angles: str
) -> Iterator[Mesh]:
    """Codes, and the places of 3D inputs, go evenly from one to the other."""
    if len(paths) not in (0, 2) or count < 2:
        raise InputError("interpolation takes two inputs, and a count of at least 2")
    shares, places = np.linspace(0, 1, count), []
    if not paths:
        codes = list(predictor.codes(2))
    elif predictor.options.from_images:
        pictures, known = inputs.read_views(paths, angles, predictor.recipe)
        ends = [(pictures[[i]], None if known is None else known[[i]]) for i in range(2)]
        codes = [predictor.codes(predictor.given_pictures(*end)[0])[0] for end in ends]
    else:
        shapes, codes = [inputs.read_shape(path) for path in paths], []
        for path, shape in zip(paths, shapes, strict=True):
            with naming(path):
                given, place = predictor.given_shape(shape)
            codes.append(predictor.codes(given)[0])
            places.append(np.array([*shape.frame.to_world(place.centre), place.size]))
    mixed = torch.stack([codes[0].lerp(codes[1], float(share)) for share in shares])
    for share, mesh in zip(shares, predictor.meshes(mixed), strict=True):
        if places:
            *centre, size = (1 - share) * places[0] + share * places[1]
            frame = shapes[0].frame
            place = Placement(np.subtract(centre, frame.origin), size, predictor.options.up)
            yield place.from_unit(mesh, frame)
        else:
            yield predictor.upright(mesh)


def _numbers(count: int) -> list[str]:
    return [f"{number:0{len(str(count))}}" for number in range(1, count + 1)]


def output_files(out: Path, names: Sequence[str], paths: Sequence[Path]) -> list[Path]:
    if len(set(names)) < len(names):
        names = _numbers(len(names))
    if out.is_dir() or not (out.suffix or out.exists()):
        files = [out / f"{name}.ply" for name in names]
    else:
        known_suffix(out, SHAPE_SUFFIXES, "a mesh")
        files = [out.with_stem(f"{out.stem}-{name}") for name in names] if names[1:] else [out]
    sources = {path.resolve() for path in paths}
    if taken := [file for file in files if file.resolve() in sources]:
        raise InputError(f"{taken[0]}: is an input; write somewhere else")
    return files


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
