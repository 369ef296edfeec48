"""The field stage of a run from photos. It imports torch, so it is imported only when chosen."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from meshwright.compute import Workers, fingerprint
from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.geometry import Camera, DepthMap, Mesh, Photo, SparseModel
from meshwright.neural.checkpoint import read_checkpoint
from meshwright.neural.devices import on_threads, torch_device
from meshwright.neural.fields import Field
from meshwright.neural.fields.depths import depth_cameras, depth_map
from meshwright.neural.fields.field import field_in
from meshwright.neural.fields.fitting import data_of
from meshwright.neural.fields.inerf import find_pose
from meshwright.neural.fields.meshing import zero_level
from meshwright.neural.trainer import Run
from meshwright.pipeline.job import Job
from meshwright.pipeline.methods import Method
from meshwright.pipeline.store import key_of


@dataclass(frozen=True)
class Fitted:
    """A field, with a key under which what is made from it can be stored."""

    key: str
    field: Field = field(compare=False)


def check_field(job: Job) -> None:
    torch_device(job.settings.device)
    if job.settings.checkpoint:
        read_checkpoint(Path(job.settings.checkpoint), method=job.chosen["field"].name)


def fitted_field(
    photos: Sequence[Photo], model: SparseModel, depths: Sequence[DepthMap], job: Job
) -> Fitted:
    """Fit the field, or go on fitting it, and publish it as field.safetensors."""
    settings, fit, chosen = job.settings, job.method("field"), job.chosen["field"]
    options: dict[str, Any] = {"method": chosen.name} if isinstance(chosen, Method) else {}
    given = read_checkpoint(Path(settings.checkpoint)) if settings.checkpoint else None
    if given and given.card.data != data_of(photos, model):
        raise InputError(f"{given.path} was fitted to other photos or cameras than these")
    with job.stages.step("field") as workers:
        if given and not settings.minutes:
            found = field_in(given, settings.device)
        else:
            start = given and (given.card, given.history.steps)
            key = key_of(chosen, photos, model, depths, settings.box, settings.seed, start)
            path = workers.folder / f"{key}.safetensors"
            if given and given.path:
                options["options"] = given.card.config["recipe"]
                if not path.exists():
                    with atomic_path(path) as temporary:
                        shutil.copyfile(given.path, temporary)
            run = Run(settings.minutes, None, settings.seed, settings.device, path, workers)
            found = fit(photos, model, depths, run=run, box=settings.region(), **options)
            for stale in set(workers.folder.glob("*.safetensors")) - {path}:
                stale.unlink()
        found.save(job.stages.staging / "field.safetensors")
    weights = {name: tensor.cpu().numpy() for name, tensor in found.model.state_dict().items()}
    return Fitted(fingerprint(weights), found)


def corrected_poses(
    fitted: Fitted, photos: Sequence[Photo], model: SparseModel, *, workers: Workers
) -> SparseModel:
    """iNeRF draws each camera towards where the field, which all photos shaped, would have it."""
    cameras = _each(workers, "Correcting poses", partial(_corrected, fitted), photos, model.cameras)
    return replace(model, cameras=tuple(cameras))


def field_depths(
    fitted: Fitted, cameras: Sequence[Camera], *, workers: Workers
) -> Sequence[DepthMap]:
    return _each(
        workers, "Drawing depth maps", partial(_depth, fitted), depth_cameras(fitted.field, cameras)
    )


def field_surface(
    fitted: Fitted, *, voxel: float | None, faces: int | None, workers: Workers
) -> Mesh:
    with on_threads(workers.threads):
        return zero_level(fitted.field, voxel=voxel, faces=faces, workers=workers)


def _each(workers: Workers, label: str, function: Any, *columns: Sequence[Any]) -> Sequence[Any]:
    """A photo on each of our threads, and so none of torch's own."""
    with on_threads(1):
        return workers.keep(label, function, *columns)


def _corrected(fitted: Fitted, photo: Photo, camera: Camera) -> Camera:
    return find_pose(fitted.field, photo, camera, steps=25, rate=0.001)


def _depth(fitted: Fitted, camera: Camera) -> DepthMap:
    return depth_map(fitted.field, camera)
