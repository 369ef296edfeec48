"""Between grids and the levels of octrees.

Cells are numbered so that the children of cell i are 8 i to 8 i + 7, through a whole batch.
"""

import torch
from torch import Tensor

EMPTY, MIXED, FULL = range(3)
TOP = 8
"""The side of the coarsest level."""


def depth_of(side: int) -> int:
    return (side // TOP).bit_length()


def true_states(full: Tensor) -> list[Tensor]:
    """From (B, S, S, S) bool: the state of every cell of each level, the coarsest first."""
    depth = depth_of(full.shape[1])
    nested = full.view(-1, *_sides(depth) * 3).permute(_tree_axes(depth))
    levels = [FULL * nested.ravel().to(torch.uint8)]
    while len(levels) < depth:
        eights = levels[0].view(torch.int64)  # Eight states are read as one number.
        levels.insert(0, (eights != 0).to(torch.uint8) + (eights == FULL * 0x0101010101010101))
    return levels


def as_grid(values: Tensor, side: int) -> Tensor:
    """(side, side, side) from the values of one shape's finest cells."""
    depth = depth_of(side)
    nested = values.view(1, *(n for n in _sides(depth) for _ in range(3)))
    back = torch.tensor(_tree_axes(depth)).argsort().tolist()
    return nested.permute(back).reshape(side, side, side)


def _sides(depth: int) -> list[int]:
    return [TOP, *[2] * (depth - 1)]


def _tree_axes(depth: int) -> list[int]:
    """The permutation of (B, x and its bits, y and its bits, z and its bits) into tree order."""
    return [0, *(1 + level + axis * depth for level in range(depth) for axis in range(3))]
