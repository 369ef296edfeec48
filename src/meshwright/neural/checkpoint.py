"""Checkpoints: safetensors files whose metadata says what they hold. Nothing is pickled."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from meshwright.compute import fingerprint
from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path

FORMAT = 1

M = TypeVar("M", bound=nn.Module)


@dataclass(frozen=True)
class Card:
    """What a model is: enough to build it again, and to tell whether a run goes on with it."""

    method: str
    stage: str
    config: Mapping[str, Any] = field(default_factory=dict)
    """JSON values."""
    data: str = ""
    """A fingerprint of what it learns from."""


@dataclass(frozen=True)
class History:
    steps: int = 0
    seconds: float = 0.0
    figures: Mapping[str, float] = field(default_factory=dict)
    """The latest losses and validation figures."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    card: Card
    history: History
    weights: Mapping[str, Tensor]
    optimiser: Mapping[str, Tensor] = field(default_factory=dict)
    """Only resuming needs it."""
    path: Path | None = None

    def restore(self, build: Callable[[Mapping[str, Any]], M]) -> M:
        """The model that `build` makes from the card's config, with the weights, for inference."""
        try:
            model = build(self.card.config)
            model.load_state_dict(self.weights)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[-1].strip()
            raise InputError(f"{self.path}: does not fit {self.card.method}: {cause}") from error
        return model.eval()


def write_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    parts = {"weights": checkpoint.weights, "optimiser": checkpoint.optimiser}
    tensors = {
        f"{part}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
        for part, named in parts.items()
        for name, tensor in named.items()
    }
    facts = json.dumps({"card": vars(checkpoint.card), "history": vars(checkpoint.history)})
    header = {"meshwright_format": str(FORMAT), "facts": facts, "digest": _digest(facts, tensors)}
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, header))


def read_checkpoint(
    path: Path, *, stages: Collection[str] = (), method: str | None = None
) -> Checkpoint:
    """Read one, and refuse it unless it is of one of `stages` and of `method`, where given."""
    facts, tensors = _read(Path(path))
    try:
        card, history = Card(**facts["card"]), History(**facts["history"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: the checkpoint is damaged ({error})") from error
    if (stages and card.stage not in stages) or method not in (None, card.method):
        wanted = method or f"a {' or '.join(stages)} method"
        raise InputError(f"{path}: holds {card.method}, a {card.stage} method, and not {wanted}")
    weights, optimiser = (
        {name.removeprefix(part): t for name, t in tensors.items() if name.startswith(part)}
        for part in ("weights/", "optimiser/")
    )
    return Checkpoint(card, history, weights, optimiser, Path(path))


def _read(path: Path) -> tuple[Any, dict[str, Tensor]]:
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint file")
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
            version = header.get("meshwright_format")
            if version is None:
                raise InputError(f"{path}: is a safetensors file, but not one of meshwright's")
            if version != str(FORMAT):
                raise InputError(f"{path}: has format {version}; it needs a later meshwright")
            # Copies, so that the file is not left mapped while a run replaces it.
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: is damaged, or not a safetensors file ({error})") from error
    if header.get("digest") != _digest(header.get("facts", ""), tensors):
        raise InputError(f"{path}: the checkpoint is damaged, as its checksum does not match")
    return json.loads(header["facts"]), tensors


def _digest(facts: str, tensors: Mapping[str, Tensor]) -> str:
    raw = {name: tensor.reshape(-1).view(torch.uint8).numpy() for name, tensor in tensors.items()}
    return fingerprint(facts, raw)
