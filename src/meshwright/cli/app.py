"""The `meshwright` command, and how it ends."""

import atexit
import gc
import os
import warnings
from typing import Annotated

import typer

from meshwright import __version__
from meshwright.cli.compare import compare
from meshwright.cli.demo import demo
from meshwright.cli.evaluate import evaluate
from meshwright.cli.learning import predict, train
from meshwright.cli.methods import methods
from meshwright.cli.models import convert, render, texture, view
from meshwright.cli.reconstruct import reconstruct
from meshwright.cli.screen import tell
from meshwright.cli.stereo import stereo
from meshwright.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_COMMANDS = reconstruct, view, convert, texture, render, evaluate, stereo, train, predict
for command in (*_COMMANDS, compare, demo, methods):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"meshwright {__version__}")
        raise typer.Exit


@app.callback()
def _meshwright(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Photos in, a textured 3D mesh out."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 for unusable input and 1 for anything else."""
    # BLAS starts a thread per core as it loads, and they spin even if they are never used.
    for name in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Importing Numba and SciPy makes many objects that live to the end. Searching them for cycles,
    # meanwhile and on the way out, would take a quarter of the start-up.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **_: tell(
                f"Warning: {message}", "yellow"
            )
            app(arguments, prog_name="meshwright")
    except InputError as error:
        _fail(2, str(error))
    except (OSError, FloatingPointError) as error:
        _fail(1, str(error))
    except MemoryError:
        _fail(1, "out of memory. Try a lower --quality, a --box or fewer --threads.")
    except SystemExit as end:
        if end.code == 130:  # What Typer makes of Ctrl-C.
            _fail(1, "interrupted. Finished work is kept; run the same command to resume.")
        raise


def _fail(status: int, message: str) -> None:
    tell(f"Error: {message}", "red")
    raise SystemExit(status)
