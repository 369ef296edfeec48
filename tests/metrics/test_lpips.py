import sys
from types import SimpleNamespace

import numpy as np
import pytest

from meshwright.errors import InputError


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in ("meshwright.neural", "meshwright.neural.lpips"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(InputError, match=r"pip install .*\[neural\]"):
        import meshwright.neural.lpips  # noqa: F401


def test_lpips_is_that_of_its_authors_package(monkeypatch):
    nn = pytest.importorskip("torch").nn
    try:
        from meshwright.neural.lpips import torch, weights

        stored = weights()
    except InputError as error:
        pytest.skip(str(error))
    from meshwright.pipeline.evaluate import evaluate

    # The package takes its network from torchvision, which has no build for every torch.
    layers, channels = [], 3
    for width, count in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]:
        for _ in range(count):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
            channels = width
        layers.append(nn.MaxPool2d(2))
    vgg = nn.ModuleDict({"features": nn.Sequential(*layers)})
    vgg.load_state_dict({name: stored[name] for name in vgg.state_dict()})
    models = SimpleNamespace(vgg16=lambda **_: vgg)
    monkeypatch.setitem(sys.modules, "torchvision", SimpleNamespace(models=models))
    from lpips import LPIPS

    a, b = np.random.default_rng(0).random((2, 40, 56, 3), "f4")
    tensors = (torch.from_numpy(image).permute(2, 0, 1)[None] for image in (a, b))
    expected = LPIPS(net="vgg", verbose=False)(*tensors, normalize=True).item()
    assert evaluate(a, b, lpips=True)["lpips"] == pytest.approx(expected, abs=1e-5)
    assert evaluate(a, a, lpips=True)["lpips"] == 0
