"""The table of methods. Listing them imports none of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from meshwright.errors import InputError
from meshwright.pipeline.methods import cameras, dense, fields, priors, shapes, surfaces
from meshwright.pipeline.methods.entry import Method

METHODS = tuple(
    method
    for table in (cameras, dense, surfaces, fields, priors, shapes)
    for method in table.METHODS
)

Choice = str | Iterable[str] | Mapping[str, str | Callable[..., Any]]
"""A name, several names, or a name or a function for each of some stages."""


@dataclass(frozen=True)
class OwnMethod:
    """A user's function. It may have changed since the last run, so its fingerprint is new."""

    function: Callable[..., Any] = field(compare=False)
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def load(self) -> Callable[..., Any]:
        return self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)


def choose(choice: Choice) -> dict[str, Method | OwnMethod]:
    """The methods that a choice names, by stage."""
    chosen: dict[str, Method | OwnMethod] = {}
    if isinstance(choice, Mapping):
        chosen = {stage: _for_stage(stage, value) for stage, value in choice.items()}
    else:
        for method in map(_named, [choice] if isinstance(choice, str) else choice):
            if chosen.setdefault(method.stage, method) != method:
                raise InputError(
                    f"{chosen[method.stage].name} and {method.name} are both {method.stage} "
                    "methods; choose one"
                )
    return chosen


def default_of(stage: str) -> Method:
    return next(method for method in METHODS if method.stage == stage and method.default)


def _named(name: str) -> Method:
    for method in METHODS:
        if method.name == name:
            return method
    names = ", ".join(method.name for method in METHODS)
    raise InputError(f"there is no method {name!r}; choose from {names}")


def _for_stage(stage: str, value: str | Callable[..., Any]) -> Method | OwnMethod:
    stages = dict.fromkeys(method.stage for method in METHODS)
    if stage not in stages:
        raise InputError(f"there is no stage {stage!r}; choose from {', '.join(stages)}")
    if callable(value):
        return OwnMethod(value)
    method = _named(value)
    if method.stage != stage:
        raise InputError(f"{value} is a {method.stage} method, not a {stage} method")
    return method
