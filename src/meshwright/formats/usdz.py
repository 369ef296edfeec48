"""Meshes as USDZ, through usd-core."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.errors import InputError
from meshwright.formats import shapes, srgb
from meshwright.formats.atomic import atomic_path
from meshwright.geometry import Array, Mesh
from meshwright.geometry.arrays import transformed

try:
    from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt
except ImportError:
    raise InputError("USDZ needs an extra: pip install 'meshwright[usd]'") from None

NOTES = "meshwright"
"""The key in the layer's custom data that holds what a GLB has in `extras`."""
_METRES = {"foot": 0.3048, "US survey foot": 1200 / 3937, "mm": 0.001, "cm": 0.01}
_TYPES = Sdf.ValueTypeNames


def write_usdz(mesh: Mesh, path: Path, glb_from_world: Array | None = None) -> None:
    """In the world's frame, or moved by a 4x4 transform that `read_usdz` undoes."""
    notes, points, origin = shapes.describe_frame(mesh.frame), mesh.vertices, mesh.frame.origin
    z_up = glb_from_world is None and mesh.frame.up is not None and mesh.frame.up[2] > 0.7
    if glb_from_world is not None:
        notes["glb_from_world"] = glb_from_world.tolist()
        points, origin = transformed(glb_from_world, mesh.frame.to_world(points)), (0, 0, 0)
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, "Z" if z_up else "Y")
    UsdGeom.SetStageMetersPerUnit(stage, _METRES.get(mesh.frame.unit or "", 1.0))
    stage.GetRootLayer().customLayerData = {NOTES: json.dumps(notes)}
    root = UsdGeom.Xform.Define(stage, "/Model")
    root.AddTranslateOp().Set(Gf.Vec3d(*map(float, origin)))
    stage.SetDefaultPrim(root.GetPrim())
    images = _add_mesh(stage, mesh, points.astype(np.float32))
    with tempfile.TemporaryDirectory() as folder, atomic_path(path) as temporary:
        stage.GetRootLayer().Export(str(Path(folder, "model.usdc")))
        for name, data in images.items():
            Path(folder, name).write_bytes(data)
        temporary.touch()  # For an OSError, where USD would raise one of its own.
        with Sdf.ZipFileWriter.CreateNew(str(temporary)) as package:
            for name in ("model.usdc", *images):
                package.AddFile(str(Path(folder, name)), name)


def _add_mesh(stage: Any, mesh: Mesh, points: Array) -> dict[str, bytes]:
    """Returns the image files that it refers to."""
    prim = UsdGeom.Mesh.Define(stage, "/Model/Mesh")
    prim.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    prim.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(np.array([points.min(0), points.max(0)])))
    prim.CreateFaceVertexCountsAttr(_integers(np.full(len(mesh.faces), 3)))
    prim.CreateFaceVertexIndicesAttr(_integers(mesh.faces.ravel()))
    prim.CreateSubdivisionSchemeAttr("none")
    prim.CreateDoubleSidedAttr(True)
    if mesh.texture is None:
        if mesh.colours is not None:
            linear = Vt.Vec3fArray.FromNumpy(srgb.to_linear(mesh.colours))
            prim.CreateDisplayColorPrimvar("vertex").Set(linear)
        return {}
    st = UsdGeom.PrimvarsAPI(prim).CreatePrimvar("st", _TYPES.TexCoord2fArray, "faceVarying")
    st.Set(Vt.Vec2fArray.FromNumpy(shapes.flipped(mesh.texture.uv.reshape(-1, 2)).astype("f4")))
    binding, images = UsdShade.MaterialBindingAPI.Apply(prim.GetPrim()), {}
    for index, page in enumerate(mesh.texture.pages):
        kind, data = shapes.encoded(page)
        images[name := f"page{index}.{kind.replace('jpeg', 'jpg')}"] = data
        material, bound = _add_material(stage, f"/Model/Page{index}", name), binding
        if len(mesh.texture.pages) > 1:
            faces = _integers(np.flatnonzero(mesh.texture.face_pages == index))
            subset = binding.CreateMaterialBindSubset(f"Page{index}", faces)
            bound = UsdShade.MaterialBindingAPI.Apply(subset.GetPrim())
        bound.Bind(material)
    return images


def _add_material(stage: Any, path: str, image: str) -> Any:
    def shader(name: str, kind: str, **inputs: tuple[Any, Any]) -> Any:
        made = UsdShade.Shader.Define(stage, f"{path}/{name}")
        made.CreateIdAttr(kind)
        for key, (type_name, value) in inputs.items():
            own = made.CreateInput(key, type_name)
            (own.ConnectToSource if isinstance(value, UsdShade.Output) else own.Set)(value)
        return made

    material = UsdShade.Material.Define(stage, path)
    reader = shader("Coordinates", "UsdPrimvarReader_float2", varname=(_TYPES.String, "st"))
    texture = shader(
        "Image",
        "UsdUVTexture",
        file=(_TYPES.Asset, image),
        st=(_TYPES.Float2, reader.CreateOutput("result", _TYPES.Float2)),
        wrapS=(_TYPES.Token, "repeat"),
        wrapT=(_TYPES.Token, "repeat"),
    )
    surface = shader(
        "Surface",
        "UsdPreviewSurface",
        diffuseColor=(_TYPES.Color3f, texture.CreateOutput("rgb", _TYPES.Float3)),
        roughness=(_TYPES.Float, 1.0),
    )
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", _TYPES.Token))
    return material


def _integers(values: Array) -> Any:
    return Vt.IntArray.FromNumpy(np.ascontiguousarray(values, np.int32))
