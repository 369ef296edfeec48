"""Cameras and sparse points from photos. See docs/cameras.md."""

from meshwright.sfm.corners import detect_fast, detect_harris, detect_harris_laplace, detect_orb
from meshwright.sfm.features import Detector, detect_sift
from meshwright.sfm.given import refine_cameras, triangulate
from meshwright.sfm.graph import Pair, View, ViewGraph
from meshwright.sfm.mappers import Mapper, map_global, map_incremental
from meshwright.sfm.place import Placement, estimate_cameras, place_photos
from meshwright.sfm.silhouettes import find_silhouettes
from meshwright.sfm.surf import detect_surf
from meshwright.sfm.up import estimate_up

__all__ = [
    "Detector",
    "Mapper",
    "Pair",
    "Placement",
    "View",
    "ViewGraph",
    "detect_fast",
    "detect_harris",
    "detect_harris_laplace",
    "detect_orb",
    "detect_sift",
    "detect_surf",
    "estimate_cameras",
    "estimate_up",
    "find_silhouettes",
    "map_global",
    "map_incremental",
    "place_photos",
    "refine_cameras",
    "triangulate",
]
