"""How kernels are compiled."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

# A bare `1.0` or `1` widens an expression to 64 bits and halves the vector lanes. These are
# casts inside kernels, and untyped because Numba's arithmetic is not NumPy's.
F: Any = np.float32
I32: Any = np.int32
U32: Any = np.uint32

# Without reordered sums and approximate reciprocals, fresh and cached code give the same bits.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"nnan", "ninf", "nsz", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # No reference counts, which are atomic and slow. So kernels cannot allocate.
}
_IMPORT = re.compile(r"^from (meshwright[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def versioned(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make Numba's cache notice a change to anything that the function's module imports.

    Numba watches the kernel's own file only, and would go on running stale helpers. It names its
    cache files after the function, so the name gets a hash of the sources.
    """
    function.__qualname__ += "_" + _sources_hash(function.__module__)
    return function


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and assumes finite numbers."""
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(versioned(function))


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into its callers. With `inline="always"` their loops would not vectorise."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@inline
def byte(word: int, shift: int) -> float:
    """One of the bytes packed in a word, as float32."""
    return F(I32(word >> shift & 255))


@cache
def _source(module: str) -> bytes:
    """Nothing for a package, as kernels take helpers and constants from the modules themselves."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@cache
def _sources_hash(module: str) -> str:
    """A hash of a module and of our modules that it imports, however indirectly."""
    modules = [module]
    for name in modules:
        found = set()
        for origin, items in _IMPORT.findall(_source(name).decode()):
            found |= {origin, *(f"{origin}.{item}" for item in re.findall(r"\b[a-z]\w*", items))}
        modules += sorted(filter(_source, found - set(modules)))
    return hashlib.sha256(b"".join(map(_source, modules))).hexdigest()[:8]
