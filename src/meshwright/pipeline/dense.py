"""From photos with cameras to a textured mesh."""

from collections.abc import Sequence

from meshwright.clouds import prepare_cloud
from meshwright.fusion import fuse_cloud
from meshwright.fusion.uncertainty import estimate_uncertainty
from meshwright.geometry import Photo, SparseModel
from meshwright.pipeline.job import Job
from meshwright.pipeline.result import Reconstruction
from meshwright.pipeline.surfaces import surface_of, surface_options, wants_points
from meshwright.refine import refine_mesh
from meshwright.stereo import estimate_depths
from meshwright.stereo.devices import choose_device
from meshwright.surface import extract_surface
from meshwright.texture import paint


def check_dense(job: Job) -> None:
    """Fail now, and not after the cameras."""
    if job.settings.device == "cuda" and job.method("depth") is estimate_depths:
        choose_device("cuda")
    if wants_points(job):
        surface_options(job, job.method("surface"))


def run_dense(photos: Sequence[Photo], model: SparseModel, job: Job) -> Reconstruction:
    """`photos` has one photo for each of the model's cameras."""
    settings, stages = job.settings, job.stages
    quality, until, seed, box = settings.quality, settings.until, settings.seed, settings.region()
    if until == "cameras":
        return Reconstruction(model)
    stereo = job.method("depth")
    depths = stages.run(
        "depth", stereo, photos, model, quality=quality, device=settings.device, seed=seed
    )
    if until == "depth":
        return Reconstruction(model, depths)
    mesh = None
    if until != "cloud" and wants_points(job):
        points = stages.defer("cloud", fuse_cloud, depths, box=box)
        prepared = stages.run(
            "points", prepare_cloud, points, quality=quality, voxel=settings.voxel
        )
        mesh = surface_of(prepared.cloud, job, textured=until is None)
    elif until != "cloud":
        volume = stages.defer("fusion", job.method("fusion"), depths, voxel=settings.voxel, box=box)
        mesh = stages.run("surface", extract_surface, volume, faces=settings.faces, box=box)
        if quality == "high":
            mesh = stages.run("refine", refine_mesh, mesh, photos, model, device=settings.device)
    if mesh:
        mesh = stages.run("uncertainty", estimate_uncertainty, mesh, depths)
    if until is None:
        size = settings.texture_size
        mesh = stages.run("texture", paint, mesh, photos, model.cameras, size=size, quality=quality)
    # The cloud comes last, so that it is not held while the stages above need the memory.
    cloud = stages.run("cloud", fuse_cloud, depths, box=box)
    return Reconstruction(model, depths, cloud, mesh)
