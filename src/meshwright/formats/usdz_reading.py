"""The meshes of a USDZ package as one."""

import json
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from meshwright.formats import shapes
from meshwright.formats.beside import as_page, warn_missing
from meshwright.formats.exchange import COLOURS, as_shape
from meshwright.formats.reading import reading
from meshwright.formats.usdz import NOTES, Usd, UsdGeom, UsdShade
from meshwright.geometry import Array, Mesh, PointCloud


def read_usdz(path: Path) -> Mesh | PointCloud:
    """In the frame that it had before `write_usdz` moved it. Nothing outside the file is used."""
    with reading(path, "USDZ"), zipfile.ZipFile(path) as package:
        stage = Usd.Stage.Open(str(path.resolve()))
        root = stage.GetRootLayer()
        for layer in stage.GetUsedLayers():
            if not (layer.anonymous or _within(root, layer.identifier) is not None):
                raise ValueError(f"it refers to {layer.identifier}, which is outside it")
        scene, image_of = trimesh.Scene(), cache(partial(_image, path, package, root))
        for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
            if prim.IsA(UsdGeom.Mesh):
                pose = np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(0)).T
                for part in _parts(UsdGeom.Mesh(prim), image_of):
                    scene.add_geometry(part, transform=pose)
        notes = json.loads(root.customLayerData.get(NOTES, "{}"))
        notes.setdefault("up", (0.0, 0.0, 1.0) if UsdGeom.GetStageUpAxis(stage) == "Z" else None)
        return as_shape(scene, notes, linear=True)


def _within(root: Any, identifier: str) -> str | None:
    """The name in the package of what USD calls PACKAGE[NAME], if that is the root's package."""
    package = root.identifier
    if identifier == package or identifier.startswith(f"{package}["):
        return identifier[len(package) + 1 : -1]
    return None


def _image(
    path: Path, package: zipfile.ZipFile, root: Any, asset: str, resolved: str
) -> Image.Image | None:
    if (name := _within(root, resolved)) not in package.namelist():
        warn_missing(path, asset, "is not in the package")
        return None
    if (page := as_page(path, asset, package.read(name))) is None:
        return None
    image = Image.fromarray(page)
    image.format = "PNG"  # `as_shape` takes only images that came from a file.
    return image


def _parts(mesh: Any, image_of: Callable[[str, str], Any]) -> Iterator[trimesh.Trimesh]:
    """One for each material, with three vertices of its own for each triangle."""
    lengths = np.array(mesh.GetFaceVertexCountsAttr().Get(0) or (), int)
    indices = np.array(mesh.GetFaceVertexIndicesAttr().Get(0) or (), int)
    corners = shapes.fans(lengths)
    corners = corners[:, ::-1] if mesh.GetOrientationAttr().Get() == "leftHanded" else corners
    polygons = np.repeat(np.arange(len(lengths)), np.maximum(lengths - 2, 0))

    def at_corners(primvar: Any) -> Array | None:
        if not (primvar and primvar.HasValue()):
            return None
        rows = {
            "constant": np.zeros_like(corners),
            "uniform": polygons[:, None].repeat(3, axis=1),
            "faceVarying": corners,
        }.get(primvar.GetInterpolation(), indices[corners])
        return np.array(primvar.ComputeFlattened(0))[rows]

    primvars = UsdGeom.PrimvarsAPI(mesh)
    named = (p for p in primvars.GetPrimvars() if p.GetTypeName().role == "TextureCoordinate")
    uv = at_corners(primvars.GetPrimvar("st") or next(named, None))
    colours = at_corners(mesh.GetDisplayColorPrimvar())
    points = np.array(mesh.GetPointsAttr().Get(0) or np.empty((0, 3)))[indices[corners]]
    owners, owner = [mesh], np.zeros(len(lengths), int)
    for subset in UsdShade.MaterialBindingAPI(mesh).GetMaterialBindSubsets():
        owner[np.array(subset.GetIndicesAttr().Get(0) or (), int)] = len(owners)
        owners.append(subset)
    for index in np.unique(owner[polygons]):
        rows, diffuse = owner[polygons] == index, _diffuse(owners[index].GetPrim())
        own = points[rows].reshape(-1, 3)
        part = trimesh.Trimesh(own, np.arange(len(own)).reshape(-1, 3), process=False)
        if hasattr(diffuse, "path") and uv is not None:
            if image := image_of(diffuse.path, diffuse.resolvedPath):
                part.visual = trimesh.visual.TextureVisuals(uv[rows].reshape(-1, 2), image=image)
        elif np.shape(diffuse) == (3,):
            part.metadata[COLOURS] = np.tile(diffuse, (len(own), 1))
        elif colours is not None:
            part.metadata[COLOURS] = colours[rows].reshape(-1, 3)
        yield part


def _diffuse(prim: Any) -> Any:
    """The bound material's colour, or the asset path of its image, or None."""
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
    surface = material and material.ComputeSurfaceSource()[0]
    found = surface and surface.GetInput("diffuseColor")
    for _ in range(2):  # From the colour to a texture's output, and from its file to a value.
        sources = found.GetValueProducingAttributes() if found else ()
        if not sources or sources[0].HasValue():
            return sources[0].Get() if sources else None
        found = UsdShade.Shader(sources[0].GetPrim()).GetInput("file")
    return None
