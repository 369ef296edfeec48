"""The cheapest surface through a volume: a minimum cut, solved as a continuous maximum flow.

Occupancy u, from 0 to 1, minimises the sum of `toll` |grad u| + `empty` u. The problem is convex,
and every level set of its solution is a best cut. The solver is Chambolle and Pock's.
"""

import math
from functools import partial

import numpy as np

from meshwright.compute import Workers
from meshwright.compute.kernels import F, kernel
from meshwright.geometry import Array
from meshwright.stereo.voxels.lattice import slabs

FLOW_STEP, OCCUPANCY_STEP = F(1 / 2), F(1 / 6)


def minimum_cut(toll: Array, empty: Array, occupancy: Array, rounds: int, workers: Workers) -> None:
    """Improve `occupancy` in place. All are float32 arrays of one shape."""
    ahead, flow = occupancy.copy(), np.zeros((3, *occupancy.shape), np.float32)
    bounds = slabs(occupancy)
    for _ in range(rounds):
        workers.run("", partial(_push_flow, toll, ahead, flow), *bounds)
        workers.run("", partial(_move_occupancy, empty, flow, occupancy, ahead), *bounds)


@kernel
def _push_flow(toll: Array, u: Array, flow: Array, first: int, last: int) -> None:
    """Up the gradient, to at most the toll. None passes the box's far faces."""
    for i in range(first, last):
        for j in range(u.shape[1]):
            here, limit = u[i, j], toll[i, j]
            next_i, next_j = u[min(i + 1, u.shape[0] - 1), j], u[i, min(j + 1, u.shape[1] - 1)]
            along_i, along_j, along_k = flow[0, i, j], flow[1, i, j], flow[2, i, j]
            for k in range(len(here) - 1):
                along_k[k] += FLOW_STEP * (here[k + 1] - here[k])
            for k in range(len(here)):
                a = along_i[k] + FLOW_STEP * (next_i[k] - here[k])
                b, c = along_j[k] + FLOW_STEP * (next_j[k] - here[k]), along_k[k]
                scale = limit[k] / max(math.sqrt(a * a + b * b + c * c), limit[k])
                along_i[k], along_j[k], along_k[k] = a * scale, b * scale, c * scale


@kernel
def _move_occupancy(
    empty: Array, flow: Array, u: Array, ahead: Array, first: int, last: int
) -> None:
    """Index -1 wraps round to a far face, where the flow is 0 as it is before the first."""
    for i in range(first, last):
        for j in range(u.shape[1]):
            here, beyond, air = u[i, j], ahead[i, j], empty[i, j]
            out_i, out_j, out_k = flow[0, i, j], flow[1, i, j], flow[2, i, j]
            in_i, in_j = flow[0, i - 1, j], flow[1, i, j - 1]
            for k in range(len(here)):
                beyond[k] = out_i[k] - in_i[k] + out_j[k] - in_j[k] + out_k[k] - air[k]
            for k in range(len(here) - 1):
                beyond[k + 1] -= out_k[k]
            for k in range(len(here)):
                new = min(max(here[k] + OCCUPANCY_STEP * beyond[k], F(0)), F(1))
                beyond[k], here[k] = new + new - here[k], new
