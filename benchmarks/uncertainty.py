"""How well a mesh's `uncertainty` tells where it is wrong.

python benchmarks/uncertainty.py out/mesh.ply TRUTH

TRUTH is a mesh in the same frame, or a bench with one in truth/. Points are spread evenly over the
mesh's area, inside the bench's box if it has one.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from meshwright.formats.files import load
from meshwright.geometry import Box, Mesh
from meshwright.metrics import distances_to


def score(mesh: Mesh, truth: Mesh, box: Box | None = None, count: int = 200_000) -> dict:
    """`ratio` is the mean error of the least certain tenth over that of the rest."""
    if box:
        mesh = mesh.select(box.contains(mesh.frame.to_world(mesh.vertices))[mesh.faces].all(axis=1))
    random, areas = np.random.default_rng(0), mesh.face_areas().astype(float)
    corners = mesh.faces[random.choice(len(areas), count, p=areas / areas.sum())]
    weights = random.dirichlet(np.ones(3), count)
    points = mesh.frame.to_world(np.einsum("nk,nkc->nc", weights, mesh.vertices[corners]))
    stated = np.einsum("nk,nk->n", weights, mesh.attributes["uncertainty"][corners])
    errors = distances_to(points, truth)
    rest, tenth = np.split(errors[np.argsort(stated)], [count * 9 // 10])
    return {
        "ratio": tenth.mean() / rest.mean(),
        "ratio_of_medians": np.median(tenth) / np.median(rest),
        "rank_correlation": spearmanr(stated, errors).statistic,
        "median_error": np.median(errors),
        "median_uncertainty": np.median(stated),
        "within_uncertainty": np.mean(errors <= stated),
        "within_twice": np.mean(errors <= 2 * stated),
    }


def open_truth(path: Path) -> tuple[Mesh, Box | None]:
    if path.is_file():
        return load(path), None
    box = json.loads((path / "truth" / "truth.json").read_text()).get("box")
    return load(next((path / "truth").glob("*.ply"))), box and Box(*box)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesh", type=Path)
    parser.add_argument("truth", type=Path)
    arguments = parser.parse_args()
    scores = score(load(arguments.mesh), *open_truth(arguments.truth))
    print(json.dumps({name: float(f"{value:.3g}") for name, value in scores.items()}))
