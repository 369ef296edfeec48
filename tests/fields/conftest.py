from functools import cache
from importlib.util import find_spec

import pytest

from meshwright.compute import Workers
from meshwright.scenes import demo_scene

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="package")
def scene():
    return demo_scene(size=(96, 72), views=18)


@pytest.fixture(scope="package")
def evidence(scene):
    """Photos, their sparse model and exact depth maps."""
    photos = scene.photos()
    return photos, scene.model(photos), [scene.depth_map(camera) for camera in scene.cameras]


@pytest.fixture(scope="package")
def fit(evidence):
    """Fits a recipe in about a second, once for each set of arguments."""
    from meshwright.neural.fields import fit_field, fitting
    from meshwright.neural.fields.recipes import RECIPES
    from meshwright.neural.trainer import Run

    @cache
    def fit(method, steps=None, box=None, **options):
        steps = steps or (150 if RECIPES[method].renderer == "density" else 70)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fitting, "SAMPLES", 2048)
            return fit_field(*evidence, method, Run(steps=steps, workers=Workers(1)), options, box)

    return fit
