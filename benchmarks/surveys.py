"""Georeferencing and maps: two drone flights, a generated one with exact truth, and lidar.

python benchmarks/surveys.py OUT [beach] [copr] [flight] [ground] [tiles] [precision] [large]

Results stay in OUT, to be looked at. Maps are read by GDAL, through rasterio. Lengths are metres.
"""

import argparse
import time
from pathlib import Path

import laspy
import numpy as np
import rasterio
from rasterio.transform import rowcol
from rasterio.warp import transform
from scipy.spatial import KDTree

import meshwright as mw
from meshwright.align.similarity import affine
from meshwright.geometry import Camera, Intrinsics, SparseModel
from meshwright.geometry.control import Control, Fix
from meshwright.georef.maps import make_maps
from meshwright.georef.place import georeference
from meshwright.pipeline.meter import measured
from meshwright.render import rasterise, render
from meshwright.scenes import demo_scene
from meshwright.scenes.flight import survey_flight


def run(source: Path, options: argparse.Namespace, name: str, **settings) -> mw.Reconstruction:
    start = time.process_time()
    result = mw.reconstruct(source, options.out / name, threads=options.threads, **settings)
    stages = result.report["stages"]
    ours = {s["name"]: s["cpu_seconds"] for s in stages if s["name"] in ("survey", "maps")}
    print(f"{name}: {time.process_time() - start:.1f} CPU s, of which {ours}")
    for key in ("ground_pixel", "gps", "control", "leave_one_out", "check", "rejected"):
        if found := result.report["survey"].get(key):
            print(f"  {key}: {found}")
    return result


def rms(errors: np.ndarray) -> str:
    return f"{np.sqrt(np.mean(np.square(errors))):.3f}"


def values_at(file: rasterio.DatasetReader, points: np.ndarray) -> np.ma.MaskedArray:
    """(bands, N), masked where the map has nothing."""
    cells = np.array(rowcol(file.transform, points[:, 0], points[:, 1])).T
    inside = np.clip(cells, 0, np.subtract(file.shape, 1))
    values = file.read(masked=True)[:, inside[:, 0], inside[:, 1]]
    values[:, (cells != inside).any(axis=1)] = np.ma.masked
    return values


def beach(options: argparse.Namespace) -> None:
    """The barometer held the drone level, so a dome shows as a bow in the cameras' heights."""
    folder = options.shared / "data" / "photos" / "drone-brighton-beach"
    result = run(folder, options, "beach")
    photos = {photo.name: photo for photo in mw.open_capture(folder).photos}
    tags = [photos[camera.name].geotag for camera in result.cameras]
    centres = np.array([camera.centre for camera in result.cameras])
    plan = centres[:, :2] - centres[:, :2].mean(axis=0)
    squares = np.sum(plan**2, axis=1)
    terms = np.column_stack([np.ones(len(plan)), plan, squares / squares.max()])
    bow = np.linalg.lstsq(terms, centres[:, 2] - [tag.altitude for tag in tags])[0][-1]
    print(f"  bow at {np.sqrt(squares.max()):.0f} m from the middle: {bow:.2f}")
    with rasterio.open(options.out / "beach" / "orthophoto.tif") as file:
        degrees = [tag.longitude for tag in tags], [tag.latitude for tag in tags]
        under = np.column_stack(transform("EPSG:4326", file.crs, *degrees))
        apart = np.linalg.norm(under - centres[:, :2], axis=1).mean()
        print(f"  {file.crs}; cameras from where GDAL puts their tags: {apart:.2f}")
        green = values_at(file, result.model.points)[1]
        shown = ~green.mask
        agreement = np.corrcoef(green.compressed(), result.model.colours[shown, 1])[0, 1]
        print(f"  correlation of the orthophoto with the sparse points' colours: {agreement:.2f}")


def copr(options: argparse.Namespace) -> None:
    folder = options.shared / "data" / "photos" / "drone-copr-gcp"
    for row in run(folder, options, "copr", quality="draft").report["survey"]["targets"]:
        print("  {name}: {role}, left out {leave_one_out}".format(**row))


def flight(options: argparse.Namespace) -> None:
    truth, folder = survey_flight(), options.out / "flight-input"
    if not (folder / "gcp_list.txt").exists():
        truth.save(folder)
    run(folder, options, "flight")
    targets = truth.on_map(truth.targets)
    with rasterio.open(options.out / "flight" / "orthophoto.tif") as file:
        red, green, blue, _ = file.read().astype(int)
        plates = np.column_stack(file.xy(*np.nonzero(np.minimum(red, blue) - green > 90)))
    found = [plates[np.abs(plates - at).max(axis=1) < 1.5].mean(axis=0) for at in targets[:, :2]]
    apart = np.linalg.norm(found - targets[:, :2], axis=1)
    print(f"  targets in the orthophoto: RMSE {rms(apart)}")
    bare = truth.on_map(truth.scene.parts[0][0].vertices[::7].astype(float))
    for name in ("dsm", "dtm"):
        with rasterio.open(options.out / "flight" / f"{name}.tif") as file:
            errors = (values_at(file, bare)[0] - bare[:, 2]).compressed()
        median = np.median(np.abs(errors))
        print(f"  {name} from the bare ground: RMSE {rms(errors)}, median {median:.3f}")


def ground(options: argparse.Namespace) -> None:
    folder = options.shared / "data" / "scans" / "airborne"
    run(folder / "samp11-utm.pcd", options, "ground", crs="EPSG:32632")
    found = laspy.read(options.out / "ground" / "cloud.laz")
    reference = mw.load(folder / "samp11-utm-ground.pcd")
    is_ground = KDTree(reference.frame.to_world(reference.points)).query(found.xyz)[0] < 0.005
    agree = is_ground == (found.classification == 2)
    print(f"  {agree.mean():.1%} of {len(agree):,} points agree with the reference")


def tiles(options: argparse.Namespace) -> None:
    """Time and memory of the maps alone, on rolling land with ten points a square metre."""
    for count in (10**6, 10**7):
        random, log = np.random.default_rng(0), []
        points = random.random((count, 3), np.float32) * np.float32(np.sqrt(count / 10))
        points[:, 2] = 3 * np.sin(points[:, 0] / 40) + 8 * (random.random(count) < 0.2)
        frame = mw.Frame((500_000.0, 5_000_000.0, 0.0), crs="EPSG:32632")
        with measured("maps", log):
            make_maps(mw.PointCloud(points, frame=frame), workers=mw.Workers(options.threads))
        print(f"{count:,} points: {log[0]['cpu_seconds']} CPU s, {log[0]['peak_memory_mb']} MB")


def precision(options: argparse.Namespace) -> None:
    """The same cameras about zero and at map coordinates must give equally good meshes."""
    scene = demo_scene((320, 240), 8)
    photos, workers = scene.photos(), mw.Workers(options.threads)
    model, truth = scene.model(photos), scene.depth(scene.cameras[0])
    for origin in np.array([(0, 0, 0), (500_000.3, 5_000_000.7, 400.1)]):
        moved = model.moved(affine(np.eye(3), origin))
        depths = mw.estimate_depths(photos, moved, workers=workers)
        mesh = mw.extract_surface(mw.fuse_tsdf(depths, workers=workers), workers=workers)
        mesh = mw.paint(mesh, photos, moved.cameras, workers=workers)
        found = rasterise(mesh, moved.cameras[0]).depth
        seen = (found > 0) & (truth > 0)
        levels = np.abs(render(mesh, moved.cameras[0]).astype(float) - photos[0].read())[
            seen
        ].mean()
        error = 1000 * np.median(np.abs(found - truth)[seen])
        print(f"about {origin}: {error:.2f} mm in depth, {levels:.1f} grey levels")


def large(options: argparse.Namespace) -> None:
    """The adjustment alone, for blocks of photos with 1,000 ties each and GPS."""
    lens, random = Intrinsics(4000, 3000, 3600, 3600, 2000, 1500), np.random.default_rng(0)
    for side in (10, 32):
        centres = np.array([(20.0 * x, 15.0 * y, 60) for x in range(side) for y in range(side)])
        cameras = tuple(
            Camera.looking_at(str(i), lens, at, at + random.normal((0, 0, -60)), np.eye(3)[1])
            for i, at in enumerate(centres)
        )
        points = random.uniform((0, 0, -3), (20 * side, 15 * side, 3), (150 * side**2, 3))
        seen = KDTree(points[:, :2]).query_ball_point(centres[:, :2], 24)
        pixels = np.vstack(
            [c.project(points[rows])[0] for c, rows in zip(cameras, seen, strict=True)]
        )
        tracks = np.concatenate(seen), np.repeat(np.arange(side**2), list(map(len, seen)))
        model = SparseModel(
            cameras, points, points.astype("u1"), *tracks, random.normal(pixels, 0.5)
        )
        tagged = random.normal(centres + np.array([680_000, 5_000_000, 0]), 1.0)
        fixes = tuple(Fix(str(i), tuple(at)) for i, at in enumerate(tagged))
        with measured("survey", log := []):
            georeference(model, Control("EPSG:32632", fixes), np.eye(3)[2])
        print(f"{side**2} photos: {log[0]['cpu_seconds']} CPU s, {log[0]['peak_memory_mb']} MB")


def main() -> None:
    parts = {part.__name__: part for part in (beach, copr, flight, ground, tiles, precision, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", help="by default all")
    parser.add_argument("--threads", type=int, help="by default one per core")
    shared = Path(__file__).resolve().parents[2] / "shared"
    parser.add_argument("--shared", type=Path, default=shared, help="it holds data/")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
