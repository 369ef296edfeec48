"""Maps as GDAL and laspy read them."""

from dataclasses import replace

import laspy
import numpy as np
import pytest
import rasterio.warp
from pyproj import CRS, Transformer
from scipy.spatial import KDTree

import meshwright as mw
from meshwright.formats.geotiff import write_geotiff
from meshwright.formats.scans.las import write_las
from meshwright.geometry.crs import convert, frame_for, parse_crs
from meshwright.geometry.maps import Grid, Map
from meshwright.georef import overhead
from meshwright.georef.ground import find_ground
from meshwright.georef.maps import make_maps
from meshwright.scenes.solids import block, joined, panel

UTM, PLACE = "EPSG:32610", (552_000.0, 4_182_000.0, 30.0)
FEET, CUSTOM = "EPSG:2227", "+proj=tmerc +lat_0=37 +lon_0=-122.3 +x_0=1000 +datum=NAD83 +units=ft"


@pytest.fixture(scope="module")
def land():
    """A slope with a red roof 6 m above it about (20, 40), and three false echoes."""
    points = np.random.default_rng(0).uniform(0, 60, (12_000, 3))
    roof = np.abs(points[:, :2] - (20, 40)).max(axis=1) < 6
    points[:, 2] = 0.1 * points[:, 0] + 6 * roof
    points[:3, 2] += (-30, -20, 200)
    colours = np.where(roof[:, None], (200, 0, 0), (0, 150, 0)).astype(np.uint8)
    return mw.PointCloud(points.astype("f4"), colours=colours, frame=mw.Frame(PLACE, crs=UTM))


def sampled(path, *places):
    with rasterio.open(path) as file:
        x, y = rasterio.warp.transform(UTM, file.crs, *np.add(places, PLACE[:2]).T)
        return np.array(list(file.sample(zip(x, y, strict=True)))).squeeze()


def test_the_filter_finds_the_ground(land):
    on_ground = np.abs(land.points[:, 2] - 0.1 * land.points[:, 0]) < 0.01
    assert np.array_equal(find_ground(land.points), on_ground)


def test_the_filter_on_the_isprs_sample(data):
    cloud, ground = (mw.load(data / f"scans/airborne/samp11-utm{n}.pcd") for n in ("", "-ground"))
    tree = KDTree(ground.frame.to_world(ground.points))
    reference = tree.query(cloud.frame.to_world(cloud.points))[0] < 0.005
    assert np.mean(find_ground(cloud.points) == reference) >= 0.9


@pytest.mark.parametrize(
    ("crs", "unit", "mesh_crs"),
    [
        (None, 1, UTM),
        (FEET, 1200 / 3937, FEET),
        ("EPSG:4326", 1, UTM),
        ("EPSG:3857", 1, UTM),
        ("EPSG:26910+6360", 1200 / 3937, UTM),
        (CUSTOM, 0.3048, CUSTOM),
    ],
)
def test_lidar_is_mapped_in_the_crs_asked_for(land, tmp_path, crs, unit, mesh_crs):
    result = mw.reconstruct(land, tmp_path, crs=crs, until="cloud")
    assert result.cloud.frame.crs == parse_crs(mesh_crs)
    places = (20, 40), (40, 20)
    assert sampled(tmp_path / "dsm.tif", *places) * unit == pytest.approx([38, 34], abs=0.15)
    assert sampled(tmp_path / "dtm.tif", *places) * unit == pytest.approx([32, 34], abs=0.15)
    colours = sampled(tmp_path / "orthophoto.tif", *places)
    assert colours.tolist() == [[200, 0, 0, 255], [0, 150, 0, 255]]
    with rasterio.open(tmp_path / "dsm.tif") as file:
        assert file.read(masked=True).max() * unit < 40
        assert CRS(file.crs.to_wkt()).is_compound == CRS(crs or UTM).is_compound
    laz = laspy.read(tmp_path / "cloud.laz")
    back = Transformer.from_crs(laz.header.parse_crs().to_2d(), UTM, always_xy=True)
    points = np.column_stack([*back.transform(laz.x, laz.y), np.array(laz.z) * unit])
    assert np.abs(points - land.frame.to_world(land.points)).max() < 0.002
    assert np.mean(laz.classification == 2) == pytest.approx(0.96, abs=0.01)


def test_a_scan_without_a_crs_takes_the_one_asked_for_or_has_no_maps(land, tmp_path):
    plain = replace(land, frame=mw.Frame(PLACE))
    assert mw.reconstruct(plain, tmp_path, crs=UTM, until="cloud").cloud.frame.crs == UTM
    assert sampled(tmp_path / "dtm.tif", (40, 20)) == pytest.approx(34, abs=0.15)
    mw.reconstruct(plain, tmp_path, until="cloud")
    assert not list(tmp_path.glob("*.tif"))
    for crs, message in (("EPSG:4326", "states no CRS"), ("moon", "no known")):
        with pytest.raises(mw.InputError, match=f"--crs: .*{message}"):
            mw.reconstruct(plain, tmp_path, crs=crs)


def test_a_map_of_the_users_own_is_not_replaced(land, tmp_path):
    (tmp_path / "dtm.tif").write_text("mine")
    with pytest.raises(mw.InputError, match=r"dtm\.tif is in the way"):
        mw.reconstruct(land, tmp_path)


def test_a_mesh_is_drawn_exactly_across_tiles(land, monkeypatch):
    monkeypatch.setattr(overhead, "_TILE", 50)
    mesh = joined(
        [panel((0, 0, 0), (60, 0, 6), (0, 60, 0), 25), block((14, 34, 0), (26, 46, 8), 5)]
    )
    mesh = replace(mesh, colours=np.full((len(mesh.vertices), 3), 99, "u1"), frame=land.frame)
    dsm = make_maps(land, mesh, pixel=0.25).dsm
    rows, columns = np.mgrid[:120, :120]
    x, y = (columns + 0.5) / 2, dsm.grid.north - PLACE[1] - (rows + 0.5) / 2
    expected = 30 + np.where(np.maximum(abs(x - 20), abs(y - 40)) < 6, 8, 0.1 * x)
    assert np.abs(dsm.values - expected).max() < 0.005


def test_a_large_map_has_overviews_and_no_data(tmp_path):
    heights = np.ones((1100, 40), np.float32)
    heights[0, 0] = np.nan
    write_geotiff(Map(heights, Grid(100, 900, (0.5, 0.5), heights.shape), UTM), tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as file:
        assert (tuple(file.bounds), file.overviews(1)) == ((100, 350, 120, 900), [2])
        assert np.array_equal(file.read(1, masked=True).mask, np.isnan(heights))


def test_las_keeps_what_fits_no_field_as_extra_bytes(land, tmp_path):
    fractions = np.linspace(0, 1, len(land.points), dtype=np.float32)
    write_las(replace(land, attributes={"intensity": fractions}), tmp_path / "a.las")
    cloud = mw.load(tmp_path / "a.las")
    assert np.array_equal(laspy.read(tmp_path / "a.las").scalar_intensity, fractions)
    assert np.array_equal(cloud.colours, land.colours) and cloud.frame.crs == UTM


def test_heights_are_never_moved_between_datums_without_a_geoid():
    point = np.array([(-122.4, 37.8, 10.0)])
    try:
        assert convert(point, "EPSG:4979", "EPSG:32610+5773")[0, 2] == pytest.approx(42, abs=1)
    except mw.InputError as error:
        assert "geoid grid" in str(error)


def test_the_frame_is_the_local_utm_zone_where_a_map_distorts():
    assert frame_for("EPSG:4326", np.array([151.2, -33.9])) == "EPSG:32756"
    assert frame_for("EPSG:32629", np.array([8.5, 47.4])) == "EPSG:32632"
    assert frame_for("EPSG:2056", np.array([8.5, 47.4])) == "EPSG:2056"
