"""A row of the table of methods."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Method:
    name: str
    stage: str
    summary: str
    paper: str
    path: str
    """`module:function`."""
    default: bool = False
    extra: str | None = None
    """The optional dependencies that it needs."""
    family: str | None = None
    """The module that trains it and predicts with it, if `train` takes it."""

    def load(self) -> Callable[..., Any]:
        return resolve_name(self.path)
