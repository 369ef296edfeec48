"""Meshes, clouds and results in a notebook."""

from meshwright.geometry import Mesh, PointCloud


def shape_as_html(shape: Mesh | PointCloud) -> str:
    raise NotImplementedError
