"""Training any recipe on a corpus."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace

import numpy as np
import torch
from torch import Tensor

from meshwright.compute import spans
from meshwright.geometry import Array
from meshwright.metrics.surfaces import surface_scores
from meshwright.neural import trainer
from meshwright.neural.checkpoint import Card, History
from meshwright.neural.data import Corpus, split
from meshwright.neural.data.turns import TURNS
from meshwright.neural.devices import half_precision, on_threads, torch_device
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.image_encoders import ResNet18
from meshwright.neural.shapes.options import Options
from meshwright.neural.shapes.predictor import Predictor
from meshwright.neural.shapes.recipe import Recipe
from meshwright.neural.trainer import Run, Step

MINUTES = 10.0
_MOST_CONCLUDED = 2048


def fit(kind: type[Recipe], options: Options, corpus: Corpus, run: Run) -> tuple[Recipe, History]:
    """Train on the training side of the corpus, or go on from the run's checkpoint."""
    options, device = replace(options, up=corpus.up), torch_device(run.device)
    sides = split(corpus, options.holdout)
    shapes = sides.train
    config = {"options": asdict(options), "shapes": len(shapes)}
    card = Card(kind.name, kind.stage, config, corpus.key)
    with trainer.seeded(run.seed):
        recipe = kind(options, len(shapes))
    if not (run.checkpoint and run.checkpoint.exists()):
        for part in recipe.modules():
            if isinstance(part, ResNet18):
                part.load_pretrained()
    recipe.to(device)

    def batch_of(chosen: Array, rng: np.random.Generator) -> Batch:
        return Batch(corpus, shapes, chosen, options, rng, device)

    def losses(step: Step) -> Mapping[str, Tensor]:
        chosen = step.rng.choice(len(shapes), options.batch, replace=options.batch > len(shapes))
        turn = TURNS[step.rng.integers(len(TURNS)) * options.turns]
        batch = replace(batch_of(chosen, step.rng), progress=step.progress, turn=turn)
        with half_precision(device) if kind.halved else nullcontext():
            return recipe.losses(batch)

    def validate() -> dict[str, float]:
        rng = np.random.default_rng(run.seed)
        some = rng.permutation(len(shapes))[:_MOST_CONCLUDED]
        recipe.conclude(batch_of(some[span], rng) for span in spans(len(some), 64))
        rows = np.random.default_rng(0).permutation(sides.validation)[: kind.checked]
        if not len(rows) or not recipe.takes_input:
            return {}
        made = ((Predictor(recipe).from_corpus(corpus, row), corpus.mesh(row)) for row in rows)
        return {"validation": float(np.mean([surface_scores(*pair).chamfer for pair in made]))}

    # Data is prepared and kernels are compiled on first use, which is not to eat into the budget.
    with on_threads(run.workers.threads), torch.no_grad(), trainer.seeded(run.seed):
        recipe.eval()
        for progress in (0.0, 0.99):
            losses(Step(0, progress, np.random.default_rng(0)))
    budget, optimisers = run.or_minutes(MINUTES), recipe.optimisers()
    history = trainer.train(recipe, losses, card, budget, optimisers=optimisers, validate=validate)
    return recipe, history
