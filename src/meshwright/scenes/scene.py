"""A scene, and what cameras see of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from meshwright.compute import Workers
from meshwright.geometry import Array, Camera, DepthMap, Intrinsics, Mesh, Photo, SparseModel
from meshwright.geometry.arrays import normalised
from meshwright.geometry.view import in_view
from meshwright.render import Raster, interpolate, rasterise
from meshwright.scenes.lighting import Lamp, light_at_vertices
from meshwright.scenes.materials import Colour, Material, mottle
from meshwright.scenes.solids import joined

Size = tuple[int, int]
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Scene:
    parts: Sequence[tuple[Mesh, Material]]
    lamps: Sequence[Lamp]
    """The first one makes the highlights."""
    cameras: tuple[Camera, ...]
    withheld: tuple[Camera, ...]
    """Two more views, between the others, to judge a result by."""
    seed: int = 0
    sky: Colour = (214, 226, 240)
    exposure: float = 0.0
    """The share by which a photo may be brighter or darker."""
    noise: float = 1.0
    """The sensor's noise, in grey levels."""

    @cached_property
    def mesh(self) -> Mesh:
        return joined([mesh for mesh, _ in self.parts])

    def picture(self, camera: Camera) -> Array:
        """An (H, W, 3) uint8 photo, from four samples a pixel."""
        lens = camera.intrinsics
        fine = camera.with_intrinsics(lens.resized(2 * lens.width, 2 * lens.height))
        raster = rasterise(self.mesh, fine)
        samples = np.full((*raster.faces.shape, 3), self.sky, np.float32)
        samples[raster.faces >= 0] = self._shade(raster, camera)
        pixels: Array = cv2.resize(samples, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        random = np.random.default_rng([self.seed, *camera.name.encode()])
        pixels *= 1 + self.exposure * random.uniform(-1, 1)
        pixels += self.noise * random.standard_normal(pixels.shape, np.float32)
        return np.rint(pixels.clip(0, 255)).astype(np.uint8)

    def photos(self, workers: Workers | None = None) -> list[Photo]:
        pictures = (workers or Workers(1)).map("Rendering photos", self.picture, self.cameras)
        return [Photo.from_array(c.name, p) for c, p in zip(self.cameras, pictures, strict=True)]

    def depth(self, camera: Camera) -> Array:
        """(H, W) float32 along z at the pixels' centres, 0 in the sky."""
        return rasterise(self.mesh, camera).depth

    def depth_map(self, camera: Camera) -> DepthMap:
        """What perfect stereo would find."""
        raster = rasterise(self.mesh, camera)
        known = (raster.faces >= 0).astype(np.float32)
        normals = (self.mesh.face_normals() @ camera.rotation.T).astype(np.float32)[raster.faces]
        return DepthMap(
            camera, raster.depth, normals * known[..., None], known, self.picture(camera)
        )

    def model(self, photos: Sequence[Photo], corners: int = 400) -> SparseModel:
        """The exact cameras, with exact points at the photos' corners, so few on plain parts."""
        points, colours = [], []
        for photo, camera in zip(photos, self.cameras, strict=True):
            pixels, depth = photo.read(), self.depth(camera)
            grey, solid = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (depth > 0).astype(np.uint8)
            found = cv2.goodFeaturesToTrack(grey, corners, 0.01, photo.width / 60, mask=solid)
            at = found.reshape(-1, 2).astype(int)
            points.append(camera.unproject(at + 0.5, depth[at[:, 1], at[:, 0]]))
            colours.append(pixels[at[:, 1], at[:, 0]])
        seen = self.sightings(np.vstack(points))
        shared = seen.sum(axis=0) >= 2
        kept = np.vstack(points)[shared]
        views, rows = (index.astype(np.int32) for index in np.nonzero(seen[:, shared]))
        tracks = np.stack([camera.project(kept)[0] for camera in self.cameras])[views, rows]
        return SparseModel(self.cameras, kept, np.vstack(colours)[shared], rows, views, tracks)

    def visible_points(self, count: int) -> Array:
        """At most `count` surface points, spread evenly over the pixels, that two cameras see."""
        random, found = np.random.default_rng(self.seed), []
        for camera in self.cameras:
            depth = self.depth(camera)
            rows, columns = random.integers(depth.shape, size=(count // len(self.cameras), 2)).T
            depths = depth[rows, columns]
            points = camera.unproject(np.column_stack([columns, rows]) + 0.5, depths)
            found.append(points[depths > 0])
        points = np.vstack(found)
        return points[self.sightings(points).sum(axis=0) >= 2]

    def sightings(self, points: Array) -> Array:
        """(cameras, N) bool: who sees which surface point."""
        seen = np.zeros((len(self.cameras), len(points)), bool)
        for row, camera in zip(seen, self.cameras, strict=True):
            pixels, depths = camera.project(points)
            inside = in_view(camera, pixels, depths)
            columns, rows = pixels[inside].astype(int).T
            gap = np.abs(self.depth(camera)[rows, columns] - depths[inside])
            row[inside] = gap < 3 * depths[inside] / camera.intrinsics.focal
        return seen

    @cached_property
    def _light(self) -> Array:
        return light_at_vertices(self.mesh, self.lamps)

    def _shade(self, raster: Raster, camera: Camera) -> Array:
        mesh, covered = self.mesh, raster.faces >= 0
        meshes, materials = zip(*self.parts, strict=True)
        kinds = np.repeat(np.arange(len(meshes)), [len(part.faces) for part in meshes])
        gloss = np.repeat([m.gloss for m in materials], [len(part.vertices) for part in meshes])
        halfway = normalised(
            normalised(camera.centre - mesh.vertices)
            + normalised(self.lamps[0].position - mesh.vertices)
        )
        mirrored = np.einsum("ij,ij->i", halfway, mesh.vertex_normals()).clip(0)
        at_vertices = np.column_stack([mesh.vertices, self._light, 255 * gloss * mirrored**40])
        at_pixels = interpolate(raster, mesh.faces, at_vertices.astype(np.float32)[mesh.faces])
        colours = np.empty((len(at_pixels), 3), np.float32)
        footprints = raster.depth[covered] / np.float32(camera.intrinsics.focal)
        table = np.stack([material.row() for material in materials])
        mottle(at_pixels, footprints, kinds[raster.faces[covered]], table, self.seed, colours)
        return colours * at_pixels[:, 3:4] + at_pixels[:, 4:]


def along_path(
    pose: Callable[[float], tuple[Array, Array]],
    views: int,
    size: Size,
    focal: float,
    up: Array = UP,
) -> tuple[tuple[Camera, ...], tuple[Camera, ...]]:
    """Cameras at whole steps of a path, and two at half steps to withhold.

    `pose` gives a step's centre and target; `focal` is in widths of the picture.
    """
    width, height = size
    lens = Intrinsics(width, height, focal * width, focal * width, width / 2, height / 2)

    def camera(step: float) -> Camera:
        return Camera.looking_at(f"{int(step):03}.jpg", lens, *pose(step), up)

    between = [camera(step + 0.5) for step in (views // 4, views * 5 // 8)]
    withheld = tuple(replace(view, name=f"withheld-{view.name}") for view in between)
    return tuple(camera(step) for step in range(views)), withheld


def on_circle(radius: float, degrees: float, height: float) -> Array:
    angle = np.radians(degrees)
    return np.array([radius * np.cos(angle), radius * np.sin(angle), height])
