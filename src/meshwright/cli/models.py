"""The commands that take a finished model: `view`, `convert`, `texture` and `render`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from meshwright.cli.screen import print_rows, tell
from meshwright.errors import InputError
from meshwright.pipeline.settings import Device, Quality

_Threads = Annotated[int | None, typer.Option(metavar="N", min=1, help="By default, one per core.")]
_Photos = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run's input, if it has been moved.")
]
_Up = Annotated[
    Literal["x", "y", "z", "-x", "-y", "-z"] | None,
    typer.Option(help="The axis that points up; by default as the model says."),
]


def view(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A run's folder, a mesh or a cloud.")
    ],
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="If it is busy, the next free one.")
    ] = 8080,
    up: _Up = None,
    photos: _Photos = None,
    browser: Annotated[bool, typer.Option(help="Open it in the browser.")] = True,
) -> None:
    """Look at a model in the browser; measure, scale and crop it."""
    import sys
    import time
    import webbrowser
    from contextlib import suppress

    from meshwright.pipeline.view import view

    with suppress(KeyboardInterrupt), view(path, port=port, up=up, photos=photos) as viewer:
        print(viewer.url, flush=True)
        tell("Open that address in a browser on this machine. Ctrl-C stops the viewer.")
        if browser and sys.stdout.isatty():
            webbrowser.open(viewer.url)
        while True:
            time.sleep(3600)


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A mesh, a cloud or cameras.")],
    target: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help="Meshes: .glb .obj .ply .stl .off .usdz. Clouds: .ply .las .laz .pcd .xyz .glb. "
            "Cameras: a folder (COLMAP), .json (NeRF) or .txt (TUM).",
        ),
    ],
    faces: Annotated[
        int | None, typer.Option(metavar="N", help="Simplify to this many, keeping the texture.")
    ] = None,
    threads: _Threads = None,
) -> None:
    """Change the format of a mesh, a cloud or cameras."""
    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.convert import convert

    with shown_progress() as progress:
        notes = convert(source, target, faces=faces, threads=threads, progress=progress)
    for note in notes:
        tell(note, "yellow")
    print_rows([("Written", str(target))])


def texture(
    mesh: Annotated[Path, typer.Argument(metavar="MESH", help="Aligned to the project.")],
    project: Annotated[
        Path, typer.Argument(metavar="PROJECT", help="A run's folder, or photos with cameras.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="A .glb, .obj or .usdz file.")
    ],
    texture_size: Annotated[
        int | None, typer.Option(metavar="N", help="Fit the texture on one page of this side.")
    ] = None,
    quality: Annotated[Quality, typer.Option(help="Time against detail.")] = "default",
    photos: _Photos = None,
    threads: _Threads = None,
) -> None:
    """Paint an edited or scanned mesh from a project's photos."""
    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.repaint import target_of, texture_mesh

    with shown_progress() as progress:
        painted = texture_mesh(
            mesh,
            project,
            out,
            photos=photos,
            texture_size=texture_size,
            quality=quality,
            threads=threads,
            progress=progress,
        )
    print_rows([("Mesh", f"{len(painted.faces):,} faces"), ("Written", str(target_of(out)))])


def render(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A mesh, a cloud, a run's folder or a neural field."),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="For the images.")],
    cameras: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Cameras in any layout, or MODEL again for its own."),
    ] = None,
    views: Annotated[int, typer.Option(metavar="N", help="The steps of the orbit.")] = 36,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="By default 800x600, or the cameras' own.")
    ] = None,
    up: _Up = None,
    device: Annotated[Device, typer.Option(help="Where a neural field is drawn.")] = "auto",
    threads: _Threads = None,
) -> None:
    """Draw colour, depth and normal images, from given cameras or as a turntable."""
    sides = None if size is None else _sides(size)

    from meshwright.cli.progress import shown_progress
    from meshwright.pipeline.pictures import render_views

    with shown_progress() as progress:
        files = render_views(
            model,
            out,
            cameras=cameras,
            views=views,
            size=sides,
            up=up,
            device=device,
            threads=threads,
            progress=progress,
        )
    print_rows([("Written", f"{len(files)} files in {out}")])


def _sides(text: str) -> tuple[int, int]:
    try:
        width, height = map(int, text.lower().split("x"))
    except ValueError:
        raise InputError(f"--size must be a width and a height, as 800x600, not {text!r}") from None
    return width, height
