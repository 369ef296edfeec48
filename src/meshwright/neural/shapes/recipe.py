"""What all recipes have in common, and how one is found by its name."""

import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from meshwright.errors import InputError
from meshwright.geometry import Mesh
from meshwright.neural.options import with_options
from meshwright.neural.shapes import recipes
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.options import RECONSTRUCTION, Options

_BY_NAME: dict[str, type["Recipe"]] = {}


class Recipe(nn.Module):
    """An encoder from what is given to a code, a decoder from the code to a mesh, and a loss."""

    name: ClassVar[str]
    defaults: ClassVar[Any]
    """Its `Options`."""
    stage: ClassVar[str] = "shape"
    tasks: ClassVar[Sequence[str]] = RECONSTRUCTION
    image_encoders: ClassVar[Sequence[str]] = ("cnn", "resnet18")
    point_encoders: ClassVar[Sequence[str]] = ("pointnet", "pointnet++", "graph", "voxels")
    """The first of each is the default. A recipe with an encoder of its own may list none."""
    halved: ClassVar[bool] = True
    """Whether training may multiply at half precision."""
    all_points: ClassVar[bool] = False
    """Whether it predicts from a whole cloud, and not from as many points as it trained on."""
    needs_angles: ClassVar[bool] = False
    checked: ClassVar[int] = 8
    """Validation shapes that are reconstructed at each check."""

    encoder: Any

    def __init__(self, options: Any, shapes: int) -> None:
        """`shapes` is the number of training shapes, for a recipe that keeps a code for each."""
        super().__init__()
        self.options = options

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _BY_NAME[cls.name] = cls

    def losses(self, batch: Batch) -> Mapping[str, Tensor]:
        raise NotImplementedError

    def encode(self, given: Given) -> Tensor:
        """(B, ...) codes. Those between two of them give shapes in between."""
        if not hasattr(self, "encoder"):
            raise InputError(f"{self.name} has no code for a whole shape to interpolate")
        return self.encoder(given)

    def mesh(self, code: Tensor) -> Mesh:
        """Of one code, in the unit frame."""
        raise NotImplementedError

    def reconstruct(self, given: Given) -> Mesh:
        """From a batch of one. Gradients are off."""
        return self.mesh(self.encode(given)[0])

    def sample(self, count: int) -> Tensor:
        """Random codes, for the task `sampling`."""
        raise NotImplementedError

    def conclude(self, batches: Iterable[Batch]) -> None:
        """Fit what needs no gradients to the training shapes. It is called before each save."""

    def optimisers(self) -> Sequence[Optimizer]:
        moving = [weights for weights in self.parameters() if weights.requires_grad]
        return [torch.optim.Adam(moving, self.options.rate, (0.9, 0.99), fused=True)]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def takes_input(self) -> bool:
        return self.options.task != "sampling" or hasattr(self, "encoder")

    @classmethod
    def choose(cls, changes: Mapping[str, Any]) -> Options:
        """Its options with these changes, checked."""
        options: Options = with_options(cls.defaults, changes, cls.name)
        if options.task not in cls.tasks:
            raise InputError(f"{cls.name} learns {', '.join(cls.tasks)}; not {options.task!r}")
        encoders = (cls.image_encoders if options.from_images else cls.point_encoders) or [""]
        if options.encoder not in ("", *encoders):
            choice = " or ".join(encoders) or "its own"
            raise InputError(f"for {options.task}, {cls.name}'s encoder is {choice}")
        turns = options.turns and options.task != "sampling"
        return replace(options, encoder=options.encoder or encoders[0], turns=turns)


def recipe_named(name: str) -> type[Recipe]:
    for module in pkgutil.iter_modules(recipes.__path__, f"{recipes.__name__}."):
        if name not in _BY_NAME:
            import_module(module.name)
    if name not in _BY_NAME:
        raise InputError(f"{name} does not learn from meshes; choose from {', '.join(_BY_NAME)}")
    return _BY_NAME[name]
