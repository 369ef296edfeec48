"""The one training loop: a budget, a schedule, validation, checkpoints and resuming."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.neural.checkpoint import (
    Card,
    Checkpoint,
    History,
    read_checkpoint,
    write_checkpoint,
)
from meshwright.neural.devices import on_threads

SECONDS_BETWEEN_CHECKS = 60
"""At each check the model is validated and saved."""

_log = logging.getLogger("meshwright")


@dataclass(frozen=True)
class Run:
    """It ends at `steps` or `minutes`, counting what the checkpoint has had."""

    minutes: float | None = None
    steps: int | None = None
    """With these alone, a run gives the same weights every time."""
    seed: int = 0
    device: str = "auto"
    checkpoint: Path | None = None
    """Where the model is saved. If the file is there, the run goes on from it."""
    workers: Workers = field(default_factory=Workers)
    clock: Callable[[], float] = time.monotonic
    """Benchmarks pass `time.process_time`, for a budget that other programs do not eat into."""

    def or_minutes(self, minutes: float) -> "Run":
        """This run, with a recipe's usual budget if it has none."""
        return self if self.minutes or self.steps else replace(self, minutes=minutes)

    def spent(self, history: History) -> float:
        by_time = history.seconds / (60 * (self.minutes or math.inf))
        return max(by_time, history.steps / (self.steps or math.inf))


@dataclass(frozen=True)
class Step:
    index: int
    progress: float
    """The share of the budget that is spent, from 0 to 1."""
    rng: np.random.Generator


Losses = Callable[[Step], Mapping[str, Tensor]]
"""Draws a batch and returns its weighted losses by name. Their sum is minimised."""


def warm_cosine(progress: float, steps: int) -> float:
    """The usual factor on the learning rate."""
    return min(1, (steps + 1) / 20) * (0.515 + 0.485 * math.cos(math.pi * progress))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch, to build a model, and leave the caller's random state as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def train(
    model: nn.Module,
    losses: Losses,
    card: Card,
    run: Run,
    *,
    rate: float = 1e-3,
    optimisers: Sequence[Optimizer] = (),
    schedule: Callable[[float, int], float] = warm_cosine,
    clip: float | None = None,
    validate: Callable[[], Mapping[str, float]] = dict,
) -> History:
    """Train `model`, which is on its device, until the budget is spent, and leave it in eval mode.

    Without `optimisers`, Adam moves all its parameters at `rate`. `clip` bounds the gradient's
    norm. A run that diverges raises `FloatingPointError`; Ctrl-C saves first.
    """
    optimisers = optimisers or [torch.optim.Adam(model.parameters(), rate, fused=True)]
    state = _State(model, optimisers, card, run)
    groups = [(group, group["lr"]) for each in optimisers for group in each.param_groups]
    label, due = f"Training {card.method}", state.history.seconds + SECONDS_BETWEEN_CHECKS
    with on_threads(run.workers.threads), seeded(run.seed), state.saved_if_interrupted():
        run.workers.progress(label, 0, 100)
        while (progress := run.spent(state.history)) < 1:
            started, index = run.clock(), state.history.steps
            for group, full_rate in groups:
                group["lr"] = full_rate * schedule(progress, index)
            rng = np.random.default_rng([run.seed, index])
            torch.default_generator.manual_seed(int(rng.integers(2**62)))
            state.descend(losses, Step(index, progress, rng), clip)
            if state.history.seconds >= due:
                due += SECONDS_BETWEEN_CHECKS
                state.check(validate)
            seconds = state.history.seconds + run.clock() - started
            state.history = replace(state.history, seconds=seconds)
            if (percent := min(int(100 * run.spent(state.history)), 100)) > 100 * progress:
                run.workers.progress(label, percent, 100)
        state.check(validate)
    return state.history


class _State:
    """A model with its optimisers and history, as the run's checkpoint left them."""

    def __init__(
        self, model: nn.Module, optimisers: Sequence[Optimizer], card: Card, run: Run
    ) -> None:
        if not (run.minutes or run.steps):
            raise ValueError("a run needs minutes or steps")
        self.model, self.optimisers, self.path = model, optimisers, run.checkpoint
        self.card = replace(card, config=json.loads(json.dumps(card.config)))
        self.history = History()
        if self.path and self.path.exists():
            self._resume(read_checkpoint(self.path, method=card.method))

    def descend(self, losses: Losses, step: Step, clip: float | None) -> None:
        if not self.model.training:
            self.model.train()
        terms = losses(step)
        values = {name: term.item() for name, term in terms.items()}
        if not math.isfinite(sum(values.values())):
            raise self._diverged()
        torch.stack([term.float() for term in terms.values()]).sum().backward()
        if clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), clip)
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        old = self.history.figures
        smooth = {
            name: 0.95 * old.get(name, value) + 0.05 * value for name, value in values.items()
        }
        self.history = replace(self.history, steps=step.index + 1, figures={**old, **smooth})

    def check(self, validate: Callable[[], Mapping[str, float]]) -> None:
        if not self._is_finite():
            raise self._diverged()
        self.model.eval()
        with torch.no_grad():
            figures = {**self.history.figures, **{k: float(v) for k, v in validate().items()}}
        self.history = replace(self.history, figures=figures)
        text = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
        _log.info("%s, step %d: %s", self.card.method, self.history.steps, text)
        self._save()

    @contextmanager
    def saved_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            if self._is_finite():
                self._save()
            raise

    def _is_finite(self) -> bool:
        return all(weights.sum().isfinite() for weights in self.model.parameters())

    def _diverged(self) -> FloatingPointError:
        kept = self.path and self.path.exists()
        return FloatingPointError(
            f"{self.card.method} diverged at step {self.history.steps}. "
            + (f"{self.path} holds the last good state. " if kept else "")
            + "Try another --seed."
        )

    def _save(self) -> None:
        if self.path:
            moments = {
                f"{i}/{parameter}/{name}": value
                for i, optimiser in enumerate(self.optimisers)
                for parameter, named in optimiser.state_dict()["state"].items()
                for name, value in named.items()
            }
            checkpoint = Checkpoint(self.card, self.history, self.model.state_dict(), moments)
            write_checkpoint(checkpoint, self.path)

    def _resume(self, checkpoint: Checkpoint) -> None:
        if checkpoint.card != self.card:
            raise InputError(
                f"{self.path} was trained on other data or with other options; "
                "write to another file, or delete it"
            )
        checkpoint.restore(lambda config: self.model)
        states = [optimiser.state_dict() for optimiser in self.optimisers]
        for key, value in checkpoint.optimiser.items():
            i, parameter, name = key.split("/")
            states[int(i)]["state"].setdefault(int(parameter), {})[name] = value
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(state)
        self.history = checkpoint.history
