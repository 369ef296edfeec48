"""Training a learned method, and predicting with its checkpoint."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from meshwright.compute import Progress, Workers
from meshwright.errors import InputError
from meshwright.pipeline.methods import METHODS
from meshwright.pipeline.settings import Device, check_option

if TYPE_CHECKING:
    from meshwright.neural.checkpoint import Checkpoint, History
    from meshwright.neural.trainer import Run

Options = Mapping[str, Any]


class Family(Protocol):
    """What the module that a method names as its `family` has."""

    def train(self, method: str, data: Path, run: "Run", options: Options) -> "History": ...

    def predict(
        self,
        checkpoint: "Checkpoint",
        inputs: Sequence[Path],
        out: Path,
        run: "Run",
        options: Options,
    ) -> list[Path]:
        """Write to `out`, and return the files."""


def train(
    method: str,
    data: str | PathLike[str],
    out: str | PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    options: Options | None = None,
) -> "History":
    """Train `method` on `data` and save it as the checkpoint `out`. A rerun resumes.

    Args:
        minutes: the whole budget, with what the checkpoint has had. Each method has a default.
        steps: a budget that gives the same weights every time.
        options: the recipe's own, by name.
    """
    family = _family(method)

    from meshwright.neural.checkpoint import read_checkpoint

    if not Path(data).exists():
        raise InputError(f"{data}: no such file or folder")
    budget = {"minutes": minutes, "steps": steps, "seed": seed, "device": device}
    run = checked_run(threads, progress, Path(out), **budget)
    if Path(out).exists():
        read_checkpoint(Path(out), method=method)  # A wrong file is refused before any work.
    return family.train(method, Path(data), run, options or {})


def predict(
    checkpoint: str | PathLike[str],
    inputs: str | PathLike[str] | Sequence[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    options: Options | None = None,
) -> list[Path]:
    """Run a trained method on `inputs`, write what it makes to `out`, and return the files."""
    from meshwright.neural.checkpoint import read_checkpoint
    from meshwright.neural.devices import on_threads

    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: no such file or folder")
    run = checked_run(threads, progress, None, seed=seed, device=device)
    stored = read_checkpoint(Path(checkpoint))
    with on_threads(run.workers.threads):
        return _family(stored.card.method).predict(stored, paths, Path(out), run, options or {})


def _family(name: str) -> Family:
    trainable = {method.name: method.family for method in METHODS if method.family}
    if name not in trainable:
        raise InputError(f"{name!r} is not a method to train; choose from {', '.join(trainable)}")
    return cast(Family, import_module(trainable[name]))


def checked_run(
    threads: int | None, progress: Progress | None, checkpoint: Path | None, **budget: Any
) -> "Run":
    from meshwright.neural.devices import torch_device
    from meshwright.neural.trainer import Run

    for name, value in {"threads": threads, **budget}.items():
        check_option(name, value)
    torch_device(budget["device"])
    return Run(**budget, checkpoint=checkpoint, workers=Workers(threads, progress))
