"""Fitting a recipe to photos."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from meshwright.compute import fingerprint
from meshwright.geometry import Box, DepthMap, Photo, SparseModel
from meshwright.neural.checkpoint import Card
from meshwright.neural.devices import torch_device
from meshwright.neural.fields.bounds import find_bounds
from meshwright.neural.fields.carving import carve
from meshwright.neural.fields.encodings import HashGrid
from meshwright.neural.fields.field import Field, describe
from meshwright.neural.fields.labels import EMPTY
from meshwright.neural.fields.losses import Evidence, colour_errors
from meshwright.neural.fields.model import Model
from meshwright.neural.fields.pixels import Pixels, working_cameras
from meshwright.neural.fields.recipes import Recipe, build, losses_of, recipe_of
from meshwright.neural.trainer import Run, Step, seeded, train

MINUTES = 5
SAMPLES = 16384
"""Trained on in a step."""
GUESS_STEPS = {"hash": 60, "small": 300, "paper": 600}
"""Spent on the guessed solid by each network, unless two fifths of the budget go first."""
STEPS_BETWEEN_UPDATES = 24
"""Of the occupancy grid."""


def fit_field(
    photos: Sequence[Photo],
    sparse: SparseModel,
    depths: Sequence[DepthMap],
    method: str,
    run: Run,
    options: Mapping[str, Any] | None = None,
    box: Box | None = None,
) -> Field:
    """Fit `method` to the photos of the model's cameras, starting from their depth maps."""
    recipe, device = recipe_of(method, options or {}), torch_device(run.device)
    if all(photo.read_mask for photo in photos):
        recipe = replace(recipe, background="none")
    bounds = find_bounds(depths, working_cameras(sparse.cameras), box)
    pixels = Pixels(photos, sparse.cameras, depths, bounds, device, run.workers)
    with seeded(run.seed):
        model = build(recipe, bounds, len(photos)).to(device)
    guess = carve(pixels, model.space.side, run.workers)
    model.space.start(guess)
    points = bounds.to_cube(sparse.points[bounds.box.contains(sparse.points)])
    lesson = Lesson(
        model, recipe, pixels, *(torch.from_numpy(a).to(device) for a in (guess, points))
    )

    card = Card(method, "field", describe(recipe, bounds, pixels.cameras), data_of(photos, sparse))
    adam = torch.optim.Adam(_groups(model), betas=(0.9, 0.99), eps=1e-15, fused=True)
    history = train(
        model, lesson, card, run.or_minutes(MINUTES), optimisers=[adam], validate=lesson.validate
    )
    model.zero_grad()
    return Field(model.requires_grad_(False), bounds, pixels.cameras, card, history)


def _groups(model: Model) -> list[dict[str, Any]]:
    """Tables learn faster than networks, and a distance, which must be exact, the slowest."""
    groups: dict[float, list[Tensor]] = {}
    hashed = isinstance(model.geometry.encoding, HashGrid)
    for name, parameter in model.named_parameters():
        rate = 0.05 if name.endswith("table") else 0.01 if hashed else 4e-3
        exact = name == "exposures" or (model.renderer.signed and name.startswith("geometry"))
        groups.setdefault(rate * 0.2 if exact else rate, []).append(parameter)
    return [{"params": parameters, "lr": rate} for rate, parameters in groups.items()]


def data_of(photos: Sequence[Photo], sparse: SparseModel) -> str:
    return fingerprint(photos, sparse.cameras)


class Lesson:
    """First the field learns the guessed solid; from then on, the photos."""

    def __init__(
        self, model: Model, recipe: Recipe, pixels: Pixels, guess: Tensor, sparse: Tensor
    ) -> None:
        self.model, self.pixels, self.guess, self.sparse = model, pixels, guess, sparse
        self.guess_steps = GUESS_STEPS[recipe.network]
        self.terms, self.band = losses_of(recipe), (model.space.clearance <= 1).nonzero()

    def __call__(self, step: Step) -> dict[str, Tensor]:
        model = self.model
        model.anneal(step.progress)
        if step.index < self.guess_steps and step.progress < 0.4:
            return {"guess": self._guess_loss()}
        if step.index % STEPS_BETWEEN_UPDATES == 0:
            model.space.update(model.value)
        batch = self.pixels.draw(int(model.batch), step.rng)
        traced = model(batch.rays)
        wanted = model.batch * SAMPLES / (len(traced.samples) + 1)
        model.batch.lerp_(wanted.clamp(256, 4 * SAMPLES), 0.2)
        evidence = Evidence(model, self.pixels, batch, traced, self.sparse)
        terms = {name: weight * loss(evidence) for name, (weight, loss) in self.terms.items()}
        return terms | {"guess": self._anchor_loss()} if model.renderer.signed else terms

    def validate(self) -> dict[str, float]:
        """The PSNR of pixels that are never trained on."""
        batch = self.pixels.held_out(8192)
        errors = colour_errors(self.model, batch, self.model(batch.rays))[batch.kinds != EMPTY]
        return {"psnr": -10 * float(errors.square().mean().log10())} if len(errors) else {}

    def _guess_loss(self) -> Tensor:
        values, distances = self._beside_guess(SAMPLES // 2)
        if self.model.renderer.signed:
            return (values - distances).abs().mean() / 8
        logarithms = (-3 * distances).clamp(-4, 0.5) - np.log(self.model.space.cell)
        return 0.01 * (values - logarithms).abs().mean()

    def _anchor_loss(self) -> Tensor:
        """Photos say nothing far from the surface. Left to sink, values there would open cells."""
        values, distances = self._beside_guess(SAMPLES // 16)
        short = (2 - values * distances.sign()).relu() * (distances.abs() > 2)
        return 0.01 * short.mean()

    def _beside_guess(self, count: int) -> tuple[Tensor, Tensor]:
        """The field and the guess about its surface. Distances are in cells."""
        space = self.model.space
        cells = self.band[torch.randint(len(self.band), (count,))]
        points = space.centres(cells + 1.5 * torch.randn_like(cells.float()))
        grid, where = self.guess[None, None], points.flip(1)[None, None, None]
        distances = functional.grid_sample(grid, where, "bilinear", "border", False).flatten()
        unit = space.cell if self.model.renderer.signed else 1
        return self.model.value(points) / unit, distances / space.cell
