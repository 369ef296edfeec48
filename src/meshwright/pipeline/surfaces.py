"""From oriented points to a mesh, for every kind of input."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from meshwright.compute import Workers, fingerprint
from meshwright.errors import InputError
from meshwright.geometry import Mesh, PointCloud
from meshwright.pipeline.job import Job
from meshwright.pipeline.methods import OwnMethod
from meshwright.surface import finish_surface

_SETTINGS = ("voxel", "watertight", "quality", "checkpoint", "minutes", "seed", "device")


def wants_points(job: Job) -> bool:
    """Whether the surface is to come from a fused cloud, and not from a volume."""
    if "fusion" in job.chosen and (job.settings.watertight or "surface" in job.chosen):
        raise InputError("a fusion method goes with neither --watertight nor a surface method")
    return job.settings.watertight or "surface" in job.chosen


def surface_options(job: Job, method: Callable[..., Any]) -> dict[str, Any]:
    """The settings that a surface method names among its arguments. It refuses what is amiss."""
    takes, name, settings = _arguments(method), job.used["surface"], job.settings
    if settings.watertight and "watertight" not in takes:
        raise InputError(f"{name} cannot make a --watertight mesh; poisson can")
    for option in ("checkpoint", "minutes"):
        if getattr(settings, option) is not None and option not in takes:
            raise InputError(f"--{option} does not apply to {name}")
    if settings.checkpoint is not None:
        _weights(job)
    elif "checkpoint" in takes and takes["checkpoint"].default is Parameter.empty:
        raise InputError(
            f"{name} needs --checkpoint FILE. Make one from a folder of meshes: "
            f"meshwright train {name} MESHES -o FILE"
        )
    return {option: getattr(settings, option) for option in _SETTINGS if option in takes}


def surface_of(
    cloud: PointCloud, job: Job, *, textured: bool = False, scan: PointCloud | None = None
) -> Mesh:
    """`scan` is the cloud before it was prepared, for the methods that name it."""
    method = job.method("surface")
    options = surface_options(job, method)
    if scan is not None and "scan" in _arguments(method):
        options["scan"] = scan
    weights = job.settings.checkpoint and _weights(job)
    inputs = method, cloud, options, weights, job.settings.faces, textured
    return job.stages.run("surface", _mesh, *inputs)


def _arguments(method: Callable[..., Any]) -> Mapping[str, Parameter]:
    return signature(method.function if isinstance(method, OwnMethod) else method).parameters


def _weights(job: Job) -> str:
    """A fingerprint of the checkpoint, which must be of the chosen method."""
    path, chosen = Path(str(job.settings.checkpoint)), job.chosen["surface"]
    if isinstance(chosen, OwnMethod):
        return chosen.token
    from meshwright.neural.checkpoint import read_checkpoint

    stored = read_checkpoint(path, method=chosen.name)
    return fingerprint(stored.card, stored.history)


def _mesh(
    method: Callable[..., Mesh],
    cloud: PointCloud,
    options: dict[str, Any],
    weights: str | None,
    faces: int | None,
    textured: bool,
    *,
    workers: Workers,
) -> Mesh:
    """`weights` only keys the stored result. Vertices that are there only to carry colours are
    not needed under a texture."""
    mesh = method(replace(cloud, colours=None) if textured else cloud, **options, workers=workers)
    return finish_surface(mesh, cloud, faces=faces, workers=workers)
