"""Finding a run's GPS, control points and distances, and checking them before any heavy work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.control import read_control
from meshwright.formats.layouts import Capture
from meshwright.geometry import Array, Photo
from meshwright.geometry.control import Control, Fix, Target
from meshwright.geometry.crs import (
    GPS,
    GPS_ELLIPSOIDAL,
    convert,
    frame_for,
    height_datum,
    horizontal_part,
    parse_crs,
    title_of,
    units_of,
)
from meshwright.georef.anchors import gps_anchors, may_set_scale
from meshwright.georef.place import COARSE
from meshwright.pipeline.job import Job

T = TypeVar("T", Fix, Target)
Files = dict[str, tuple[Path, Control]]
"""By the usual name of their kind."""

NAMES = ("gcp_list.txt", "geo.txt", "scale.txt")
_FARTHEST_METRES = 10_000


@dataclass(frozen=True)
class Survey:
    control: Control = field(default_factory=Control)
    """In the CRS that cameras, cloud and mesh will have."""
    map_crs: str | None = None
    """That of the GeoTIFFs and of cloud.laz."""
    height_datum: str = ""
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def adjusts(self) -> bool:
        """Whether it moves cameras against each other, which a distance alone does not."""
        return bool(self.control.crs and (self.control.fixes or self.control.targets))


def open_survey(capture: Capture, job: Job) -> Survey:
    """Given cameras keep their frame, unless `--control` or `--crs` asks for another."""
    settings, found = job.settings, list(_found(job.inputs))
    wanted = parse_crs(settings.crs, "--crs: ") if settings.crs else None
    if capture.model and not settings.control:
        centres = np.array([camera.centre for camera in capture.model.cameras])
        if not wanted:
            unused = "{} was not used, as cameras are given; name it with --control to use it."
            return Survey(notes=tuple(unused.format(path.name) for path in found))
        if np.abs(centres[:, :2]).max() > _FARTHEST_METRES:
            return _declared(wanted, np.median(centres, axis=0))
    sizes = dict.fromkeys(capture.left_out) | {p.name: (p.width, p.height) for p in capture.photos}
    files: Files = {}
    if settings.control:
        named = read_control(Path(settings.control), sizes)
        files[_usual_name(named)] = Path(settings.control), named
    for path in found:
        if path.name.lower() not in files:
            control = read_control(path, sizes)
            files.setdefault(_usual_name(control), (path, control))
    survey = _combined(files, capture.photos, wanted)
    if survey.adjusts and settings.cameras == "given":
        raise InputError("GPS and ground control move the cameras; use --cameras refine with them")
    return survey


def _found(inputs: Sequence[object]) -> Iterator[Path]:
    """In an input folder, its `images/`, or beside an `images/` that is the input."""
    for folder in (item for item in inputs if isinstance(item, Path) and item.is_dir()):
        inside = folder.resolve().name.lower() == "images"
        for place in (folder, folder.resolve().parent if inside else folder / "images"):
            yield from sorted(p for p in place.glob("*.[tT][xX][tT]") if p.name.lower() in NAMES)


def _usual_name(control: Control) -> str:
    return "scale.txt" if control.distances else "gcp_list.txt" if control.targets else "geo.txt"


def _declared(crs: str, middle: Array) -> Survey:
    """Given cameras that have map coordinates already."""
    place = convert(middle[None], crs, GPS)[0]
    if not np.isfinite(place).all() or frame_for(crs, place) != crs:
        raise InputError(
            f"the given cameras have map coordinates, but not those of {title_of(crs)}"
        )
    return Survey(Control(crs), crs, height_datum(crs) or "as the given cameras have them")


def _combined(files: Files, photos: Sequence[Photo], wanted: str | None) -> Survey:
    (ground_file, ground), (geo_file, gps), (_, scale) = (
        files.get(name, (None, Control())) for name in NAMES
    )
    gps = gps if geo_file else _from_tags(photos)
    if taken := {each.name for each in ground.targets} & {each.name for each in scale.targets}:
        raise InputError(f"{ground_file}: {min(taken)} names a point of a distance too; rename one")
    survey = Survey(scale, files=tuple(path for path, _ in files.values()))
    if ground.targets or gps.fixes:
        frame, map_crs = _systems(ground if ground.targets else gps, wanted)
        leads = any(not target.check for target in ground.targets) or not gps.fixes
        datum = _datum(ground, map_crs, ground_file) if leads else _datum(gps, map_crs, geo_file)
        if leads and gps.crs:  # The control's heights count, so no geoid is needed for these.
            gps = _converted(gps, horizontal_part(gps.crs))
        gps, ground = (_converted(_converted(each, map_crs), frame) for each in (gps, ground))
        unit = float(units_of(frame)[0])
        if gps.fixes and not may_set_scale(gps_anchors(gps.fixes, [p.name for p in photos], unit)):
            gps, survey = Control(), replace(survey, notes=(COARSE,))
        if ground_file:
            _check_ground(ground_file, ground, gps, unit)
        if gps.fixes or ground.targets:
            control = Control(frame, gps.fixes, ground.targets + scale.targets, scale.distances)
            return replace(survey, control=control, map_crs=map_crs, height_datum=datum)
    if wanted:
        cause = (
            "the GPS is too coarse for so small a subject" if survey.notes else "there is no GPS"
        )
        raise InputError(f"--crs cannot be met: {cause}, and there is no gcp_list.txt")
    return survey


def _systems(control: Control, wanted: str | None) -> tuple[str, str]:
    """The CRS of the model, and that of the maps."""
    source = control.crs or GPS
    places = convert(_positions(control) * (1, 1, np.nan), source, GPS)
    place = places[np.argsort(places[:, 0])[len(places) // 2]]
    map_crs = wanted or frame_for(source, place)
    if not np.isfinite(convert(place[None], GPS, map_crs)[0, :2]).all():
        raise InputError(f"--crs: {title_of(map_crs)} does not reach to where the photos are")
    return frame_for(map_crs, place), map_crs


def _positions(control: Control) -> Array:
    return np.array([item.position for item in control.targets or control.fixes])


def _from_tags(photos: Sequence[Photo]) -> Control:
    tags = {photo.name: photo.geotag for photo in photos if photo.geotag}
    fixes = tuple(
        Fix(
            name,
            (tag.longitude, tag.latitude, tag.altitude or np.nan),  # Phones write 0 for none.
            tag.horizontal_error,
            tag.vertical_error,
        )
        for name, tag in tags.items()
    )
    ellipsoidal = 2 * sum(tag.ellipsoidal for tag in tags.values()) > len(tags)
    return Control(GPS_ELLIPSOIDAL if ellipsoidal else GPS, fixes) if fixes else Control()


def _converted(control: Control, crs: str) -> Control:
    """A position that lies beyond the CRS is dropped."""

    def moved(items: tuple[T, ...]) -> tuple[T, ...]:
        if not items or not control.crs:
            return ()
        points = convert(np.array([item.position for item in items]), control.crs, crs).tolist()
        pairs = zip(items, points, strict=True)
        return tuple(replace(i, position=tuple(p)) for i, p in pairs if np.isfinite(p[:2]).all())

    return Control(crs, moved(control.fixes), moved(control.targets))


def _check_ground(path: Path, ground: Control, gps: Control, unit: float) -> None:
    usable = sum(len(target.marks) > 1 and not target.check for target in ground.targets)
    if usable < 3 and not gps.fixes:
        raise InputError(
            f"{path}: without GPS it takes 3 control points, each marked in two or more photos, "
            f"and it has {usable}"
        )
    if gps.fixes:
        here, there = (np.median(_positions(each)[:, :2], axis=0) for each in (ground, gps))
        if (apart := np.linalg.norm(here - there) * unit) > _FARTHEST_METRES:
            raise InputError(
                f"{path}: its points are {apart / 1000:,.0f} km from the photos' GPS positions; "
                "check its CRS, and that easting or longitude comes first"
            )


def _datum(control: Control, map_crs: str, file: Path | None) -> str:
    if np.isnan(_positions(control)[:, 2]).all():
        return "arbitrary, as no position has a height"
    if stated := height_datum(control.crs or GPS):
        return height_datum(map_crs) or stated
    if file:
        return height_datum(map_crs) or f"as in {file.name}, which names no datum"
    return "as the GPS gave them: about sea level, but maybe tens of metres off"
