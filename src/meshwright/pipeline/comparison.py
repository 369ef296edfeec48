"""Training several recipes at one budget, and scoring them on the same held-out shapes."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from meshwright.compute import Progress, fingerprint
from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.pipeline.learning import Options, checked_run
from meshwright.pipeline.settings import Device

HOLDOUT = 0.15
_MARK = Path("work", "comparison.json")


def compare(
    data: str | PathLike[str],
    methods: Sequence[str] | Mapping[str, Options],
    out: str | PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    cpu_time: bool = False,
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    options: Options | None = None,
) -> list[dict[str, Any]]:
    """Write checkpoints, table.md, scores.json and sheet.png, and return the rows. It resumes.

    Args:
        methods: names, or options for each of some labels. A label is NAME or NAME:ANYTHING.
        minutes: for each recipe; 1 by default.
        cpu_time: count the minutes on this process's CPU clock, over all its threads.
        options: for all recipes.
    """
    from meshwright.neural.data import open_corpus
    from meshwright.neural.devices import on_threads
    from meshwright.neural.shapes.examination import Examination
    from meshwright.neural.shapes.predictor import Predictor
    from meshwright.neural.shapes.recipe import recipe_named
    from meshwright.neural.shapes.training import fit

    run = checked_run(
        threads, progress, None, minutes=minutes, steps=steps, seed=seed, device=device
    )
    run = replace(run.or_minutes(1), clock=time.process_time if cpu_time else time.monotonic)
    asked = methods if isinstance(methods, Mapping) else {name: {} for name in methods}
    kinds = {label: recipe_named(label.split(":")[0]) for label in asked}
    common = {"holdout": HOLDOUT, **(options or {})}
    chosen = {label: kinds[label].choose({**common, **asked[label]}) for label in asked}
    if len(splits := {(each.holdout, each.up) for each in chosen.values()}) != 1:
        raise InputError("name at least one recipe, and give all the same holdout and up")
    ((holdout, up),) = splits
    folder = _Folder(Path(out), [run.minutes and float(run.minutes), steps, cpu_time, seed])
    exam = Examination(corpus := open_corpus(Path(data), run.workers, up), holdout)

    rows: list[dict[str, Any]] = []
    with on_threads(run.workers.threads):
        for label, own in chosen.items():
            path = folder.path / (re.sub(r"[^\w+=.-]", "_", label) + ".safetensors")
            folder.claim()
            recipe, history = fit(kinds[label], own, corpus, replace(run, checkpoint=path))
            key = corpus.key, label, own, history.steps, history.seconds, seed
            scored = folder.kept(key, partial(exam.of_recipe, label, Predictor(recipe, seed)))
            rows += [{**row, "steps": history.steps, "seconds": history.seconds} for row in scored]
        needed = {
            "reconstruction": any(each.task != "sampling" for each in chosen.values()),
            "images": any(each.from_images for each in chosen.values()),
            "sampling": any(each.task == "sampling" for each in chosen.values()),
        }
        for kind in filter(needed.get, needed):
            rows += folder.kept((corpus.key, holdout, kind), partial(exam.of_baselines, kind))
    rows.sort(key=lambda row: "coverage" in row["scores"])
    return folder.report(rows, exam.true_strip())


class _Folder:
    """OUT. It is ours if it was empty when we first wrote to it, and it keeps to one budget."""

    def __init__(self, path: Path, budget: list[Any]) -> None:
        self.path, self.budget = path, json.dumps(budget)
        is_free = not path.exists() or (path.is_dir() and not any(path.glob("[!.]*")))
        if not (is_free or (path / _MARK).is_file()):
            raise InputError(f"{path}: is neither empty nor from an earlier comparison")
        if not is_free and (path / _MARK).read_text(encoding="utf-8") != self.budget:
            raise InputError(f"{path}: was begun with another budget or seed; use a new folder")

    def claim(self) -> None:
        self._write(_MARK, self.budget)

    def kept(self, key: object, score: Callable[[], Sequence[Any]]) -> list[dict[str, Any]]:
        """The rows that `score` gives, which is called only the first time."""
        name = Path("work", f"{fingerprint(key)}.json")
        if not (self.path / name).is_file():
            rows = [{**vars(result), "strip": result.strip.tolist()} for result in score()]
            self._write(name, json.dumps(rows, separators=(",", ":")))
        return json.loads((self.path / name).read_bytes())

    def report(self, rows: list[dict[str, Any]], truth: Any) -> list[dict[str, Any]]:
        import numpy as np

        from meshwright.report.comparison import picture_sheet, tables

        labels = (f"{row['name'].split(':')[0]}\n{row['task']}" for row in rows)
        strips = (np.array(row.pop("strip"), np.uint8) for row in rows)
        with atomic_path(self.path / "sheet.png") as temporary:
            picture_sheet([("truth", truth), *zip(labels, strips, strict=True)]).save(temporary)
        self._write(Path("scores.json"), json.dumps(rows, indent=2))
        self._write(Path("table.md"), tables(rows))
        return rows

    def _write(self, name: Path, text: str) -> None:
        with atomic_path(self.path / name) as temporary:
            temporary.write_text(text, encoding="utf-8")
