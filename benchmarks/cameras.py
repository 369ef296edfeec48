"""Estimate cameras from photos alone, and print time, memory and error beside pycolmap's.

python benchmarks/cameras.py fountain-P11 --peer
python benchmarks/cameras.py fountain-P11 --features sift harris orb

A data set is a folder, or a name in SHARED/data/photos. Where it has cameras of its own, errors are
against those after the best similarity, in its units. CPU seconds leave out imports on both sides.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import psutil

from meshwright import sfm
from meshwright.align.similarity import fit_similarity
from meshwright.compute import Workers
from meshwright.formats.colmap import read_colmap, write_colmap
from meshwright.formats.layouts import open_capture
from meshwright.geometry import SparseModel
from meshwright.geometry.arrays import transformed
from meshwright.pipeline.methods import METHODS
from meshwright.pipeline.stages import one_thread_each

SHARED = Path(__file__).resolve().parents[2] / "shared"
DETECTORS = {method.name: method for method in METHODS if method.stage == "features"}


def run_tool(options: argparse.Namespace, name: str, *arguments: object) -> dict[str, float]:
    command = [sys.executable, options.shared / "tools" / name, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def peak_megabytes(finished: Event) -> int:
    peak = 0
    while not finished.wait(0.05):
        peak = max(peak, psutil.Process().memory_info().rss)
    return peak // 10**6


def run_ours(
    folder: Path, out: Path, features: str, options: argparse.Namespace
) -> dict[str, float]:
    workers, finished = Workers(options.threads), Event()
    mapper = options.mapper and getattr(sfm, f"map_{options.mapper}")
    detector, detecting = DETECTORS[features].load(), []
    detector(np.zeros((64, 64, 3), np.uint8), None)  # Compiles.

    def timed(pixels: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        start, found = time.thread_time(), detector(pixels, mask)
        detecting.append(time.thread_time() - start)
        return found

    with ThreadPoolExecutor(1) as watcher, one_thread_each():
        peak, start = watcher.submit(peak_megabytes, finished), time.process_time()
        try:
            photos = open_capture(folder, workers=workers, use_cameras=False).photos
            write_colmap(
                sfm.estimate_cameras(photos, features=timed, mapper=mapper, workers=workers), out
            )
        finally:
            finished.set()
    return {
        "cpu_s": time.process_time() - start,
        "detector_s": sum(detecting),
        "peak_mb": peak.result(),
    }


def judge(out: Path, truth: SparseModel | None) -> dict[str, float]:
    model = read_colmap(out)
    figures = {"registered": len(model.cameras), "points": len(model.points)}
    figures["reprojection_px"] = model.reprojection_errors().mean()
    if truth:
        known = {Path(camera.name).name: camera.centre for camera in truth.cameras}
        here = np.array([camera.centre for camera in model.cameras])
        there = np.array([known[Path(camera.name).name] for camera in model.cameras])
        errors = np.linalg.norm(transformed(fit_similarity(here, there), here) - there, axis=1)
        figures["centre_error"] = errors.mean()
        figures["percent_of_extent"] = 100 * errors.mean() / np.ptp(there, axis=0).max()
    return figures


def compare(folder: Path, options: argparse.Namespace, scratch: Path) -> None:
    capture = open_capture(folder)
    print(f"{folder.name}: {len(capture.photos)} photos")
    runs = {
        name: (run_ours(folder, scratch / name, name, options), scratch / name)
        for name in options.features
    }
    if options.peer:
        photos = (folder / capture.photos[0].name).parent
        usage = run_tool(options, "run_peer.py", "sfm", photos, scratch / "peer")
        runs["pycolmap"] = {"cpu_s": usage["cpu_s"]}, scratch / "peer" / "0"
    for name, (figures, out) in runs.items():
        figures |= judge(out, capture.model)
        if (folder / "gt_dense_cameras").is_dir():
            figures["scorer_mm"] = run_tool(options, "score.py", "cameras", out, folder)[
                "centre_error_mm"
            ]
        print(f"  {name:14}", *(f"{key} {round(v, 4):g}" for key, v in figures.items()), sep="  ")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data_sets", nargs="+", type=Path)
    parser.add_argument("--peer", action="store_true", help="also run pycolmap at its defaults")
    parser.add_argument("--features", nargs="+", choices=DETECTORS, default=["sift"])
    parser.add_argument("--mapper", choices=("incremental", "global"))
    parser.add_argument("--threads", type=int, help="ours; by default one per core")
    parser.add_argument("--shared", type=Path, default=SHARED, help="tools/ and data/")
    options = parser.parse_args()
    for name in options.data_sets:
        with TemporaryDirectory() as scratch:
            folder = name if name.is_dir() else options.shared / "data" / "photos" / name
            compare(folder, options, Path(scratch))


if __name__ == "__main__":
    main()
