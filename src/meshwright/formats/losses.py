"""What each format cannot hold."""

from meshwright.geometry import Mesh, PointCloud

_LAS = {"colours", "attributes", "CRS"}
_HOLDS = {
    ".ply": {"colours", "normals", "attributes", "viewpoints", "CRS"},
    ".glb": {"texture", "colours", "CRS"},
    ".usdz": {"texture", "colours", "CRS"},
    ".obj": {"texture", "colours"},
    ".off": {"colours"},
    ".stl": set(),
    ".las": _LAS,
    ".laz": _LAS,
    ".pcd": {"colours", "normals", "attributes"},
    ".xyz": {"colours", "normals"},
}


def losses(shape: Mesh | PointCloud, suffix: str) -> list[str]:
    """Sentences on what of the shape is not in a file with this suffix."""
    holds, name = _HOLDS[suffix], suffix[1:].upper()
    textured = isinstance(shape, Mesh) and shape.texture is not None
    has = {
        "texture": textured,
        "colours": shape.colours is not None,
        "normals": isinstance(shape, PointCloud) and shape.normals is not None,
        "viewpoints": isinstance(shape, PointCloud) and shape.viewpoints is not None,
        "CRS": shape.frame.crs is not None,
    }
    lost, notes = [part for part, there in has.items() if there and part not in holds], []
    if "attributes" not in holds:
        lost += [attribute for attribute in shape.attributes if attribute != "viewpoint"]
    if "texture" in lost and "colours" in holds:
        lost.remove("texture")
        notes.append(f"{name} is written without a texture, so the vertices carry its colours.")
    return notes + [f"{name} is written without the {', '.join(lost)}."] * bool(lost)
