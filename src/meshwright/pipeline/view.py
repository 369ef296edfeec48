"""Opens a run's folder, a file or a shape in the viewer."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.glb import placement_of
from meshwright.geometry import Mesh, Photo, PointCloud
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.tree import Tree
from meshwright.pipeline.project import Project, Up, asked_up, open_model, usual_up
from meshwright.report.stance import stance_of
from meshwright.report.viewer import Viewer


def view(
    model: Mesh | PointCloud | str | PathLike[str],
    *,
    port: int = 8080,
    up: Up | None = None,
    photos: str | PathLike[str] | None = None,
) -> Viewer:
    """Serve a model to a browser on this machine. It returns at once; see the result's `url`.

    Args:
        model: a run's folder, a mesh or a cloud, or its file.
        port: if it is busy, a free one is taken.
        up: the axis that points up, if the model does not say or is wrong.
        photos: where the run's input is now, if it has been moved.
    """
    if isinstance(model, Mesh | PointCloud):
        return Viewer(model, stance_of(model, up=asked_up(up)), Path("model.ply"), port=port)
    path = Path(model)
    shape, project = open_model(path)
    if path.is_dir():
        path /= "mesh.glb" if isinstance(shape, Mesh) else "cloud.ply"
    cameras = project.model.cameras if project else ()
    if project and isinstance(shape, Mesh) and not shape.attributes:
        shape = _with_attributes(shape, project)
    return Viewer(
        shape,
        stance_of(shape, cameras, asked_up(up), usual_up(path)),
        path,
        cameras=cameras,
        photos=_photos(project, photos) if project and cameras else (),
        glb_from_world=placement_of(path) if path.is_file() else None,
        port=port,
    )


def _with_attributes(mesh: Mesh, project: Project) -> Mesh:
    """mesh.glb has the texture and mesh.ply the uncertainty, with vertices in other orders."""
    other = project.shape("mesh.ply")
    if not isinstance(other, Mesh) or not other.attributes:
        return mesh
    ours, theirs = (each.frame.to_world(each.vertices) for each in (mesh, other))
    same = nearest(ours, Tree.of(theirs))[1]
    return replace(mesh, attributes={name: rows[same] for name, rows in other.attributes.items()})


def _photos(project: Project, moved: str | PathLike[str] | None) -> list[Photo]:
    try:
        return project.photos(None if moved is None else Path(moved))
    except InputError as error:
        if moved is not None:
            raise
        warnings.warn(f"The cameras are shown without photos. {error}", stacklevel=3)
        return []
