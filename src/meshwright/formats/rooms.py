"""3D-FRONT's houses: rooms of walls and floors, furnished with 3D-FUTURE's models."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.formats.files import load
from meshwright.formats.reading import reading
from meshwright.formats.shapes import checked_faces, localise
from meshwright.geometry import Array, Mesh


def room_names(house: Path) -> list[str]:
    with reading(house, "a 3D-FRONT house"):
        return [str(room["instanceid"]) for room in _plan(house)["scene"]["room"]]


def read_room(house: Path, index: int, models: Mapping[str, Path]) -> list[Mesh]:
    """A room's parts, each in its place. Furniture that is not among `models` is left out."""
    with reading(house, "a 3D-FRONT house"):
        plan, parts = _plan(house), []
        built = {part["uid"]: part for part in plan["mesh"]}
        furniture = {piece["uid"]: models.get(piece["jid"]) for piece in plan["furniture"]}
        for child in plan["scene"]["room"][index]["children"]:
            if part := built.get(child["ref"]):
                vertices, faces = (np.reshape(part[key], (-1, 3)) for key in ("xyz", "faces"))
                parts.append(_placed(vertices.astype(float), faces, child))
            elif (path := furniture.get(child["ref"])) and isinstance(model := load(path), Mesh):
                parts.append(_placed(model.frame.to_world(model.vertices), model.faces, child))
        return parts


def _plan(house: Path) -> Any:
    return json.loads(house.read_bytes())


def _placed(vertices: Array, faces: Array, child: Mapping[str, Any]) -> Mesh:
    moved = Rotation.from_quat(child["rot"]).apply(vertices * child["scale"]) + child["pos"]
    points, frame = localise(moved, {})
    return Mesh(points, checked_faces(faces, len(points)), frame=frame)
