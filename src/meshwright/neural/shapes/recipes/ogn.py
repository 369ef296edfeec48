"""OGN (Tatarchenko et al. 2017): cells are called empty, full or mixed; only mixed ones divide."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from meshwright.errors import InputError
from meshwright.geometry import Mesh
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.encoders import encoder_for
from meshwright.neural.shapes.meshing import mesh_of_logits
from meshwright.neural.shapes.octrees import FULL, MIXED, as_grid, depth_of, true_states
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.recipe import Recipe
from meshwright.neural.shapes.voxels import Seed

DOUBT = 0.05
"""In use, a cell is divided if it is mixed with more than this probability."""


@dataclass(frozen=True)
class OctreeOptions(Options):
    resolution: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resolution.bit_count() != 1:
            raise InputError(f"resolution must be a power of two, not {self.resolution}")


class OctreeGenerator(Recipe):
    name, defaults = "ogn", OctreeOptions("single-view", batch=12)

    def __init__(self, options: OctreeOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        levels, top = depth_of(options.resolution), options.width // 2
        self.widths = [top, top, *[top // 2] * (levels - 2)]
        self.encoder = encoder_for(options)
        self.dense = nn.Sequential(
            Seed(options.code, top), nn.LeakyReLU(0.1), nn.ConvTranspose3d(top, top, 4, 2, 1)
        )
        self.children_of = nn.ModuleList(nn.Linear(a, 8 * b) for a, b in pairwise(self.widths))
        self.states_of = nn.ModuleList(nn.Linear(width, 3) for width in self.widths)

    def states(self, level: int, hidden: Tensor) -> Tensor:
        """(3, N) logits of (N, C) cells."""
        return self.states_of[level](hidden).T.float().contiguous()

    def top(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers and features of all cells of the dense level."""
        hidden = self.dense(codes).movedim(1, -1).flatten(0, 3)
        return torch.arange(len(hidden), device=codes.device), functional.leaky_relu(hidden, 0.1)

    def divided(
        self, level: int, cells: Tensor, hidden: Tensor, chosen: Tensor
    ) -> tuple[Tensor, Tensor]:
        rows = chosen.nonzero()[:, 0]
        hidden = self.children_of[level](hidden.index_select(0, rows))
        children = 8 * cells[rows, None] + torch.arange(8, device=cells.device)
        return children.ravel(), functional.leaky_relu(hidden, 0.1).view(-1, self.widths[level + 1])

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        cells, hidden = self.top(self.encode(batch.given))
        entropies = []
        for level, states in enumerate(true_states(batch.voxels(self.options.resolution))):
            logits, own = self.states(level, hidden), states[cells].long()
            entropy = functional.cross_entropy(logits[None], own[None], reduction="sum")
            entropies.append(entropy / max(len(own), 1))
            if level < len(self.children_of):
                cells, hidden = self.divided(level, cells, hidden, own == MIXED)
        return {"states": torch.stack(entropies).mean()}

    def mesh(self, code: Tensor) -> Mesh:
        """A place is full if a cell about it is, and all the larger ones were mixed."""
        cells, hidden = self.top(code[None])
        belief, reached = code.new_zeros(len(cells)), code.new_ones(len(cells))
        for level in range(len(self.states_of)):
            chances = reached * self.states(level, hidden).softmax(0)
            belief[cells] += chances[FULL]
            if level < len(self.children_of):
                mixed = chances[MIXED] > DOUBT
                cells, hidden = self.divided(level, cells, hidden, mixed)
                belief = belief.repeat_interleave(8)
                reached = chances[MIXED, mixed].repeat_interleave(8)
        return mesh_of_logits(as_grid(belief, self.options.resolution).logit(1e-4))
