"""A recipe's options, as users and checkpoints give them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from meshwright.errors import InputError

T = TypeVar("T")


def with_options(defaults: T, options: Mapping[str, Any], method: str) -> T:
    """A dataclass of scalars with some of them changed, each to a value of its own type."""
    known = vars(defaults)
    for name, value in options.items():
        if name not in known:
            raise InputError(f"{method} has no option {name!r}; choose from {', '.join(known)}")
        kind = type(known[name])
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise InputError(f"{method}'s {name} takes a value like {known[name]!r}, not {value!r}")
    return replace(defaults, **options)  # type: ignore[type-var]
