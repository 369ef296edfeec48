"""Where, on how many threads and at what precision networks run."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import torch

from meshwright.errors import InputError


def torch_device(name: str) -> torch.device:
    """`name` is auto, cpu or cuda."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda needs an NVIDIA GPU and a build of PyTorch for it")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def on_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def half_precision(device: torch.device) -> AbstractContextManager[object]:
    """Multiply in bfloat16 where the hardware does so natively, which is several times as fast."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device.type))


@cache
def has_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
