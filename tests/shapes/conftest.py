from functools import cache

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from meshwright.compute import Workers
from meshwright.neural.data import open_corpus
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.recipe import recipe_named
from meshwright.neural.shapes.training import fit
from meshwright.neural.trainer import Run
from meshwright.scenes.solids import block

SIDES = {
    "flat": (1, 0.2, 1),
    "flat_narrow": (1, 0.25, 0.8),
    "tall": (0.3, 1, 0.3),
    "tall_wide": (0.42, 1, 0.42),
}
STEPS = {
    **dict.fromkeys(("pixel2mesh", "pixel2mesh++"), 25),
    **dict.fromkeys(("pointnet", "pointnet++", "psg", "latent-points"), 55),
    **dict.fromkeys(("occnet", "im-net", "deepsdf", "foldingnet", "tl-embedding"), 80),
    **dict.fromkeys(("pointflow", "point-diffusion", "aml-completion"), 100),
}
SMALL = {"width": 32, "batch": 4, "points": 128, "rate": 5e-3}


@pytest.fixture(scope="package", autouse=True)
def _isolated(own_cache_and_one_thread):
    with own_cache_and_one_thread():
        yield


@pytest.fixture(scope="package")
def boxes(tmp_path_factory):
    """A folder of two flat boxes and two tall ones, which are rows 0, 1 and 2, 3."""
    folder = tmp_path_factory.mktemp("boxes")
    for name, sides in SIDES.items():
        block((0, 0, 0), sides, 9).save(folder / f"{name}.ply")
    return folder


@pytest.fixture(scope="package")
def corpus(boxes):
    return open_corpus(boxes, Workers(1))


@pytest.fixture(scope="package")
def trained(corpus, tmp_path_factory):
    """Gives a small recipe that has learned the boxes for a moment. Its file is its `path`."""

    @cache
    def train(name, steps=None, **changes):
        kind, path = recipe_named(name), tmp_path_factory.mktemp("trained") / "model.safetensors"
        steps = steps or (40 if changes else STEPS.get(name, 40))
        run = Run(steps=steps, device="cpu", checkpoint=path, workers=Workers(1))
        recipe = fit(kind, kind.choose({**SMALL, **changes}), corpus, run)[0]
        recipe.path = path
        return recipe

    return train


@pytest.fixture(scope="package")
def batch_for(corpus):
    """Gives a batch of all the boxes."""

    def batch(options, **more):
        rows = np.arange(len(corpus))
        rng = np.random.default_rng(0)
        return Batch(corpus, rows, rows, options, rng, torch.device("cpu"), **more)

    return batch
