"""Training, validation and test shapes, with near-duplicates always on one side."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from meshwright.compute import fingerprint, spans
from meshwright.geometry import Array
from meshwright.metrics import distances_to
from meshwright.neural.data.corpus import Corpus, Shape
from meshwright.neural.data.placement import cell_centres
from meshwright.neural.data.turns import TURNS

ALIKE = 0.02
"""Shapes are near-duplicates if their signatures, under some turn, differ by less in the RMS."""
VALIDATION = 0.08
_PROBES = 8


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of a corpus."""

    train: Array
    validation: Array
    test: Array


def signature(shape: Shape) -> dict[str, Array]:
    """The distances to the surface from a coarse lattice, which remeshing leaves as they are."""
    probes = cell_centres(np.argwhere(np.ones((_PROBES,) * 3)), _PROBES)
    return {"grid": distances_to(probes, shape.mesh).reshape((_PROBES,) * 3).astype(np.float32)}


def unlikeness(a: Array, b: Array) -> Array:
    """(turns, A, B) the RMS differences between signatures `a` and turned signatures `b`."""
    a, turned = a.reshape(len(a), -1), np.stack([turn.grids(b) for turn in TURNS])
    turned = turned.reshape(len(TURNS), len(b), -1)
    squares = (a**2).sum(axis=1)[:, None] + (turned**2).sum(axis=2)[:, None] - 2 * a @ turned.mT
    return np.sqrt(squares.clip(0) / a.shape[1])


def families(corpus: Corpus) -> Array:
    """(N,) a number that is shared by all shapes that a chain of near-duplicates joins."""
    grids = corpus.arrays(signature)["grid"]
    means = grids.mean(axis=(1, 2, 3))
    order, pairs = np.argsort(means), []
    for span in spans(len(order), 512):
        # Signatures are at least as far apart as their means, so only those next in order count.
        end = np.searchsorted(means[order], means[order[span.stop - 1]] + ALIKE, "right")
        ours, others = order[span], order[span.start : end]
        i, j = np.nonzero(unlikeness(grids[others], grids[ours]).min(axis=0) < ALIKE)
        pairs.append([others[i], ours[j]])
    first, second = np.hstack(pairs)
    graph = coo_array((np.ones(len(first), bool), (first, second)), (len(order),) * 2)
    return connected_components(graph, directed=False)[1]


def split(corpus: Corpus, holdout: float = 0.0) -> Split:
    """Hold out that share for testing, or else the set's own test shapes. No seed changes it."""
    family = families(corpus)
    sizes = np.bincount(family)
    firsts = np.unique(family, return_index=True)[1]
    order = np.argsort([fingerprint(corpus.records[row]["content"]) for row in firsts])

    def fill(candidates: Array, share: float) -> Array:
        room, chosen = int(share * len(corpus)), []
        for number in candidates:
            if sizes[number] <= room:
                room -= sizes[number]
                chosen.append(number)
        return np.array(chosen, int)

    test = np.unique(family[[record["test"] for record in corpus.records]])
    if len(test) in (0, len(sizes)):
        test = fill(order, holdout)
    rest = order[~np.isin(order, test)]
    validation = fill(rest[:0:-1], VALIDATION)
    sides = np.setdiff1d(rest, validation), validation, test
    return Split(*(np.flatnonzero(np.isin(family, side)) for side in sides))
