"""A quick verdict on one mesh against another, for scoring many."""

from typing import NamedTuple

from meshwright.geometry import Mesh
from meshwright.geometry.sampling import world_points
from meshwright.metrics.distances import distances_to, f_score, share_within


class SurfaceScores(NamedTuple):
    chamfer: float
    """The average of the two mean distances, in the meshes' units."""
    f_score: float


def surface_scores(
    mesh: Mesh, truth: Mesh, threshold: float = 0.02, count: int = 2000
) -> SurfaceScores:
    """From `count` points of each to the other's triangles."""
    wrong = distances_to(world_points(mesh, count), truth)
    missing = distances_to(world_points(truth, count), mesh)
    shares = share_within(wrong, threshold), share_within(missing, threshold)
    return SurfaceScores(float(wrong.mean() + missing.mean()) / 2, f_score(*shares))
