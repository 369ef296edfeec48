"""Which photos to match: all of a few, and of many those that follow each other or look alike."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from meshwright.compute import Workers, select
from meshwright.geometry import Array
from meshwright.geometry.arrays import normalised
from meshwright.sfm.features import Features, unit
from meshwright.sfm.words import learn_words, nearest_words, sum_by_word

EXHAUSTIVE_UP_TO = 30

_LOOKALIKES = 12
_NEIGHBOURS_IN_ORDER = 3
_LOOPS = 2
_WORDS = 64
_SAMPLED_PHOTOS = 100
_SAMPLED_DESCRIPTORS = 300


def choose_pairs(features: Sequence[Features], workers: Workers) -> Array:
    """An (N, N) bool matrix, true above the diagonal for each pair that is worth matching."""
    count = len(features)
    if count <= EXHAUSTIVE_UP_TO:
        return np.triu(np.ones((count, count), bool), 1)
    distance = 2 - find_likeness(features, workers)
    np.fill_diagonal(distance, 4)
    # The tree joins groups of photos whose lookalikes all lie within the group.
    chosen = minimum_spanning_tree(distance).toarray() > 0
    np.put_along_axis(chosen, np.argsort(distance, kind="stable")[:, :_LOOKALIKES], True, axis=1)
    for step in range(1, _NEIGHBOURS_IN_ORDER + 1):
        chosen |= np.eye(count, k=step, dtype=bool)
    # Lookalikes crowd next to a photo. Beyond its partners' partners lie those that close a loop.
    links = csr_array(chosen | chosen.T | np.eye(count, dtype=bool))
    distance[(links @ links).toarray()] = 4
    loops = np.zeros_like(chosen)
    np.put_along_axis(loops, np.argsort(distance, kind="stable")[:, :_LOOPS], True, axis=1)
    chosen |= loops & (distance < 4)
    return np.triu(chosen | chosen.T, 1)


def find_likeness(features: Sequence[Features], workers: Workers) -> Array:
    """(N, N): how alike the photos look, from -1 to 1."""
    signatures = workers.keep("Choosing pairs", _signatures, [features])[0]
    return signatures @ signatures.T


def _signatures(features: Sequence[Features]) -> Array:
    """A unit VLAD vector per photo (Jégou et al. 2010), less what all the photos share."""
    sampled = select(features, range(0, len(features), -(-len(features) // _SAMPLED_PHOTOS)))
    sample = np.concatenate([d[:: len(d) // _SAMPLED_DESCRIPTORS + 1] for _, d, *_ in sampled])
    if not len(sample):
        return np.zeros((len(features), 1), np.float32)
    signatures = np.stack(list(map(partial(_vlad, learn_words(unit(sample), _WORDS, 8)), features)))
    return normalised(signatures - signatures.mean(axis=0))


def _vlad(words: Array, features: Features) -> Array:
    vectors = unit(features[1])
    labels = nearest_words(vectors, words)
    return normalised(normalised(sum_by_word(vectors - words[labels], labels, len(words))).ravel())
