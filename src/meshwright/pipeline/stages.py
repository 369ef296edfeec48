"""Runs stages: measured, on no more threads than asked for, and only if not yet done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from meshwright.compute import Lazy, Progress
from meshwright.pipeline.meter import measured
from meshwright.pipeline.ownership import STAGING
from meshwright.pipeline.pieces import NotStorableError, is_sound, read_piece, write_piece
from meshwright.pipeline.store import StoredWorkers, key_of

R = TypeVar("R")


@dataclass(frozen=True)
class Deferred:
    """A result too large to store. It is made only if the stage that takes it has to run."""

    key: str
    make: Callable[[], Any] = field(compare=False)


class Stages:
    """Each stage has a folder in `work`, which holds the pieces of its last finished run."""

    def __init__(self, work: Path, threads: int | None, progress: Progress | None) -> None:
        self.work, self.threads, self.progress = work, threads, progress
        self.staging = work / STAGING
        """What a stage writes here is published with the results, if `ownership` has its name."""
        self.log: list[dict[str, Any]] = []

    @contextmanager
    def step(self, name: str) -> Iterator[StoredWorkers]:
        """Measure the work inside, and give it its workers."""
        with measured(name, self.log), one_thread_each():
            yield StoredWorkers(self.work / name, self.threads, self.progress)

    def run(self, name: str, function: Callable[..., R], *inputs: Any, **options: Any) -> R:
        """`function(*inputs, **options, workers=...)`, or its result from an earlier run."""
        key = key_of(function, inputs, options)
        with self.step(name) as workers:
            result = _resume(workers, key)
        if result is not None:
            self.log[-1]["resumed"] = True
            return result
        self.log.pop()
        inputs = tuple(item.make() if isinstance(item, Deferred) else item for item in inputs)
        with self.step(name) as workers:
            result = function(*inputs, **options, workers=workers)
            _finish(workers, key, result)
        return result

    def defer(
        self, name: str, function: Callable[..., Any], *inputs: Any, **options: Any
    ) -> Deferred:
        call = partial(function, *inputs, **options)

        def make() -> Any:
            with self.step(name) as workers:
                result = call(workers=workers)
                workers.prune(workers.kept)
            return result

        return Deferred(key_of(call), make)

    def has_run(self, name: str) -> bool:
        return any(row["name"] == name for row in self.log)


def _finish(workers: StoredWorkers, key: str, result: Any) -> None:
    """Store the result with the keys of the pieces that led to it, and delete all others.

    Those pieces serve again when a photo changes. A result that is itself pieces is their keys.
    """
    parts = result.keys if isinstance(result, Lazy) and workers.holds(result) else None
    kept = sorted(workers.kept)
    with suppress(NotStorableError):  # Then the stage runs again, and resumes piece by piece.
        write_piece(workers.path(key), (result if parts is None else None, parts, kept))
    workers.prune({key, *kept})


def _resume(workers: StoredWorkers, key: str) -> Any:
    """The stored result, or None if any of it is missing or damaged."""
    if not is_sound(workers.path(key)):
        return None
    result, parts, kept = read_piece(workers.path(key))
    if not all(is_sound(workers.path(part)) for part in parts or ()):
        return None
    workers.prune({key, *kept})
    return result if parts is None else workers.stored(parts)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep OpenCV and BLAS from starting threads of their own inside each of ours."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)
