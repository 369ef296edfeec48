"""`meshwright train` and `meshwright predict`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from meshwright.cli.reconstruct import ThreadsOption
from meshwright.cli.screen import print_rows
from meshwright.errors import InputError
from meshwright.pipeline.settings import Device

MinutesOption = Annotated[float | None, typer.Option(metavar="N", help="The whole time budget.")]
StepsOption = Annotated[
    int | None, typer.Option(metavar="N", help="A budget that repeats exactly.")
]
TaskOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For shapes: single-view, multi-view, completion, scan, autoencoding or sampling; "
        "and to predict, interpolation.",
    ),
]
SeedOption = Annotated[int, typer.Option(metavar="N", help="For all random choices.")]
DeviceOption = Annotated[Device, typer.Option(help="Where the network runs.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="An option of the recipe.")
]


def train(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="See `meshwright methods`.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="What the method learns from.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="CHECKPOINT", help="A .safetensors file.")
    ],
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    task: TaskOption = None,
    options: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
) -> None:
    """Train a learned method. Run it again to resume."""
    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.learning import train

    with shown_progress() as progress:
        history = train(
            method,
            data,
            out,
            minutes=minutes,
            steps=steps,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            options=parse_options(options, task=task),
        )
    figures = [(name, f"{value:.4g}") for name, value in history.figures.items()]
    spent = f"{history.steps:,} steps in {history.seconds / 60:.1f} minutes"
    print_rows([("Trained", spent), *figures, ("Written", str(out))])


def predict(
    checkpoint: Annotated[Path, typer.Argument(metavar="CHECKPOINT", help="From `train`.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="Where to write.")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="[INPUT]...", help="What the method takes.")
    ] = None,
    task: TaskOption = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Shapes to sample or interpolate.")
    ] = None,
    options: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
) -> None:
    """Run a trained method."""
    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.learning import predict

    with shown_progress() as progress:
        files = predict(
            checkpoint,
            inputs or (),
            out,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            options=parse_options(options, task=task, count=count),
        )
    print_rows(("Written", str(path)) for path in files)


def parse_options(pairs: list[str] | None, **flags: object) -> dict[str, Any]:
    """Values are JSON, or else text. Flags that were given are options too."""
    options = {name: value for name, value in flags.items() if value is not None}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {pair!r}")
        try:
            options[name] = json.loads(value)
        except ValueError:
            options[name] = value
    return options
