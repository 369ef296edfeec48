"""Chooses between the kernels and plain PyTorch."""

from types import ModuleType

from torch import Tensor

from meshwright.neural.fields import fast, plain

BY_DEVICE = {"cpu": fast}


def on(tensor: Tensor) -> ModuleType:
    """The module whose operations suit this tensor's device."""
    return BY_DEVICE.get(tensor.device.type, plain)
