"""`meshwright compare`."""

from pathlib import Path
from typing import Annotated

import typer

from meshwright.cli.learning import DeviceOption, SeedOption, SetOption, StepsOption, parse_options
from meshwright.cli.reconstruct import ThreadsOption
from meshwright.cli.screen import print_rows


def compare(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder or archive of meshes.")],
    methods: Annotated[
        list[str], typer.Argument(metavar="METHOD...", help="NAME, or NAME:OPTION=VALUE:...")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="A folder of its own.")],
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="For each method; 1 by default.")
    ] = None,
    steps: StepsOption = None,
    cpu_time: Annotated[
        bool, typer.Option("--cpu-time", help="Count CPU time, which other programs do not take.")
    ] = False,
    options: SetOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
) -> None:
    """Train shape recipes at an equal budget, and score them. Run it again to resume."""
    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.comparison import compare

    with shown_progress() as progress:
        rows = compare(
            data,
            {label: parse_options(label.split(":")[1:]) for label in methods},
            out,
            minutes=minutes,
            steps=steps,
            cpu_time=cpu_time,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
            options=parse_options(options),
        )
    width = max(len(row["name"]) for row in rows) + 2
    for row in rows:
        figures = "  ".join(f"{name} {value:5.2f}" for name, value in row["scores"].items())
        print_rows([(row["name"].ljust(width), f"{row['task']:<14}{figures}")])
    print_rows([("Written", f"table.md, scores.json, sheet.png and the checkpoints in {out}")])
