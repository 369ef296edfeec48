"""What `train` and `predict` do with the prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from meshwright.errors import InputError
from meshwright.geometry.sampling import as_cloud
from meshwright.neural.checkpoint import Checkpoint, History
from meshwright.neural.options import with_options
from meshwright.neural.priors.learned.course import Course
from meshwright.neural.priors.learned.surface import learned_surface
from meshwright.neural.priors.learned.training import train_network
from meshwright.neural.shapes.family import naming, output_files
from meshwright.neural.shapes.inputs import read_shape
from meshwright.neural.trainer import Run

STEPS = 4500
"""Those of the weights that ship."""
_SAMPLES = 20_000
"""Of an input that is a mesh."""


def train(method: str, data: Path, run: Run, options: Mapping[str, Any]) -> History:
    lessons, key = with_options(Course(), options, method).lessons(data, run.workers)
    run = run if run.minutes or run.steps else replace(run, steps=STEPS)
    return train_network(lessons, key, run)[1]


def predict(
    checkpoint: Checkpoint, paths: Sequence[Path], out: Path, run: Run, options: Mapping[str, Any]
) -> list[Path]:
    if options or not paths:
        raise InputError(f"{checkpoint.path}: takes one or more point clouds, and no options")
    files = output_files(out, [path.stem for path in paths], paths)
    for path, file in zip(paths, files, strict=True):
        cloud, how = as_cloud(read_shape(path), _SAMPLES, run.seed), run.device
        with naming(path):
            mesh = learned_surface(
                cloud, checkpoint=checkpoint.path, device=how, workers=run.workers
            )
        mesh.save(file)
    return files
