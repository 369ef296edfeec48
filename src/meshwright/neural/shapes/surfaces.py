"""Trained recipes as surface methods, for `reconstruct --method NAME --checkpoint FILE`."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Mesh, PointCloud
from meshwright.neural.checkpoint import read_checkpoint
from meshwright.neural.devices import on_threads, torch_device
from meshwright.neural.shapes.options import FROM_POINTS
from meshwright.neural.shapes.predictor import Predictor


def trained_surface(method: str) -> Callable[..., Mesh]:
    """The function that a row of the table of methods names."""

    def surface(
        cloud: PointCloud,
        *,
        checkpoint: str | PathLike[str],
        device: str = "auto",
        seed: int = 0,
        workers: Workers | None = None,
    ) -> Mesh:
        """A mesh in the cloud's frame."""
        stored = read_checkpoint(Path(checkpoint), method=method)
        predictor = Predictor.of(stored, torch_device(device), seed)
        if (task := predictor.options.task) not in FROM_POINTS:
            raise InputError(f"{checkpoint}: was trained for {task}, and does not take points")
        with on_threads(workers.threads if workers else None):
            return predictor.from_shape(cloud)

    surface.__name__ = surface.__qualname__ = method.replace("-", "_")
    return surface


occnet = trained_surface("occnet")
im_net = trained_surface("im-net")
deepsdf = trained_surface("deepsdf")
