"""Training data from any folder of meshes. See docs/shapes.md."""

from meshwright.neural.data.corpus import Corpus, open_corpus
from meshwright.neural.data.placement import REACH, Placement
from meshwright.neural.data.splits import Split, split

__all__ = ["REACH", "Corpus", "Placement", "Split", "open_corpus", "split"]
