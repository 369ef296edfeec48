"""The main job: it tells what it was given, runs that kind's main path and writes the results."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from meshwright.compute import Progress
from meshwright.geometry import Box
from meshwright.pipeline.folder import OutputFolder
from meshwright.pipeline.job import Job
from meshwright.pipeline.kinds import Inputs, kind_of, listed
from meshwright.pipeline.methods import Choice, choose
from meshwright.pipeline.outputs import write_outputs
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.settings import CameraSource, Device, Quality, Settings, Until
from meshwright.pipeline.stages import Stages
from meshwright.pipeline.summary import summarise
from meshwright.report.preview import Preview


def reconstruct(
    inputs: Inputs,
    out: str | PathLike[str],
    *,
    quality: Quality = "default",
    until: Until | None = None,
    cameras: CameraSource | None = None,
    box: Box | Sequence[float] | None = None,
    faces: int | None = None,
    texture_size: int | None = None,
    voxel: float | None = None,
    intrinsics: Sequence[float] | str | PathLike[str] | None = None,
    depth_scale: float | None = None,
    watertight: bool = False,
    masks: str | PathLike[str] | None = None,
    control: str | PathLike[str] | None = None,
    crs: str | None = None,
    method: Choice = (),
    checkpoint: str | PathLike[str] | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Reconstruction:
    """Reconstruct photos or scans, as folders, files, `Photo`s or `PointCloud`s, into `out`.

    A rerun resumes. Unusable input, or a file in `out` that we did not write, raises `InputError`.

    Args:
        quality: time against detail.
        until: stop after this result; `mesh` has vertex colours and no texture.
        cameras: by default `given` if the input has cameras, else `estimate`.
        box: keep only what is inside (x0, y0, z0, x1, y1, z1), in the input's frame.
        faces: the most triangles that the mesh may have.
        texture_size: fit the texture on one page of at most this side, in texels.
        voxel: the size of the volume's cells, in the input's units.
        intrinsics: a depth camera's (fx, fy, cx, cy), or a file with them.
        depth_scale: a depth image's stored units per metre.
        watertight: make a closed, manifold solid, with surface also where nothing was seen.
        masks: a folder with an image per photo, white on the subject.
        control: a file of ground control points, camera positions or a known distance.
        crs: the coordinate reference system of a georeferenced result, such as "EPSG:32611".
        method: names from `meshwright methods`, or a dict from stage to name or function.
        checkpoint: the weights of a learned method, or a field to go on training.
        minutes: how long a neural method is fitted.
        seed: for all random choices.
        device: where stereo and neural methods run.
        threads: by default one per core. They do not change the result.
        progress: called with a step's label, the pieces done and the pieces in all.
    """
    corners = (*box.low, *box.high) if isinstance(box, Box) else None if box is None else tuple(box)
    settings = Settings(
        quality=quality,
        until=until,
        cameras=cameras,
        box=corners,
        faces=faces,
        texture_size=texture_size,
        voxel=voxel,
        watertight=bool(watertight),
        seed=seed,
        device=device,
        threads=threads,
        intrinsics=_path_or_numbers(intrinsics),
        depth_scale=depth_scale,
        masks=None if masks is None else str(masks),
        control=None if control is None else str(control),
        crs=crs,
        checkpoint=None if checkpoint is None else str(checkpoint),
        minutes=minutes,
    )
    chosen, folder = choose(method), OutputFolder(Path(out))
    stages = Stages(folder.work, threads, progress)
    job = Job(listed(inputs), folder.path, settings, chosen, stages)
    kind = kind_of(job.inputs)
    kind.check(settings, chosen)
    opened = kind.load().open_input(job)
    with folder.claimed(keep_if=lambda: stages.has_run("depth")):
        outcome = kind.load().run(opened, job)
        with stages.step("writing") as workers:
            result = outcome.result
            write_outputs(result, until, outcome.glb_from_world, folder.staging, workers)
            preview = Preview.of_run(result.mesh or result.cloud, result.model)
            report = summarise(job, outcome, preview)
        return replace(result, report=folder.publish(report | {"stages": stages.log}, preview))


def _path_or_numbers(
    value: Sequence[float] | str | PathLike[str] | None,
) -> tuple[float, ...] | str | None:
    if value is None:
        return None
    return str(value) if isinstance(value, str | PathLike) else tuple(value)
