"""Neural surfaces from points, beside Poisson.

python benchmarks/priors.py abc               the shipped prior on five noisy CAD scans
python benchmarks/priors.py sparse            on 3,000 noisy points of held-out shapes
python benchmarks/priors.py turned            with the input rotated and scaled
python benchmarks/priors.py speed 20000 200000
python benchmarks/priors.py table FOLDER      every method; FOLDER keeps checkpoints and meshes
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from scans import BESIDE, ours, run
from scipy.spatial.transform import Rotation

import meshwright as mw
from meshwright.clouds import prepare_cloud
from meshwright.compute import Workers
from meshwright.metrics.surfaces import surface_scores
from meshwright.neural.data import open_corpus, split
from meshwright.neural.devices import on_threads
from meshwright.neural.priors.fitted.fitting import FittedMethod
from meshwright.neural.priors.learned.lessons import is_solid
from meshwright.neural.priors.learned.surface import learned_surface
from meshwright.neural.shapes.recipe import recipe_named
from meshwright.neural.shapes.training import fit
from meshwright.neural.trainer import Run
from meshwright.pipeline.methods import choose
from meshwright.scenes.scanner import Scanner, scan
from meshwright.surface import poisson_surface

ONE = Workers(1)
HOLDOUT = 0.15
FITTED = ("siren", "sal", "ndf", "dude", "point2mesh")
TRAINED = ("occnet", "im-net", "deepsdf", "convonet", "if-net", "lig", "deepls", "points2surf")


def scores(mesh, truth):
    """Chamfer distance in percent of the longest side, and the F-score at 1 % of it."""
    percent = np.ptp(truth.vertices, axis=0).max() / 100
    found = surface_scores(mesh, truth, percent, 10_000)
    return found.chamfer / percent, 100 * found.f_score


def held_out(options, name, count):
    """The first solids of a corpus's test side, in a fixed random order."""
    corpus = open_corpus(options.shared / "data" / "corpora" / f"{name}.tar.gz", ONE)
    rows = np.random.default_rng(0).permutation(split(corpus, HOLDOUT).test)
    return corpus, list(islice(filter(is_solid, map(corpus.mesh, rows)), count))


def sparse_scan(mesh):
    return mw.PointCloud(scan(mesh, Scanner(3000, 0.005)).points, frame=mesh.frame)


def both(cloud):
    prepared = prepare_cloud(cloud, workers=ONE).cloud
    return learned_surface(prepared, scan=cloud, workers=ONE), poisson_surface(prepared)


def abc_pairs(options):
    folder = options.shared / "data" / "scans" / "abc"
    return zip(sorted(folder.glob("04*/*.ply")), sorted(folder.glob("03*/*.ply")), strict=True)


def abc(options, folder):
    print("Chamfer, F-score at 1 %, CPU seconds of the command")
    rows, scorer = [], options.shared / "tools" / "score.py"
    for points, truth in abc_pairs(options):
        out = folder / points.stem
        seconds = ours(points, out, "--method", "learned", "--threads", 1)
        found = json.loads(run(sys.executable, scorer, "surface", out / "mesh.ply", truth)[1])
        rows.append((found["chamfer"], found["f_1"], seconds))
        print(points.stem[:8], np.round(rows[-1], 3), flush=True)
    print("mean    ", np.mean(rows, axis=0).round(3))


def sparse(options, folder):
    print("Chamfer and F-score at 1 %, of learned and of poisson")
    sets = {"meshes": map(mw.load, sorted((options.shared / "data" / "meshes").glob("*.ply")))}
    sets |= {name: held_out(options, name, 8)[1] for name in ("kenney", "base-meshes")}
    for name, truths in sets.items():
        rows = np.array([[scores(m, truth) for m in both(sparse_scan(truth))] for truth in truths])
        print(f"{name:12}", rows.mean(axis=0).round(3).ravel(), rows[:, 0, 1].round(), flush=True)


def turned(options, folder):
    print("Chamfer as given, and rotated and scaled")
    rows = []
    for number, (points, truth) in enumerate(abc_pairs(options)):
        cloud, truth, row = mw.load(points), mw.load(truth), []
        turn = Rotation.random(rng=number).as_matrix() * (0.013, 740, 3.3, 0.4, 29)[number]
        for matrix in (np.eye(3), turn):
            mesh = learned_surface(mw.PointCloud((cloud.points @ matrix).astype("f4")), workers=ONE)
            row.append(
                scores(replace(mesh, vertices=mesh.vertices @ np.linalg.inv(matrix)), truth)[0]
            )
        rows.append(row)
        print(np.round(row, 3), f"{row[1] / row[0] - 1:+.1%}", flush=True)
    print("mean", np.mean(rows, axis=0).round(3))


def speed(options, folder):
    print("points, CPU seconds of the command, MB, Chamfer")
    truth = mw.load(options.shared / "data" / "meshes" / "goathead.ply")
    for count in map(int, options.arguments):
        points, out = folder / f"{count}.ply", folder / str(count)
        mw.PointCloud(scan(truth, Scanner(count, 0.001)).points).save(points)
        seconds = ours(points, out, "--method", "learned", "--threads", 1)
        stages = json.loads((out / "report.json").read_text())["stages"]
        peak, found = (
            max(s["peak_memory_mb"] for s in stages),
            scores(mw.load(out / "mesh.ply"), truth),
        )
        print(f"{count:11,}{seconds:8.1f}{peak:7,}{found[0]:8.3f}", flush=True)


def table(options, folder):
    folder, names = Path(options.arguments[0]), options.arguments[1:]
    folder.mkdir(exist_ok=True)
    corpus, truths = held_out(options, "kenney", 6)
    scans = [sparse_scan(truth) for truth in truths]
    clouds = [prepare_cloud(each, workers=ONE).cloud for each in scans]
    for name in names or ("poisson", "learned", *FITTED, *TRAINED):
        method, more, rows = choose(name)["surface"].load(), {}, []
        if name in TRAINED:
            kind, more = recipe_named(name), {"checkpoint": folder / f"{name}.safetensors"}
            budget = Run(options.train / 60, workers=ONE, clock=time.process_time, **more)
            fit(kind, kind.choose({"holdout": HOLDOUT}), corpus, budget)
        for number, (raw, cloud, truth) in enumerate(zip(scans, clouds, truths, strict=True)):
            started = time.process_time()
            if isinstance(method, FittedMethod):
                mesh = method.within(
                    cloud, Run(options.fit / 60, workers=ONE, clock=time.process_time)
                )
            else:
                mesh = method(cloud, **({"scan": raw} if name == "learned" else more), workers=ONE)
            seconds = time.process_time() - started
            rows.append((*scores(mesh, truth), seconds))
            mesh.save(folder / f"{name}-{number}.ply")
        (chamfer, f_score, _), seconds = np.mean(rows, axis=0), np.median(rows, axis=0)[2]
        print(f"| `{name}` | {chamfer:.2f} | {f_score:.1f} | {seconds:.1f} |", flush=True)


def main():
    measures = {each.__name__: each for each in (abc, sparse, turned, speed, table)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--shared", type=Path, default=BESIDE / "shared")
    parser.add_argument("--train", type=float, default=45, help="CPU seconds for each recipe")
    parser.add_argument("--fit", type=float, default=6, help="CPU seconds for each scan")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, on_threads(1):
        measures[options.measure](options, Path(folder))


if __name__ == "__main__":
    main()
