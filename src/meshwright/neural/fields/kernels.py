"""Kernels that work along rays. `plain` says what each computes, in a few lines."""

import numpy as np

from meshwright.compute.kernels import I32, F, kernel
from meshwright.geometry import Array
from meshwright.neural.fields.lattice import locate


@kernel
def march(
    origins: Array,
    directions: Array,
    near: Array,
    far: Array,
    step: float,
    clearance: Array,
    steps: Array,
) -> None:
    """Fill each row of `steps` with the first whole steps from `near` that land in open cells.

    `clearance` counts the cells from each cell to the nearest open one, so rays leap over the rest.
    """
    side = len(clearance)
    leap = F(2) / F(side) / step
    for ray in range(len(origins)):
        index, found = I32(0), 0
        while found < steps.shape[1]:
            distance = near[ray] + F(index) * step
            if distance >= far[ray]:
                break
            x, _ = locate(origins[ray, 0] + distance * directions[ray, 0], side)
            y, _ = locate(origins[ray, 1] + distance * directions[ray, 1], side)
            z, _ = locate(origins[ray, 2] + distance * directions[ray, 2], side)
            clear = clearance[x, y, z]
            if clear == 0:
                steps[ray, found] = index
                found += 1
            index += max(I32(F(I32(clear) - 1) * leap), I32(1))


@kernel
def transmit(rays: Array, alphas: Array, light: Array) -> None:
    """The share of light that reaches each sample."""
    for n in range(len(rays)):
        follows = n > 0 and rays[n - 1] == rays[n]
        light[n] = light[n - 1] * (F(1) - alphas[n - 1]) if follows else F(1)


@kernel
def transmit_gradient(rays: Array, alphas: Array, light: Array, pulls: Array, out: Array) -> None:
    behind = F(0)
    for n in range(len(rays) - 1, -1, -1):
        if n == len(rays) - 1 or rays[n + 1] != rays[n]:
            behind = F(0)
        out[n] = -light[n] * behind
        behind = pulls[n] + (F(1) - alphas[n]) * behind


@kernel
def invert(
    rays: Array, masses: Array, wanted: Array, shares: Array, rows: Array, parts: Array
) -> None:
    """For each wanted ray and ascending share of its mass: the sample, and how far through it."""
    first = 0
    for i in range(len(wanted)):
        while rays[first] != wanted[i]:
            first += 1
        last, total = first, np.float64(0)
        for n in range(first, len(rays)):
            if rays[n] != wanted[i]:
                break
            total += masses[n]
            last = n if masses[n] > 0 else last
        n, before = first, np.float64(0)
        for k in range(shares.shape[1]):
            while n < last and before + masses[n] <= shares[i, k] * total:
                before += masses[n]
                n += 1
            rows[i, k], parts[i, k] = n, min((shares[i, k] * total - before) / masses[n], 1)
