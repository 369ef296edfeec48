"""From photos with cameras to a textured mesh."""

from collections.abc import Sequence

from meshwright.clouds import prepare_cloud
from meshwright.errors import InputError
from meshwright.fusion import fuse_cloud
from meshwright.fusion.uncertainty import estimate_uncertainty
from meshwright.geometry import DepthMap, Mesh, Photo, SparseModel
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
    settings = job.settings
    if "field" in job.chosen:
        from meshwright.pipeline.fields import check_field

        check_field(job)
    elif settings.device == "cuda" and job.method("depth") is estimate_depths:
        choose_device("cuda")
    if wants_points(job):
        surface_options(job, job.method("surface"))
    elif "field" not in job.chosen and (settings.minutes or settings.checkpoint):
        raise InputError("--minutes and --checkpoint need a neural --method")


def run_dense(photos: Sequence[Photo], model: SparseModel, job: Job) -> Reconstruction:
    """`photos` has one photo for each of the model's cameras."""
    settings, stages = job.settings, job.stages
    quality, until, mesh = settings.quality, settings.until, None
    if until == "cameras":
        return Reconstruction(model)
    # A field may have a GPU that stereo lacks the extra for.
    device = "auto" if "field" in job.chosen and settings.device == "cuda" else settings.device
    options = {"quality": quality, "device": device, "seed": settings.seed}
    depths = stages.run("depth", job.method("depth"), photos, model, **options)
    if "field" in job.chosen:
        model, depths, mesh = _through_field(photos, model, depths, job)
    if until == "depth":
        return Reconstruction(model, depths)
    if until != "cloud":
        mesh = mesh or _surface(photos, model, depths, job, device)
        mesh = stages.run("uncertainty", estimate_uncertainty, mesh, depths)
    if until is None:
        size = settings.texture_size
        mesh = stages.run("texture", paint, mesh, photos, model.cameras, size=size, quality=quality)
    # The cloud comes last, so that it is not held while the stages above need the memory.
    cloud = stages.run("cloud", fuse_cloud, depths, box=settings.region())
    return Reconstruction(model, depths, cloud, mesh)


def _surface(
    photos: Sequence[Photo], model: SparseModel, depths: Sequence[DepthMap], job: Job, device: str
) -> Mesh:
    settings, stages = job.settings, job.stages
    box, voxel = settings.region(), settings.voxel
    if wants_points(job):
        points = stages.defer("cloud", fuse_cloud, depths, box=box)
        prepared = stages.run(
            "points", prepare_cloud, points, quality=settings.quality, voxel=voxel
        )
        return surface_of(prepared.cloud, job, textured=settings.until is None)
    volume = stages.defer("fusion", job.method("fusion"), depths, voxel=voxel, box=box)
    mesh = stages.run("surface", extract_surface, volume, faces=settings.faces, box=box)
    if settings.quality == "high":
        mesh = stages.run("refine", refine_mesh, mesh, photos, model, device=device)
    return mesh


def _through_field(
    photos: Sequence[Photo], model: SparseModel, depths: Sequence[DepthMap], job: Job
) -> tuple[SparseModel, Sequence[DepthMap], Mesh | None]:
    """A signed field gives the mesh itself. Else its depth maps take the place of stereo's."""
    from meshwright.pipeline import fields

    settings, stages = job.settings, job.stages
    fitted = fields.fitted_field(photos, model, depths, job)
    if fitted.field.card.method == "inerf":
        model = stages.run("poses", fields.corrected_poses, fitted, photos, model)
    needs_depths = (
        settings.until in ("depth", "cloud") or wants_points(job) or "fusion" in job.chosen
    )
    if needs_depths or not fitted.field.model.renderer.signed:
        return model, stages.run("drawing", fields.field_depths, fitted, model.cameras), None
    options = {"voxel": settings.voxel, "faces": settings.faces}
    return model, depths, stages.run("surface", fields.field_surface, fitted, **options)
