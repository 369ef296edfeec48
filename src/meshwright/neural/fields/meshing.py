"""From a field to geometry: a signed field's zero level, or any field's depth maps."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from meshwright.compute import Workers, spans
from meshwright.errors import InputError
from meshwright.fusion import fuse_tsdf
from meshwright.geometry import Array, Camera, Frame, Mesh
from meshwright.geometry.topology import components, opposites
from meshwright.geometry.view import working_camera
from meshwright.neural.devices import on_threads
from meshwright.neural.extraction import extract_field, on_tensors
from meshwright.neural.fields.depths import depth_cameras, depth_map
from meshwright.neural.fields.field import Field
from meshwright.render import rasterise
from meshwright.surface import close_holes, decimate, extract_surface, remove_floaters

ERROR = 0.08
"""That decimation may add, in cells. A field is smoother than fused depths, so it takes less."""
POCKET = 0.002
"""Surface that no photo sees is kept in patches of less than this share of what they do see."""


def mesh_of(field: Field, workers: Workers) -> Mesh:
    if field.model.renderer.signed:
        return zero_level(field, workers=workers)
    cameras = depth_cameras(field, field.cameras)
    with on_threads(1):
        depths = list(workers.map("Drawing depth maps", partial(depth_map, field), cameras))
    return extract_surface(fuse_tsdf(depths, workers=workers), workers=workers)


def zero_level(
    field: Field,
    *,
    voxel: float | None = None,
    faces: int | None = None,
    workers: Workers | None = None,
) -> Mesh:
    """The surface that the photos see, with vertex colours. Cells are the field's finest."""
    workers, bounds, model = workers or Workers(), field.bounds, field.model
    cell = voxel / bounds.radius if voxel else model.geometry.encoding.cell()

    workers.progress("Extracting surface", 0, 1)
    corner, seeds = np.array(bounds.corner), np.vstack([_hits(field, c) for c in field.cameras])
    wanted = _about(field, seeds)

    def value(points: Tensor) -> Tensor:
        return torch.where(wanted[model.space.cells(points)], model.value(points), torch.nan)

    box, function = np.array([-corner, corner]), on_tensors(value, field.device)
    mesh = extract_field(function, box, round(2 / cell), seeds=seeds, closed=False, workers=workers)
    mesh = decimate(mesh, error=ERROR, workers=workers)
    mesh = replace(mesh, colours=_colours(field, mesh))
    world = bounds.to_world(mesh.vertices)
    frame, spacing = Frame.about(world), mesh.attributes["spacing"] * np.float32(bounds.radius)
    mesh = replace(
        mesh, vertices=frame.to_local(world), attributes={"spacing": spacing}, frame=frame
    )
    if not len(mesh.faces) or not len((mesh := _seen(mesh, field, workers)).faces):
        raise InputError("the field has no surface that the photos see; give it more --minutes")
    mesh = close_holes(remove_floaters(mesh, share=0.002), workers=workers)
    return replace(decimate(mesh, faces=faces, workers=workers) if faces else mesh, attributes={})


@torch.no_grad()
def _hits(field: Field, camera: Camera) -> Array:
    rays, _ = field.rays(working_camera(camera, _rays_each(field)))
    hits, distances = field.model.surface(field.model.probe(rays))
    return rays[hits].at(distances).cpu().numpy()


def _rays_each(field: Field) -> int:
    """Enough for a few on each cell of the occupancy grid that the surface crosses."""
    return 12 * field.model.space.side**2 // len(field.cameras) + 500


def _about(field: Field, points: Array) -> Tensor:
    """The cells of the occupancy grid near these points that the field has learned."""
    space = field.model.space
    marks = torch.zeros_like(space.values)
    marks[space.cells(torch.from_numpy(points).to(field.device))] = 1
    return (functional.max_pool3d(marks[None], 5, 1, 2)[0] > 0) & (space.clearance <= 1)


@torch.no_grad()
def _colours(field: Field, mesh: Mesh) -> Array:
    """As they look from straight above each vertex of a mesh in the cube."""
    model, parts = field.model, [torch.empty(0, 3)]
    points, normals = (
        torch.from_numpy(a).to(field.device) for a in (mesh.vertices, mesh.vertex_normals())
    )
    for rows in spans(len(points), 16384):
        parts.append(model.paint(points[rows], -normals[rows]).cpu())
    return np.rint(255 * torch.cat(parts).clamp(0, 1).numpy()).astype(np.uint8)


def _seen(mesh: Mesh, field: Field, workers: Workers) -> Mesh:
    """A field closes itself somehow where nothing is seen, as under a table."""
    near = np.zeros(len(mesh.vertices), bool)
    for faces in workers.map("Finding what photos see", partial(_faces_in, mesh), field.cameras):
        near[mesh.faces[faces]] = True
    kept, areas = near[mesh.faces].sum(axis=1) >= 2, mesh.face_areas()
    pockets = components(opposites(mesh.faces[~kept]))
    kept[~kept] = np.bincount(pockets, areas[~kept])[pockets] < POCKET * areas[kept].sum()
    return mesh.select(kept)


def _faces_in(mesh: Mesh, camera: Camera) -> Array:
    faces = rasterise(mesh, working_camera(camera, 1_000_000)).faces
    return np.flatnonzero(np.bincount(faces.ravel() + 1)[1:])
