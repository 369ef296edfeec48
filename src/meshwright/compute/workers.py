"""The one way in which stages run their pieces side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from copy import copy
from typing import Any, Self, TypeVar

from meshwright.compute.memory import free_memory

R = TypeVar("R")

Progress = Callable[[str, int, int], None]
"""Told a step's label, the pieces done and the pieces in all."""

MEMORY_SHARE = 0.7
"""Running pieces may take this much of the free memory. The rest is for results and caches."""


def usable_cores() -> int:
    """The cores that this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices. The size is fixed, so threads never change a result."""
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


class Workers:
    """Maps a function over pieces, on threads of its own or on a given executor."""

    def __init__(
        self,
        threads: int | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.threads = threads or usable_cores()
        self.progress = progress or (lambda label, done, total: None)
        self.executor = executor
        self.piece_bytes = 0
        """The memory that one piece takes at its peak, if it is worth counting."""

    def each_taking(self, piece_bytes: float) -> Self:
        """These workers, running only as many pieces at once as fit in memory, and at least one."""
        limited = copy(self)
        limited.piece_bytes = int(piece_bytes)
        return limited

    def map(self, label: str, function: Callable[..., R], *columns: Sequence[Any]) -> Iterator[R]:
        """Like the built-in `map`: in order, and with only a few results held at a time.

        An empty label shows no progress.
        """
        total = len(columns[0])
        if label:
            self.progress(label, 0, total)
        for done, result in enumerate(self._results(function, zip(*columns, strict=True)), 1):
            if label:
                self.progress(label, done, total)
            yield result

    def run(self, label: str, function: Callable[..., object], *columns: Sequence[Any]) -> None:
        """Map a function that writes its result into arrays that it was given."""
        deque(self.map(label, function, *columns), maxlen=0)

    def keep(self, label: str, function: Callable[..., R], *columns: Sequence[Any]) -> Sequence[R]:
        """Map pieces that are worth storing: here in memory, in the pipeline on disk.

        The function must be pure, and it and its arguments must have a `fingerprint`. It returns
        arrays, scalars, tuples and our dataclasses.
        """
        return list(self.map(label, function, *columns))

    def _results(self, function: Callable[..., R], rows: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        room = 2 * self.threads + 1  # Pieces that are running, waiting to, or not yet handed on.
        if self.piece_bytes:
            room = max(1, min(room, int(MEMORY_SHARE * free_memory() / self.piece_bytes)))
        pool = nullcontext(self.executor) if self.executor else ThreadPoolExecutor(self.threads)
        running: deque[Future[R]] = deque()
        with pool as executor:
            try:
                for row in rows:
                    running.append(executor.submit(function, *row))
                    if len(running) == room:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()
            finally:
                for future in running:
                    future.cancel()
