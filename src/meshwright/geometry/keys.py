"""Sets of integer keys."""

import numpy as np

from meshwright.geometry.arrays import Array


def distinct(keys: Array) -> Array:
    """Of keys from 0 up, in order. Sorting is much faster than `np.unique`'s hashing."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]
