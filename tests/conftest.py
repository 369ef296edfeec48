import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")


# Tests share the cores, and torch's idle threads would spin on them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share fixtures and kernels, so they run in one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def data():
    """The public data sets, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def own_cache_and_one_thread(tmp_path_factory):
    """Gives a context for the tests that train on meshes."""
    from meshwright.neural.devices import on_threads

    @contextmanager
    def context():
        with pytest.MonkeyPatch.context() as patch, on_threads(1):
            patch.setenv("MESHWRIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
            yield

    return context
