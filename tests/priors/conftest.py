import pytest

pytest.importorskip("torch")


from meshwright.clouds import prepare_cloud
from meshwright.geometry import PointCloud
from meshwright.scenes.scanner import Scanner, scan
from meshwright.scenes.solids import ball, block


@pytest.fixture(scope="package", autouse=True)
def _isolated(own_cache_and_one_thread):
    with own_cache_and_one_thread():
        yield


@pytest.fixture(scope="package")
def box():
    return block((3, 0, 0), (4, 0.6, 0.4), 9)


@pytest.fixture(scope="package")
def box_scan(box):
    return PointCloud(scan(box, Scanner(1000, 0.006)).points)


@pytest.fixture(scope="package")
def prepared_box(box_scan):
    return prepare_cloud(box_scan).cloud


@pytest.fixture(scope="package")
def solids(tmp_path_factory, box):
    """A folder of a box and a ball."""
    folder = tmp_path_factory.mktemp("solids")
    box.save(folder / "box.ply")
    ball((0, 0, 0), 1, rows=10).save(folder / "ball.ply")
    return folder
