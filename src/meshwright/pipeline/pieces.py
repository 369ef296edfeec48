"""The file that holds one finished piece of work.

It is a magic word, a JSON header's length, the header, the raw arrays and a checksum, each padded
to 8 bytes. The checksum is the sum of all 64-bit words before it: it finds a truncated, blanked or
flipped part at the speed of memory. Reading builds only meshwright's own record types.
"""

import dataclasses
import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO

import numpy as np

from meshwright.formats.atomic import atomic_path
from meshwright.geometry import Array

FORMAT = 2
"""Of `work/`. Raise it with any change to how pieces or stages' results are laid out."""

_MAGIC = f"mwpiece{FORMAT}".encode()
_WORD = np.dtype("<u8")


class NotStorableError(TypeError):
    """The value is not made of arrays, scalars, containers and our own record types."""


def write_piece(path: Path, value: Any) -> None:
    arrays: list[Array] = []
    header = json.dumps(_encode(value, arrays)).encode()
    start = np.frombuffer(_MAGIC + len(header).to_bytes(8, "little") + header, np.uint8)
    total = 0
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        for array in (start, *arrays):
            data = _bytes_of(np.ascontiguousarray(array))
            whole = len(data) // 8 * 8
            total += _sum(data[:whole]) + int.from_bytes(data[whole:].tobytes(), "little")
            file.writelines([data.data, bytes(-len(data) % 8)])
        file.write((total % 2**64).to_bytes(8, "little"))


def is_sound(path: Path) -> bool:
    """Whether the file is there, as it was written, of this format and of today's record types."""
    try:
        with path.open("rb") as file:
            if file.read(8) != _MAGIC or path.stat().st_size % 8:
                return False
            total, last = int.from_bytes(_MAGIC, "little"), 0
            while block := file.read(2**20):
                total += _sum(np.frombuffer(block, np.uint8))
                last = int.from_bytes(block[-8:], "little")
            return (total - last) % 2**64 == last and _is_known(_header(file))
    except OSError:
        return False


def read_piece(path: Path) -> Any:
    with path.open("rb") as file:
        header = _header(file)
        if not _is_known(header):
            raise NotStorableError(f"{path} holds something that meshwright does not store")
        return _decode(header, file)


def _header(file: BinaryIO) -> Any:
    """It leaves the file at the first array."""
    file.seek(len(_MAGIC))
    length = int.from_bytes(file.read(8), "little")
    return json.loads(file.read(length + -length % 8)[:length])


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _sum(data: Array) -> int:
    return int(data.view(_WORD).sum())


def _fields_of(kind: Any) -> list[str]:
    """The arguments of one of our dataclasses or named tuples."""
    if isinstance(kind, type) and kind.__module__.startswith("meshwright."):
        if dataclasses.is_dataclass(kind):
            return [field.name for field in dataclasses.fields(kind) if field.init]
        if issubclass(kind, tuple):
            return list(getattr(kind, "_fields", ()))
    raise NotStorableError(f"cannot store a {kind!r}")


def _encode(value: Any, arrays: list[Array]) -> Any:
    """Scalars stay as they are; all else becomes a list that starts with its kind."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        arrays.append(np.asarray(value))
        return ["array", value.dtype.str, value.shape, isinstance(value, np.generic)]
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in (tuple, list, dict):
        items = value.items() if isinstance(value, dict) else value
        return [type(value).__name__, [_encode(item, arrays) for item in items]]
    kind = type(value)
    fields = {name: _encode(getattr(value, name), arrays) for name in _fields_of(kind)}
    return ["record", f"{kind.__module__}:{kind.__qualname__}", fields]


def _is_known(node: Any) -> bool:
    """Whether it is all numbers, containers, and our records with the fields that they have now."""
    match node:
        case ["array", dtype, _, _]:
            return np.dtype(dtype).kind in "biufc"
        case ["tuple" | "list" | "dict", items]:
            return all(map(_is_known, items))
        case ["record", str(name), dict(fields)] if name.startswith("meshwright."):
            with suppress(ImportError, AttributeError, NotStorableError):
                same = list(fields) == _fields_of(resolve_name(name))
                return same and all(map(_is_known, fields.values()))
    return not isinstance(node, list | dict)


def _decode(node: Any, file: BinaryIO) -> Any:
    """Arrays follow each other in the file in the order in which the header names them."""
    match node:
        case ["array", dtype, shape, is_scalar]:
            array = np.fromfile(file, dtype, int(np.prod(shape))).reshape(shape)
            file.seek(-array.nbytes % 8, 1)
            return array[()] if is_scalar else array
        case ["tuple" | "list" | "dict" as container, items]:
            build = {"tuple": tuple, "list": list, "dict": dict}[container]
            return build([_decode(item, file) for item in items])
        case ["record", name, fields]:
            return resolve_name(name)(**{key: _decode(item, file) for key, item in fields.items()})
    return node
