"""What the network is told at each node: the points about it, and planes through them.

Sums of moments are blurred over the lattice, so the cost does not grow with the blur. Given the
classical estimates, the network has only their faults to learn.
"""

import math

import numpy as np

from meshwright.compute.kernels import inline, kernel
from meshwright.geometry import Array
from meshwright.geometry.triples import Triple, cross, dot, minus, scaled
from meshwright.neural.priors.learned.lattice import Lattice

_BLURS = (0, 1, 2)
"""Before each scale, this many more blurs by [1, 2, 1] / 4 along each axis."""
_EACH = 16
FEATURES = _EACH * len(_BLURS)


def features(lattice: Lattice, points: Array, normals: Array) -> Array:
    """(N, FEATURES) from the (M, 3) points that the lattice was made for, and rough normals."""
    level, places = lattice.levels[0], lattice.places()
    sums, spare = np.zeros((2, len(level.ahead), _EACH))
    _, nodes, weights = lattice.corners(points)
    _splat(np.array(points, float, order="C"), np.array(normals, float), nodes, weights, sums)
    found = np.zeros((len(sums), len(_BLURS), _EACH), np.float32)
    for scale, blurs in enumerate(_BLURS):
        for _ in range(blurs):
            _average(sums, level.ahead, spare)
            _average(spare, level.behind, sums)
        _describe(sums, places, scale, found)
    return found.reshape(len(sums), -1)


@kernel
def _splat(points: Array, normals: Array, nodes: Array, weights: Array, sums: Array) -> None:
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        a, b, c = normals[i, 0], normals[i, 1], normals[i, 2]
        height = a * x + b * y + c * z
        moments = 1.0, x, y, z, x * x, y * y, z * z, x * y, y * z, z * x, a, b, c, height
        for corner in range(8):
            node, weight = nodes[i, corner], weights[i, corner]
            for k in range(14):
                sums[node, k] += weight * moments[k]


@kernel
def _average(sums: Array, table: Array, means: Array) -> None:
    for i in range(len(table)):
        a, b, c, d = sums[table[i, 0]], sums[table[i, 1]], sums[table[i, 2]], sums[table[i, 3]]
        e, f, g, h = sums[table[i, 4]], sums[table[i, 5]], sums[table[i, 6]], sums[table[i, 7]]
        mean = means[i]
        for k in range(len(mean)):
            mean[k] = 0.125 * (a[k] + b[k] + c[k] + d[k] + e[k] + f[k] + g[k] + h[k])


@inline
def _times(u: Triple, v: Triple, w: Triple, vector: Triple) -> Triple:
    return dot(u, vector), dot(v, vector), dot(w, vector)


@kernel
def _describe(sums: Array, places: Array, scale: int, found: Array) -> None:
    for i in range(len(places)):
        own, out = sums[i], found[i, scale]
        out[0] = 0.5 * math.log(own[0] + 0.05) + 0.5
        if own[0] < 1e-6:
            continue
        place, share = (places[i, 0], places[i, 1], places[i, 2]), 1 / own[0]
        x, y, z = own[1] * share, own[2] * share, own[3] * share
        rough, offset = scaled((own[10], own[11], own[12]), share), minus(place, (x, y, z))
        xy, yz, zx = own[7] * share - x * y, own[8] * share - y * z, own[9] * share - z * x
        u = own[4] * share - x * x + 0.02, xy, zx
        v = xy, own[5] * share - y * y + 0.02, yz
        w = zx, yz, own[6] * share - z * z + 0.02
        normal = rough
        for _ in range(3):  # The covariance's adjugate turns it towards the thinnest direction.
            normal = _times(cross(v, w), cross(w, u), cross(u, v), normal)
        normal = scaled(normal, 1 / math.sqrt(dot(normal, normal) + 1e-100))
        thickness = math.sqrt(max(dot(normal, _times(u, v, w, normal)), 0.0))
        height, sure = dot(normal, offset), dot(normal, rough)
        for k in range(3):
            out[1 + k], out[4 + k], out[7 + k] = offset[k], rough[k], normal[k]
        out[10], out[11], out[12] = dot(rough, place) - own[13] * share, height * sure, abs(height)
        out[13], out[14], out[15] = 3 * thickness - 1, math.sqrt(u[0] + v[1] + w[2]) - 1, sure - 0.5
        for k in range(1, _EACH):
            out[k] *= own[0] / (own[0] + 0.002 + 0.05 * (scale == 0))
