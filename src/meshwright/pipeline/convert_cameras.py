"""Cameras from any layout that we read to those that we write."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from meshwright.errors import InputError
from meshwright.formats.colmap import write_colmap
from meshwright.formats.files import WRITABLE
from meshwright.formats.layouts import read_listing, write_transforms
from meshwright.formats.photos import name_in
from meshwright.formats.trajectory import write_trajectory


def convert_cameras(source: Path, target: Path) -> list[str]:
    """Returns what the target's layout left out."""
    if source.suffix.lower() in WRITABLE and source.is_file():
        raise InputError(f"{target}: a mesh or cloud must end in one of {' '.join(WRITABLE)}")
    if target.is_file() and target.parent.resolve() == source.resolve():
        raise InputError(f"{target}: is part of the input; choose another name")
    listing = read_listing(source)
    model, suffix = listing.model, target.suffix.lower()
    notes = ["The source has no focal length, so it is a guess."] * listing.rough_focal
    if not suffix:
        if target.exists() and not (target.is_dir() and not any(target.iterdir())):
            raise InputError(f"{target}: exists; a COLMAP model needs a new or empty folder")
        write_colmap(model, target, listing.upright)
        return notes
    if suffix == ".json":
        pairs = zip(model.cameras, listing.paths, strict=True)
        cameras = (
            replace(c, name=name_in(target.parent, path)) if path else c for c, path in pairs
        )
        write_transforms(replace(model, cameras=tuple(cameras)), target, upright=listing.upright)
    else:
        poses = np.array([camera.world_from_cam for camera in model.cameras])
        write_trajectory(poses, np.arange(len(poses)), target)
        notes.append("A trajectory holds no intrinsics and no names; its times count the cameras.")
    return notes + [f"{target.name} holds no sparse points."] * bool(len(model.points))
