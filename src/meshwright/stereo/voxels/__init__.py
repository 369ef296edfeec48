"""Volumetric stereo: one surface for all views, cut through a grid of voxels."""

from meshwright.stereo.voxels.carve import carve_voxels

__all__ = ["carve_voxels"]
