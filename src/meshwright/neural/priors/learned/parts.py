"""Generated parts: profiles that are extruded or turned, joined and cut from each other."""

import numpy as np
from scipy.spatial.transform import Rotation

from meshwright.geometry import Array, Mesh
from meshwright.neural.extraction import Field, extract_field
from meshwright.surface import decimate, remove_floaters

_BOX = np.array([(-0.7, -0.7, -0.7), (0.7, 0.7, 0.7)])


def random_part(rng: np.random.Generator) -> Mesh:
    """A closed mesh about one unit across, with flat faces, edges, walls and holes."""
    while True:
        mesh = extract_field(_assembly(rng), _BOX, 96, coarse=24)
        if len(mesh.faces) > 3000:
            return decimate(remove_floaters(mesh, 0.2), error=0.05)


def _assembly(rng: np.random.Generator) -> Field:
    body = 0.5 * rng.permutation([1, rng.uniform(0.2, 1), np.exp(rng.uniform(-3.2, 0))])
    steps = [(_solid(rng, np.zeros(3), body), False)]
    for _ in range(rng.integers(0, 7)):
        cut = rng.random() < 0.55
        half = np.maximum(body * rng.uniform(0.1, 1, 3), 0.025)
        axis = rng.integers(3)
        if rng.random() < 0.6:
            half[axis] = 0.7 if cut else rng.uniform(0.1, 0.5)
        centre = body * rng.choice([-1, 0, 0, 1], 3) * rng.uniform(0.4, 1, 3)
        steps.append((_solid(rng, centre, half), cut))

    def field(points: Array) -> Array:
        values = np.full(len(points), np.inf)
        for solid, cut in steps:
            values = (
                np.maximum(values, -solid(points)) if cut else np.minimum(values, solid(points))
            )
        return values

    return field


def _solid(rng: np.random.Generator, centre: Array, half: Array) -> Field:
    """A prism or a turned solid within about those half sides, and sometimes hollow."""
    axes = np.roll(np.argsort(half), rng.choice([0, 2, 2, 1]))
    turn, (a, b, height) = np.eye(3)[:, axes], half[axes]
    if rng.random() < 0.15:
        turn = turn @ Rotation.from_rotvec(rng.normal(0, 0.4, 3)).as_matrix()
    kind, wall = rng.choice(4, p=(0.4, 0.2, 0.15, 0.25)), rng.uniform(0.015, 0.08)
    hollow, floor = rng.random() < 0.25 and min(a, b) > 1.5 * wall, rng.random() < 0.5
    rounding = min(a, b) * rng.random() * (rng.random() < 0.4)
    sides = rng.integers(3, 9)
    angles = (
        2 * np.pi * (np.arange(sides) + rng.uniform(-0.2, 0.2, sides) * rng.integers(2)) / sides
    )
    facing = np.array([np.cos(angles) / a, np.sin(angles) / b])
    stops, radii = np.sort(rng.uniform(-height, height, 6)), max(a, b) * rng.uniform(0.3, 1, 6)

    def field(points: Array) -> Array:
        x, y, z = turn.T @ (points - centre).T
        if kind == 0:
            u, v = np.abs(x) - a + rounding, np.abs(y) - b + rounding
            corner = np.hypot(np.maximum(u, 0), np.maximum(v, 0))
            side = corner + np.minimum(np.maximum(u, v), 0) - rounding
        elif kind == 1:
            side = np.hypot(x, y) - np.sqrt(a * b)
        elif kind == 2:
            beyond = (facing.T @ np.array([x, y]) - 0.8) / np.hypot(*facing)[:, None]
            side = beyond.max(axis=0)
        else:
            side = np.hypot(x, y) - np.interp(z, stops, radii[[0, 0, 2, 2, 4, 5]])
        values = np.maximum(side, np.abs(z) - height)
        if hollow:
            values = np.maximum(values, np.minimum(-side - wall, z + height - wall if floor else 1))
        return np.asarray(values)

    return field
