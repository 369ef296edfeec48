"""Train the prior that ships, and write its weights into the package.

python scripts/train_prior.py CORPORA WORK.safetensors

CORPORA is a folder with kenney.tar.gz and base-meshes.tar.gz. A rerun resumes from WORK.
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

import meshwright as mw
from meshwright.neural.checkpoint import read_checkpoint, write_checkpoint
from meshwright.neural.priors.learned.surface import WEIGHTS

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    corpora, work = map(Path, sys.argv[1:])
    mw.train("learned", corpora, work, threads=1)
    trained = read_checkpoint(work)
    halved = {name: weights.half() for name, weights in trained.weights.items()}
    write_checkpoint(replace(trained, weights=halved, optimiser={}), WEIGHTS)
