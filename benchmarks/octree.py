"""The peak memory of a training step: `ogn` against a dense decoder with the same layers.

python benchmarks/octree.py MESHES [--resolution N] [--batch N]
"""

import argparse
import os
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn

from meshwright.neural.data import open_corpus
from meshwright.neural.devices import half_precision
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.recipes.ogn import OctreeGenerator

CPU = torch.device("cpu")


class Dense(OctreeGenerator):
    """Every cell is divided, by convolutions, which need no lists of cells."""

    def __init__(self, options, shapes):
        super().__init__(options, shapes)
        layers = [nn.LeakyReLU(0.1, inplace=True)]
        for before, after in pairwise(self.widths):
            layers += [nn.ConvTranspose3d(before, after, 2, 2), nn.LeakyReLU(0.1, inplace=True)]
        self.rest = nn.Sequential(*layers, nn.Conv3d(self.widths[-1], 1, 1))

    def losses(self, batch):
        logits = self.rest(self.dense(self.encode(batch.given)))[:, 0]
        truth = batch.voxels(self.options.resolution).float()
        return {"occupancy": nn.functional.binary_cross_entropy_with_logits(logits, truth)}


def peak_megabytes(kind, corpus, options):
    """The most that tensors held at once, by the profiler's record of each allocation."""
    recipe, rows = kind(options, len(corpus)), np.arange(len(corpus))
    batch = Batch(corpus, rows, rows, options, np.random.default_rng(0), CPU)
    with torch.profiler.profile(profile_memory=True) as profile:
        with half_precision(CPU):
            loss = sum(recipe.losses(batch).values())
        loss.backward()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    return np.cumsum([e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())]).max() / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    parser.add_argument("--resolution", type=int, default=128)
    parser.add_argument("--batch", type=int, default=8)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    options = OctreeGenerator.choose({"resolution": arguments.resolution})
    whole = open_corpus(arguments.meshes)
    with tempfile.TemporaryDirectory() as folder:
        for row in np.random.default_rng(0).choice(len(whole), arguments.batch, replace=False):
            whole.mesh(row).save(Path(folder, "meshes", f"{row}.ply"))
        os.environ["MESHWRIGHT_CACHE"] = str(Path(folder, "cache"))
        corpus = open_corpus(Path(folder, "meshes"))
        octree, dense = (peak_megabytes(kind, corpus, options) for kind in (OctreeGenerator, Dense))
    print(f"ogn {octree:.0f} MB, dense {dense:.0f} MB: {octree / dense:.1%}")


if __name__ == "__main__":
    main()
