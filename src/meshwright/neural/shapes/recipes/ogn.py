"""OGN (Tatarchenko et al. 2017): cells are called empty, full or mixed; only mixed ones divide.

Cells are numbered so that the children of cell i are 8 i to 8 i + 7, through the whole batch.
"""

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
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.recipe import Recipe
from meshwright.neural.shapes.voxels import Seed

EMPTY, MIXED, FULL = range(3)
TOP = 8
"""The side of the last level that is dense."""
DOUBT = 0.05
"""In use, a cell is divided if it is mixed with more than this probability."""


@dataclass(frozen=True)
class OctreeOptions(Options):
    resolution: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resolution.bit_count() != 1:
            raise InputError(f"resolution must be a power of two, not {self.resolution}")


def tree_axes(levels: int) -> list[int]:
    """The permutation of (B, x and its bits, y and its bits, z and its bits) into tree order."""
    return [0, *(1 + level + axis * levels for level in range(levels) for axis in range(3))]


class OctreeGenerator(Recipe):
    name, defaults = "ogn", OctreeOptions("single-view", batch=12)

    def __init__(self, options: OctreeOptions, shapes: int) -> None:
        super().__init__(options, shapes)
        levels, top = (options.resolution // TOP).bit_length(), options.width // 2
        self.bits = [TOP, *[2] * (levels - 1)]
        self.widths = [top, top, *[top // 2] * (levels - 2)]
        self.encoder = encoder_for(options)
        self.dense = nn.Sequential(
            *(Seed(options.code, top), nn.LeakyReLU(0.1), nn.ConvTranspose3d(top, top, 4, 2, 1)),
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
        hidden = self.children_of[level](hidden.index_select(0, rows)).view(
            -1, self.widths[level + 1]
        )
        children = 8 * cells[rows, None] + torch.arange(8, device=cells.device)
        return children.ravel(), functional.leaky_relu(hidden, 0.1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        full = batch.voxels(self.options.resolution).view(-1, *self.bits * 3)
        truth = [FULL * full.permute(tree_axes(len(self.bits))).ravel().to(torch.uint8)]
        for _ in self.children_of:  # Eight states are read as one number.
            eights = truth[0].view(torch.int64)
            truth.insert(0, (eights != 0).to(torch.uint8) + (eights == 0x0202020202020202))

        (cells, hidden), loss = (
            self.top(self.encode(batch.given)),
            torch.zeros((), device=self.device),
        )
        for level, states in enumerate(truth):
            own = states[cells].long()
            entropy = functional.cross_entropy(
                self.states(level, hidden)[None], own[None], reduction="sum"
            )
            loss = loss + entropy / max(len(own), 1) / len(truth)
            if level < len(self.children_of):
                cells, hidden = self.divided(level, cells, hidden, own == MIXED)
        return {"states": loss}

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
                belief, reached = (
                    belief.repeat_interleave(8),
                    chances[MIXED, mixed].repeat_interleave(8),
                )
        nested = belief.view(1, *(side for side in self.bits for _ in range(3)))
        back = torch.tensor(tree_axes(len(self.bits))).argsort().tolist()
        return mesh_of_logits(
            nested.permute(back).reshape([self.options.resolution] * 3).logit(1e-4)
        )
