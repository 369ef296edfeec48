"""Two ways in which a model fits its points and is still wrong."""

import numpy as np
from scipy.sparse import csr_array

from meshwright.geometry import Array, SparseModel
from meshwright.geometry.arrays import normalised
from meshwright.sfm.graph import Pair, ViewGraph
from meshwright.sfm.structure import points_of

_DRIFT = 0.1
"""The share of a photo's side by which a loop may fail to close."""
_MAX_DEGREES = 50
_MIN_POINTS = 6


def contradicted(graph: ViewGraph, model: SparseModel) -> list[Pair]:
    """The pairs whose matches the model puts in different places, or sees from different sides."""
    points, cameras = points_of(graph, model), {camera.name: camera for camera in model.cameras}

    def agreeing(here: int, there: int, rows: Array) -> Array:
        mine, theirs = (cameras[graph.views[number].name] for number in (here, there))
        rows = rows[~np.isnan(points[here][rows[:, 0], 0])]
        seen, side = (
            points[here][rows[:, 0]],
            max(theirs.intrinsics.width, theirs.intrinsics.height),
        )
        misses = np.linalg.norm(
            theirs.project(seen)[0] - graph.views[there].keypoints[rows[:, 1]], axis=1
        )
        cosines = np.sum(normalised(seen - mine.centre) * normalised(seen - theirs.centre), axis=1)
        return (misses < _DRIFT * side) & (cosines > np.cos(np.radians(_MAX_DEGREES)))

    def fails(pair: Pair) -> bool:
        there = agreeing(pair.first, pair.second, pair.matches)
        back = agreeing(pair.second, pair.first, pair.matches[:, ::-1])
        return bool(there.sum() + back.sum() < (len(there) + len(back)) / 2)

    return [p for p in graph.pairs if p.first in points and p.second in points and fails(p)]


def count_tears(graph: ViewGraph, model: SparseModel) -> int:
    """How often the model parts two photos that follow each other and match well.

    That is the mark of a subject which looks the same from two sides, and was folded onto itself.
    """
    steps = graph.in_sequence(1)
    usual = np.median([len(pair.matches) for pair in steps.pairs] or [0])
    return sum(len(pair.matches) > usual / 4 for pair in contradicted(steps, model))


def rigid_part(model: SparseModel) -> list[int]:
    """The most cameras that have one scale: each sees points that two others of them fix.

    A group that hangs on by pairs alone could be of any size.
    """
    shape = len(model.cameras), len(model.points)
    sees = csr_array(
        (np.ones(len(model.track_points)), (model.track_cameras, model.track_points)), shape
    )
    shared, best = (sees @ sees.T).toarray(), np.zeros(shape[0], bool)
    np.fill_diagonal(shared, 0)
    while shared.any():
        inside = np.isin(np.arange(shape[0]), np.unravel_index(shared.argmax(), shared.shape))
        while (more := (sees @ (inside @ sees >= 2).astype(float) >= _MIN_POINTS) & ~inside).any():
            inside |= more
        best = max(best, inside, key=np.count_nonzero)
        shared[inside], shared[:, inside] = 0, 0
    return np.flatnonzero(best).tolist()
