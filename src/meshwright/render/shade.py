"""Pictures of meshes."""

import cv2
import numpy as np

from meshwright.geometry import Array, Camera, Mesh, Texture
from meshwright.render.raster import interpolate, rasterise


def render(
    mesh: Mesh,
    camera: Camera,
    *,
    clay: bool = False,
    background: tuple[int, int, int] = (255, 255, 255),
) -> Array:
    """An (H, W, 3) uint8 picture: the unlit texture or colours, or else lit grey clay."""
    raster = rasterise(mesh, camera)
    covered = raster.faces >= 0
    picture = np.full((*covered.shape, 3), background, np.uint8)
    if mesh.texture and not clay:
        uv = interpolate(raster, mesh.faces, mesh.texture.uv)
        picture[covered] = look_up(mesh.texture, mesh.texture.face_pages[raster.faces[covered]], uv)
    elif mesh.colours is not None and not clay:
        picture[covered] = np.rint(interpolate(raster, mesh.faces, mesh.colours[mesh.faces]))
    else:
        light = np.array([-0.35, -0.45, -0.82]) @ camera.rotation
        shade = 35 + 200 * np.abs(mesh.face_normals() @ light)
        picture[covered] = shade[raster.faces[covered], None]
    return picture


def look_up(texture: Texture, pages: Array, uv: Array) -> Array:
    """(N, 3) uint8 colours at (N, 2) coordinates on these (N,) pages, interpolated."""
    colours = np.empty((len(uv), 3), np.uint8)
    for index in np.flatnonzero(np.bincount(pages)):
        page, rows = texture.pages[index], np.flatnonzero(pages == index)
        size, own = np.array(page.shape[1::-1], np.float32), uv.take(rows, axis=0)
        # OpenCV takes places as an image whose sides are below 32768.
        columns = min(len(rows), 16384)
        places = np.resize(own * size - 0.5, (-(-len(rows) // columns), columns, 2))
        found = cv2.remap(page, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        colours[rows] = found.reshape(-1, 3)[: len(rows)]
    return colours
