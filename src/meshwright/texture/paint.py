"""The steps from a bare mesh to a textured one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from meshwright.compute import Workers, select
from meshwright.errors import InputError
from meshwright.geometry import Camera, Mesh, Photo, Texture
from meshwright.geometry.arrays import normalised
from meshwright.geometry.reading import bytes_to_read
from meshwright.geometry.topology import opposites
from meshwright.geometry.view import lazy_views, working_camera
from meshwright.texture.atlas import lay_out
from meshwright.texture.blend import paint_page
from meshwright.texture.choice import choose_views
from meshwright.texture.fill import pad, paint_swatches
from meshwright.texture.sight import take_sight

MAX_PIXELS = {"draft": 800_000, "default": 6_400_000, "high": 25_000_000}
SIZES = range(16, 16385)
BYTES_PER_PIXEL = 40
"""What the work on one view holds, beyond reading its photo."""


def paint(
    mesh: Mesh,
    photos: Sequence[Photo],
    cameras: Sequence[Camera],
    *,
    size: int | None = None,
    quality: str = "default",
    workers: Workers | None = None,
) -> Mesh:
    """The mesh with a texture: at the photos' resolution, or on one page of at most `size`."""
    if size is not None and size not in SIZES:
        raise InputError(f"the texture size must be from {SIZES[0]} to {SIZES[-1]}, not {size}")
    workers, max_pixels = workers or Workers(), MAX_PIXELS[quality]
    mesh = replace(mesh, faces=np.ascontiguousarray(mesh.faces, np.int32), texture=None)
    views, twins = lazy_views(photos, cameras, max_pixels), opposites(mesh.faces)
    normals = normalised(mesh.vertex_normals().take(mesh.faces.T, axis=0).sum(axis=0))
    singles = [select(views, [index]) for index in range(len(views))]
    largest = min(max_pixels, max((photo.width * photo.height for photo in photos), default=0))
    heavy = workers.each_taking(bytes_to_read(photos) + BYTES_PER_PIXEL * largest)
    sights = heavy.keep("Finding what photos see", partial(take_sight, mesh, normals), singles)
    choice = choose_views(sights, twins)
    if not np.any(choice.labels >= 0):
        raise InputError("no photo sees the mesh; it must be in the cameras' frame")

    ideal = [working_camera(camera, max_pixels) for camera in cameras]
    atlas = lay_out(mesh, twins, choice.labels, ideal, size)
    if atlas.scale < 0.7:
        pixels = max(camera.intrinsics.width * camera.intrinsics.height for camera in ideal)
        views = lazy_views(photos, cameras, round(2 * pixels * atlas.scale**2))
    pages = [
        pad(paint_page(mesh, atlas, page, choice, views, sights, workers, heavy))
        for page in range(len(atlas.sizes))
    ]
    paint_swatches(mesh, atlas, choice.labels < 0, pages)
    uv = atlas.corners / np.array(atlas.sizes, np.float32)[atlas.face_pages, None]
    return replace(mesh, texture=Texture(tuple(pages), uv, atlas.face_pages))
