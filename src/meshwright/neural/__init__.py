"""The learned methods: parts, recipes and one trainer. Nothing else imports torch."""

import os
from importlib.util import find_spec

from meshwright.errors import InputError

MISSING = "this needs the neural extra. In meshwright's source folder, run: pip install '.[neural]'"

if not all(map(find_spec, ("torch", "safetensors", "huggingface_hub"))):
    raise InputError(MISSING)

# Torch's idle threads would spin for milliseconds on the cores that our kernels need next.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
