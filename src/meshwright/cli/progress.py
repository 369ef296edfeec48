"""Progress on stderr: bars on a terminal, plain lines in a log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from numba.core import event
from rich import progress as bars

from meshwright.cli.screen import stderr, tell
from meshwright.compute import Progress

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def shown_progress() -> Iterator[Progress]:
    with event.install_listener("numba:compile", _CompileNotice()), _shown_log():
        if stderr.is_interactive:
            with _Bars() as display:
                yield display.show
        else:
            yield _Lines().show


@contextmanager
def _shown_log() -> Iterator[None]:
    """What the library logs, such as the figures of a training run."""
    log, handler = logging.getLogger("meshwright"), _Told()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class _Told(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")


class _CompileNotice(event.Listener):
    """Numba announces only real compilations, not loads from its cache."""

    told = False

    def on_start(self, event: event.Event) -> None:
        if not self.told:
            self.told = True
            tell("Compiling kernels for this machine as they are needed. Later runs skip this.")

    def on_end(self, event: event.Event) -> None:
        pass


class _Bars(bars.Progress):
    def __init__(self) -> None:
        super().__init__(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            console=stderr,
            refresh_per_second=4,
            speed_estimate_period=3600,
        )
        self.by_label: dict[str, bars.TaskID] = {}

    def __enter__(self) -> "_Bars":
        self.start()
        return self

    def show(self, label: str, done: int, total: int) -> None:
        if label not in self.by_label:
            self.by_label[label] = self.add_task(label, total=total)
        elif done == 0:
            self.reset(self.by_label[label], total=total)
        self.update(self.by_label[label], completed=done)


class _Lines:
    """A line when a step starts, and now and then while it lasts."""

    def __init__(self) -> None:
        self.started: dict[str, float] = {}
        self.last_line = monotonic()

    def show(self, label: str, done: int, total: int) -> None:
        now = monotonic()
        if done == 0:
            self.started[label] = self.last_line = now
            tell(label)
        elif done < total and now - self.last_line >= _SECONDS_BETWEEN_LINES:
            self.last_line = now
            minutes, seconds = divmod(round((now - self.started[label]) * (total / done - 1)), 60)
            tell(f"{label}: {done}/{total}, {minutes}:{seconds:02} left")
