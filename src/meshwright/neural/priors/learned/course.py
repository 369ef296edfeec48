"""The lessons of one training: from a corpus and from generated parts, made once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from meshwright.compute import Workers, fingerprint
from meshwright.errors import InputError
from meshwright.formats.archives import is_archive
from meshwright.geometry import Mesh
from meshwright.neural.data import open_corpus, split
from meshwright.neural.data.cache import cache_folder, made_once
from meshwright.neural.priors.learned.lessons import Lesson, is_solid, lesson_of
from meshwright.neural.priors.learned.parts import random_part


@dataclass(frozen=True)
class Course:
    scans: int = 450
    """Of the corpus's shapes."""
    parts: int = 150
    """Generated parts, each of which is scanned three times."""
    dense: int = 120
    """More shapes, of either kind in turn, that are scanned twice, densely and with much noise."""
    holdout: float = 0.15
    """The share of each corpus that is kept for testing."""

    def __post_init__(self) -> None:
        if self.scans < 1 or min(self.parts, self.dense) < 0 or not 0 <= self.holdout < 1:
            raise InputError(
                "learned needs scans from 1, parts and dense from 0, and a holdout below 1"
            )

    def lessons(self, data: Path, workers: Workers) -> tuple[list[Lesson], str]:
        """And their fingerprint. `data` is a corpus, or a folder of archives that are corpora."""
        archives = sorted(filter(is_archive, data.iterdir())) if data.is_dir() else []
        corpora = [open_corpus(path, workers) for path in archives or [data]]
        key = fingerprint([corpus.key for corpus in corpora], vars(self))[:16]

        def fill(folder: Path) -> None:
            shapes = [(each, row) for each in corpora for row in split(each, self.holdout).train]
            order = np.random.default_rng(0).permutation(len(shapes))
            solids: list[Mesh] = []
            for corpus, row in (shapes[index] for index in order):
                if len(solids) < self.scans and is_solid(mesh := corpus.mesh(row)):
                    solids.append(mesh)
            if not solids:
                raise InputError(f"{data}: none of the meshes encloses a volume")
            self._write(solids, folder, workers)

        folder = made_once(cache_folder() / f"lessons-{key}", fill)
        return [Lesson(**np.load(path)) for path in sorted(folder.glob("*.npz"))], key

    def _write(self, solids: Sequence[Mesh], folder: Path, workers: Workers) -> None:
        def write(number: int) -> None:
            rng, dense = np.random.default_rng(number), number >= self.scans + self.parts
            generated = number % 2 if dense else number >= self.scans
            mesh = random_part(rng) if generated else solids[number % len(solids)]
            for take in range(2 if dense else 3 if generated else 1):
                lesson = lesson_of(mesh, rng, dense)
                np.savez(folder / f"{number:06}-{take}.npz", **lesson._asdict())

        workers.run("Scanning shapes", write, range(self.scans + self.parts + self.dense))
