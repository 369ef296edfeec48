"""Paints a page in two bands: detail from each face's own view, tone from all that see it.

The tone is continuous over the surface, which levels the seams between views.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from meshwright.compute import Workers, spans
from meshwright.compute.kernels import I32, U32, F, inline, kernel
from meshwright.geometry import Array, Mesh
from meshwright.geometry.arrays import transformed
from meshwright.geometry.triples import row
from meshwright.geometry.view import View
from meshwright.render.raster import rasterise_projected
from meshwright.texture.atlas import Atlas
from meshwright.texture.choice import Choice
from meshwright.texture.sight import Sight, worth_at

TONE_BLUR = 1.5
"""Where detail ends and tone begins: a Gaussian's sigma, in pixels."""
OTHERS_DETAIL = 0.05
"""The say in the detail that other views have. They take over where the own view is blocked."""


@dataclass(frozen=True, eq=False)
class Texels:
    """The texels of one page, sorted by face."""

    starts: Array
    """(F + 1,) where each face's texels begin."""
    places: Array
    """(T, 2) uint16 column and row."""
    sums: Array
    """(T, 8) float32: weighted tone and its weight, weighted detail and its weight."""


def paint_page(
    mesh: Mesh,
    atlas: Atlas,
    page: int,
    choice: Choice,
    views: Sequence[View],
    sights: Sequence[Sight],
    workers: Workers,
    readers: Workers,
) -> Array:
    """(H, W, 4) uint8, with alpha 0 on texels that no view painted. `readers` open the views."""
    width, height = atlas.sizes[page]
    texels = _list_texels(
        atlas, np.flatnonzero((atlas.face_pages == page) & (choice.labels >= 0)), width, height
    )
    label = f"Painting page {page + 1} of {len(atlas.sizes)}"
    prepare = partial(_prepare, mesh, texels, choice, views, sights)
    for batch in spans(len(views), 4):
        workers.progress(label, batch.start, len(views))
        ready = [r for r in readers.map("", prepare, range(batch.start, batch.stop)) if r]
        add = partial(_add_views, mesh.faces, atlas.corners, texels, ready)
        workers.run("", add, spans(len(mesh.faces), 16384))
    workers.progress(label, len(views), len(views))
    picture = np.zeros((height, width, 4), np.uint8)
    _resolve(texels.places, texels.sums, picture)
    return picture


def _list_texels(atlas: Atlas, faces: Array, width: int, height: int) -> Texels:
    """Every texel that a face covers, and the ring around each chart that filtering reads."""
    corners = atlas.corners[faces]
    flat = np.column_stack([corners.reshape(-1, 2), np.ones(3 * len(faces))])
    owners = rasterise_projected(flat, np.arange(len(flat)).reshape(-1, 3), width, height).faces
    x, y = ((corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3).astype(int).T
    empty = np.flatnonzero(owners[y, x] < 0)
    owners[y[empty], x[empty]] = empty
    starts = np.zeros(len(atlas.corners) + 2, np.int64)
    count = _claim_rings(owners, faces, starts)
    places = np.empty((count, 2), np.uint16)
    _sort_texels(owners, faces, np.cumsum(starts, out=starts), places)
    return Texels(starts[:-1], places, np.zeros((count, 8), np.float32))


@kernel
def _claim_rings(owners: Array, faces: Array, counts: Array) -> int:
    """Mark a free texel beside face f as -2 - f, and count each face's texels two rows on."""
    total = 0
    for y in range(1, owners.shape[0] - 1):
        for x in range(1, owners.shape[1] - 1):
            owner = owners[y, x]
            if owner < 0:
                owner = max(owners[y, x - 1], owners[y, x + 1], owners[y - 1, x], owners[y + 1, x])
                if owner < 0:
                    owner = max(
                        owners[y - 1, x - 1],
                        owners[y - 1, x + 1],
                        owners[y + 1, x - 1],
                        owners[y + 1, x + 1],
                    )
                if owner < 0:
                    continue
                owners[y, x] = -2 - owner
            counts[faces[owner] + 2] += 1
            total += 1
    return total


@kernel
def _sort_texels(owners: Array, faces: Array, starts: Array, places: Array) -> None:
    for y in range(1, owners.shape[0] - 1):
        for x in range(1, owners.shape[1] - 1):
            if owners[y, x] != -1:
                face = faces[max(owners[y, x], -2 - owners[y, x])]
                places[starts[face + 1], 0], places[starts[face + 1], 1] = x, y
                starts[face + 1] += 1


def _prepare(
    mesh: Mesh,
    texels: Texels,
    choice: Choice,
    views: Sequence[View],
    sights: Sequence[Sight],
    index: int,
) -> tuple[Array, ...]:
    """A view's arguments for `_add_view`, or none if it sees nothing on the page."""
    sight = sights[index]
    here = texels.starts[sight.faces + 1] > texels.starts[sight.faces]
    if not here.any():
        return ()
    view, faces = views[index], sight.faces[here]
    trust = choice.trust[index][here]
    weights = np.column_stack(
        [trust, np.where(choice.labels[faces] == index, 1, OTHERS_DETAIL * trust)]
    )
    image = cv2.cvtColor(
        cv2.copyMakeBorder(view.image, 1, 1, 1, 1, cv2.BORDER_REPLICATE), cv2.COLOR_RGB2RGBA
    )
    tone = cv2.GaussianBlur(image, (0, 0), TONE_BLUR)
    bands = np.dstack([image.view(np.int32), tone.view(np.int32)])
    projected = transformed(view.camera.projection(mesh.frame.origin), mesh.vertices)
    return (
        faces,
        weights.astype(np.float32),
        projected.astype(np.float32),
        bands,
        sight.field,
        choice.gains[index],
    )


def _add_views(
    faces: Array, corners: Array, texels: Texels, views: list[tuple[Array, ...]], piece: slice
) -> None:
    for seen, weights, *rest in views:
        part = slice(*np.searchsorted(seen, np.array([piece.start, piece.stop], seen.dtype)))
        _add_view(
            faces,
            corners,
            texels.starts,
            texels.places,
            texels.sums,
            seen[part],
            weights[part],
            *rest,
        )


@inline
def _channel(
    bands: Array, y: int, x: int, band: int, shift: int, down: float, across: float
) -> float:
    a, b = (
        F(I32(bands[y, x, band] >> shift & 255)),
        F(I32(bands[y, x + U32(1), band] >> shift & 255)),
    )
    c = F(I32(bands[y + U32(1), x, band] >> shift & 255))
    d = F(I32(bands[y + U32(1), x + U32(1), band] >> shift & 255))
    top = a + (b - a) * across
    return top + (c + (d - c) * across - top) * down


@kernel
def _add_view(
    faces: Array,
    corners: Array,
    starts: Array,
    places: Array,
    sums: Array,
    seen: Array,
    weights: Array,
    projected: Array,
    bands: Array,
    field: Array,
    gain: Array,
) -> None:
    to_field_x, to_field_y = (
        F(field.shape[1] / (bands.shape[1] - 2)),
        F(field.shape[0] / (bands.shape[0] - 2)),
    )
    for n in range(len(seen)):
        face = seen[n]
        a, b, c = (
            row(projected, faces[face, 0]),
            row(projected, faces[face, 1]),
            row(projected, faces[face, 2]),
        )
        x0, y0 = corners[face, 0, 0], corners[face, 0, 1]
        bx, by = corners[face, 1, 0] - x0, corners[face, 1, 1] - y0
        cx, cy = corners[face, 2, 0] - x0, corners[face, 2, 1] - y0
        area = bx * cy - by * cx
        inverse = F(1) / area if abs(area) > F(1e-4) else F(0)
        for texel in range(starts[face], starts[face + 1]):
            dx, dy = F(places[texel, 0]) + F(0.5) - x0, F(places[texel, 1]) + F(0.5) - y0
            s, t = (dx * cy - dy * cx) * inverse, (bx * dy - by * dx) * inverse
            depth = a[2] + s * (b[2] - a[2]) + t * (c[2] - a[2])
            if depth <= 0:
                continue
            x = (a[0] + s * (b[0] - a[0]) + t * (c[0] - a[0])) / depth
            y = (a[1] + s * (b[1] - a[1]) + t * (c[1] - a[1])) / depth
            worth = worth_at(field, x * to_field_x, y * to_field_y, depth)
            if worth == 0:
                continue
            i, j = U32(I32(y + F(0.5))), U32(I32(x + F(0.5)))
            down, across = y + F(0.5) - F(i), x + F(0.5) - F(j)
            tone_weight, detail_weight = worth * weights[n, 0], worth * weights[n, 1]
            for k in range(3):
                sharp = _channel(bands, i, j, 0, 8 * k, down, across) * gain[k]
                tone = _channel(bands, i, j, 1, 8 * k, down, across) * gain[k]
                sums[texel, k] += tone_weight * tone
                sums[texel, 4 + k] += detail_weight * (sharp - tone)
            sums[texel, 3] += tone_weight
            sums[texel, 7] += detail_weight


@kernel
def _resolve(places: Array, sums: Array, picture: Array) -> None:
    for texel in range(len(places)):
        if min(sums[texel, 3], sums[texel, 7]) > 1e-30:
            x, y = places[texel, 0], places[texel, 1]
            for k in range(3):
                value = sums[texel, k] / sums[texel, 3] + sums[texel, 4 + k] / sums[texel, 7]
                picture[y, x, k] = I32(min(max(value + F(0.5), F(0)), F(255)))
            picture[y, x, 3] = 255
