"""`meshwright reconstruct`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from meshwright.cli.screen import print_report
from meshwright.errors import InputError
from meshwright.pipeline.settings import CameraSource, Device, Quality, Until


def _option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


OutOption = Annotated[
    Path, typer.Option("--out", "-o", metavar="OUT", help="The folder for the results.")
]
QualityOption = Annotated[Quality, _option("Result", "Time against detail.")]
ThreadsOption = Annotated[int | None, _option("Machine", "By default, one per core.", "N")]


def reconstruct(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT",
            help="Photos, with or without cameras, or laser scans; as folders or files.",
        ),
    ],
    out: OutOption,
    quality: QualityOption = "default",
    until: Annotated[
        Until | None, _option("Result", "Stop early. A mesh then has vertex colours.")
    ] = None,
    faces: Annotated[int | None, _option("Result", "The most triangles to keep.", "N")] = None,
    texture_size: Annotated[
        int | None, _option("Result", "Fit the texture on one page of this side.", "N")
    ] = None,
    voxel: Annotated[
        float | None, _option("Result", "The cell size, in the input's units.", "SIZE")
    ] = None,
    watertight: Annotated[
        bool, typer.Option("--watertight", help="Make a closed solid.", rich_help_panel="Result")
    ] = False,
    box: Annotated[
        str | None, _option("Result", "Keep only what is inside.", "X0,Y0,Z0,X1,Y1,Z1")
    ] = None,
    crs: Annotated[
        str | None, _option("Result", "The map coordinates to write, such as EPSG:32611.", "CRS")
    ] = None,
    cameras: Annotated[
        CameraSource | None, _option("Photos", "By default given, if the input has cameras.")
    ] = None,
    masks: Annotated[
        Path | None, _option("Photos", "An image per photo, white on the subject.", "DIR")
    ] = None,
    control: Annotated[
        Path | None, _option("Photos", "A gcp_list.txt, geo.txt or scale.txt.", "FILE")
    ] = None,
    intrinsics: Annotated[
        str | None, _option("Depth sequences", "The depth camera's.", "FX,FY,CX,CY|FILE")
    ] = None,
    depth_scale: Annotated[
        float | None, _option("Depth sequences", "Stored units per metre.", "N")
    ] = None,
    method: Annotated[
        list[str] | None, _option("Method", "One per stage; see `meshwright methods`.", "NAME")
    ] = None,
    checkpoint: Annotated[
        Path | None, _option("Method", "The weights of a learned method.", "FILE")
    ] = None,
    minutes: Annotated[
        float | None, _option("Method", "How long a neural method is fitted.", "N")
    ] = None,
    seed: Annotated[int, _option("Method", "For all random choices.", "N")] = 0,
    device: Annotated[Device, _option("Machine", "Where stereo and neural methods run.")] = "auto",
    threads: ThreadsOption = None,
) -> None:
    """Turn photos or scans into a mesh. Run it again to resume."""
    corners = None if box is None else _numbers(box)

    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.reconstruct import reconstruct

    with shown_progress() as progress:
        result = reconstruct(
            inputs,
            out,
            quality=quality,
            until=until,
            cameras=cameras,
            box=corners,
            faces=faces,
            texture_size=texture_size,
            voxel=voxel,
            watertight=watertight,
            intrinsics=intrinsics and _numbers_or_file(intrinsics),
            depth_scale=depth_scale,
            masks=masks,
            control=control,
            crs=crs,
            method=method or (),
            checkpoint=checkpoint,
            minutes=minutes,
            seed=seed,
            device=device,
            threads=threads,
            progress=progress,
        )
    print_report(result.report, out)


def _numbers_or_file(text: str) -> list[float] | str:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        return text


def _numbers(box: str) -> list[float]:
    try:
        return [float(number) for number in box.split(",")]
    except ValueError:
        raise InputError(f"--box must be six numbers, X0,Y0,Z0,X1,Y1,Z1, not {box!r}") from None
