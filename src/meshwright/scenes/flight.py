"""A survey flight over the terrain as a drone leaves it: lens distortion, GPS tags and targets."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image
from pyproj import Transformer

from meshwright.geometry import Array, Camera, Mesh
from meshwright.scenes.materials import Material
from meshwright.scenes.scene import Scene, Size, in_view
from meshwright.scenes.solids import joined, panel
from meshwright.scenes.terrain import terrain_scene

CRS = "EPSG:32632"
TARGET_COLOUR = (255, 0, 255)

_EARTH_FROM_SCENE = (
    "+proj=pipeline +step +inv +proj=topocentric +ellps=WGS84 +lon_0=8.5 +lat_0=47.4 +h_0=450 "
    "+step +inv +proj=cart +ellps=WGS84"
)
_DISTORTION = (0.06, 0.03, 0.0008, -0.0005)


@dataclass(frozen=True, eq=False)
class Flight:
    scene: Scene
    """In metres east, north and up from a place near Zurich."""
    cameras: tuple[Camera, ...]
    """The scene's, with distortion."""
    targets: Array
    """(13, 3) in the scene: the middles of square plates. The first five are control points."""

    @staticmethod
    def on_map(points: Array, crs: str = CRS) -> Array:
        """(N, 3) points of the scene in a CRS, with ellipsoidal heights in metres."""
        *degrees, heights = Transformer.from_pipeline(_EARTH_FROM_SCENE).transform(*points.T)
        plan = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(*degrees)
        return np.column_stack([*plan, heights])

    def save(self, folder: Path, gps_error: float = 1.5, mark_error: float = 0.3) -> None:
        """Write photos and a gcp_list.txt, with errors of so many metres and pixels on each axis.

        As in real flights, all altitudes are also 30 m off.
        """
        random = np.random.default_rng(self.scene.seed)
        (folder / "images").mkdir(parents=True, exist_ok=True)
        centres = np.array([camera.centre for camera in self.cameras])
        tagged = centres + random.normal((0, 0, 30), gps_error, centres.shape)
        lines, surveyed = [CRS], self.on_map(self.targets)
        for camera, place in zip(self.cameras, self.on_map(tagged, "EPSG:4326"), strict=True):
            picture = Image.fromarray(self._picture(camera))
            picture.save(folder / "images" / camera.name, quality=95, exif=_tags(camera, place))
            pixels, depths = camera.project(self.targets)
            pixels += random.normal(0, mark_error, pixels.shape)
            for i in np.flatnonzero(in_view(camera, pixels, depths)):
                numbers = " ".join(f"{value:.3f}" for value in (*surveyed[i], *pixels[i]))
                lines.append(f"{numbers} {camera.name} {'gcp' if i < 5 else 'check'}{i}")
        (folder / "gcp_list.txt").write_text("\n".join(lines) + "\n", "utf-8")

    def _picture(self, camera: Camera) -> Array:
        lens = camera.intrinsics
        centres = np.mgrid[: lens.height, : lens.width][::-1].reshape(2, -1).T + 0.5
        straight = lens.pinhole().to_pixels(lens.to_rays(centres)) - 0.5
        where = straight.reshape(lens.height, lens.width, 2).astype(np.float32)
        picture = self.scene.picture(camera.with_intrinsics(lens.pinhole()))
        return cv2.remap(picture, where, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)


def survey_flight(size: Size = (1200, 900), views: int = 16, seed: int = 0) -> Flight:
    scene = terrain_scene(size, views, seed)
    reach = np.abs([camera.centre[:2] for camera in scene.cameras]).max(axis=0) + 4
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    sides = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
    places = np.vstack([corners, [(0, 0)], sides, corners / 2]) * reach
    ground, *others = (mesh for mesh, _ in scene.parts)
    targets = np.array([_clear_spot(ground, joined(others), place) for place in places])
    plates = joined([panel(at - (0.6, 0.6, 0), (1.2, 0, 0), (0, 1.2, 0), 2) for at in targets])
    paint = Material(TARGET_COLOUR, TARGET_COLOUR, 1.0, 0.0)
    lens = replace(scene.cameras[0].intrinsics, model="OPENCV", distortion=_DISTORTION)
    cameras = tuple(camera.with_intrinsics(lens) for camera in scene.cameras)
    return Flight(replace(scene, parts=[*scene.parts, (plates, paint)]), cameras, targets)


def _clear_spot(ground: Mesh, obstacles: Mesh, place: Array) -> Array:
    """A little above the nearest ground that has no house or tree beside it."""
    nearest = np.argsort(np.linalg.norm(ground.vertices[:, :2] - place, axis=1))
    return next(
        np.add(spot, (0, 0, 0.3), dtype=float)
        for spot in ground.vertices[nearest[::8]]
        if np.linalg.norm(obstacles.vertices[::4, :2] - spot[:2], axis=1).min() > 3
    )


def _tags(camera: Camera, place: Array) -> Image.Exif:
    def sexagesimal(degrees: float) -> tuple[float, ...]:
        return int(degrees), int(degrees * 60 % 60), round(degrees * 3600 % 60, 5)

    tags, gps, lens = Image.Exif(), ExifTags.GPS, camera.intrinsics
    tags[ExifTags.IFD.GPSInfo] = {
        gps.GPSLongitudeRef: "E",
        gps.GPSLongitude: sexagesimal(place[0]),
        gps.GPSLatitudeRef: "N",
        gps.GPSLatitude: sexagesimal(place[1]),
        gps.GPSAltitude: round(place[2], 3),
    }
    nominal = round(lens.focal / np.hypot(lens.width, lens.height) * np.hypot(36, 24))
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: nominal}
    return tags
