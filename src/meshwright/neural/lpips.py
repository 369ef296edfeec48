"""LPIPS (Zhang et al. 2018), version 0.1 with VGG-16."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch.nn import functional

from meshwright.errors import InputError
from meshwright.geometry import Array
from meshwright.neural import MISSING

MODEL = "timm/vgg16.tv_in1k"
MAX_PIXELS = 12_000_000
"""The first layers hold about 1.5 kB a pixel."""

_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@cache
def weights() -> dict[str, torch.Tensor]:
    """VGG's convolutions, downloaded on first use, and the linear layers of the lpips package."""
    package = find_spec("lpips")  # Importing it would import torchvision, for nothing.
    if package is None or package.origin is None:
        raise InputError(MISSING)
    linear = Path(package.origin).parent / "weights" / "v0.1" / "vgg.pth"
    found = dict(torch.load(linear, map_location="cpu", weights_only=True))
    try:
        path = hf_hub_download(MODEL, "model.safetensors")
    except Exception as error:
        raise InputError(f"LPIPS needs {MODEL} from Hugging Face: {error}") from error
    with safe_open(path, "pt") as file:
        names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
        return found | {name: file.get_tensor(name) for name in names}


def lpips(a: Array, b: Array) -> float | None:
    """Between (H, W, 3) images with values from 0 to 1; None under 16 pixels a side."""
    if min(a.shape[:2]) < 16:
        return None
    if a.shape[0] * a.shape[1] > MAX_PIXELS:
        raise InputError(f"LPIPS takes at most {MAX_PIXELS:,} pixels; shrink the images")
    layers, total = weights(), 0.0
    pair = (np.stack([a, b]) - _MEAN) / _DEVIATION
    features = torch.from_numpy(pair.astype(np.float32)).permute(0, 3, 1, 2)
    with torch.inference_mode():
        for stage, convolutions in enumerate(_STAGES):
            if stage:
                features = functional.max_pool2d(features, 2)
            for i in convolutions:
                kernel, bias = layers[f"features.{i}.weight"], layers[f"features.{i}.bias"]
                features = functional.conv2d(features, kernel, bias, padding=1).relu_()
            first, second = features / (features.norm(dim=1, keepdim=True) + 1e-10)
            gaps = first.sub_(second).square_().mean(dim=(1, 2))
            total += float(gaps @ layers[f"lin{stage}.model.1.weight"].ravel())
    return total
