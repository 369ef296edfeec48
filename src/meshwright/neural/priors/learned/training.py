"""Training the prior."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from meshwright.neural.checkpoint import Card, History
from meshwright.neural.devices import half_precision, torch_device
from meshwright.neural.priors.learned.lessons import Lesson
from meshwright.neural.priors.learned.network import Network
from meshwright.neural.trainer import Run, Step, seeded, train

LAYOUT = {"widths": [32, 64, 96, 128], "down": [2, 2, 2, 1], "up": [2, 2, 1, 0]}
_CUBES = 1200
"""Lessons join a batch until their points occupy this many voxels."""
_QUERIES = 8192
"""Always as many, as each new shape of matrix costs the library more than the product."""
_CLIP = 1.0
"""In voxels: farther from the surface, only the side matters."""


def train_network(lessons: Sequence[Lesson], data: str, run: Run) -> tuple[Network, History]:
    """`data` is a fingerprint of the lessons."""
    with seeded(run.seed):
        network = Network(**LAYOUT).to(torch_device(run.device))
    ends = [*network.stem.parameters(), *network.decoder.parameters()]
    inner = [each for each in network.parameters() if all(each is not end for end in ends)]
    optimisers = [
        torch.optim.Muon(inner, 1e-3, 0.1, momentum=0.85, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(ends, 1.5e-3, betas=(0.9, 0.99)),
    ]
    sizes = [len(np.unique(np.floor(lesson.points) @ (1, 1e3, 1e6))) for lesson in lessons]

    def losses(step: Step) -> dict[str, Tensor]:
        batch: list[Lesson] = []
        cubes = 0
        while cubes < _CUBES:
            index = int(step.rng.integers(len(lessons)))
            batch.append(lessons[index].varied(step.rng, len(batch)))
            cubes += sizes[index]
        return errors(network, Lesson(*map(np.concatenate, zip(*batch, strict=True))))

    def schedule(progress: float, steps: int) -> float:
        return min((steps + 1) / 30, 1.005 - progress)

    card = Card("learned", "surface", LAYOUT, data)
    history = train(network, losses, card, run, optimisers=optimisers, schedule=schedule, clip=1.0)
    return network, history


def errors(network: Network, lesson: Lesson) -> dict[str, Tensor]:
    """The error of the clipped distance, and of the side, which keeps thin walls from vanishing."""
    lattice, features = network(lesson.points, lesson.normals)
    within, nodes, weights = lattice.corners(lesson.queries)
    rows = np.arange(_QUERIES) * len(nodes) // _QUERIES
    with half_precision(features.device):
        found = network.distances(features, nodes[rows], weights[rows]).float()
    true = torch.from_numpy(lesson.distances[within][rows]).to(found)
    error = found - true.clamp(-_CLIP, _CLIP)
    error = torch.where((true.abs() > _CLIP) & (error * true > 0), 0.1 * error, error)
    sides = torch.nn.functional.binary_cross_entropy_with_logits(8 * found, (true > 0).to(found))
    return {"distance": error.abs().mean(), "side": 0.1 * sides}
