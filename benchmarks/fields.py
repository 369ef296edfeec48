"""The figures of docs/fields.md.

python benchmarks/fields.py lego OUT --minutes 10    PSNR of new views, and poses by iNeRF
python benchmarks/fields.py step OUT                 a training step, with kernels and without
python benchmarks/fields.py table OUT --minutes 1    every recipe at an equal budget of CPU time
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

import meshwright as mw
from meshwright.compute import Workers
from meshwright.formats.layouts import read_cameras
from meshwright.formats.photos import open_photo
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.tree import Tree
from meshwright.metrics.images import psnr
from meshwright.neural.devices import on_threads
from meshwright.neural.fields import fit_field, open_field, operations
from meshwright.neural.fields.inerf import find_pose, rough_pose
from meshwright.neural.fields.meshing import mesh_of
from meshwright.neural.fields.recipes import RECIPES
from meshwright.neural.trainer import Run
from meshwright.render import rasterise, render
from meshwright.scenes import demo_scene

LEGO = Path(__file__).resolve().parents[2] / "shared/data/photos/nerf-lego"


def lego(out, minutes, workers):
    started, checkpoint = time.monotonic(), out / "lego.safetensors"
    history = mw.train("instant-ngp", LEGO, checkpoint, minutes=minutes, threads=workers.threads)
    print(f"{history.steps} steps; {time.monotonic() - started:.0f} s with cameras and stereo")
    field, cameras, scores = (
        open_field(checkpoint),
        read_cameras(LEGO / "transforms_test.json").cameras,
        [],
    )
    for camera in cameras:
        true = np.asarray(Image.open(LEGO / camera.name)) / 255
        scores.append(
            psnr(field.draw(camera).colour / 255, 1 + true[..., 3:] * (true[..., :3] - 1))
        )
    print(f"{np.mean(scores):.2f} dB over {len(scores)} test views")

    axes = Rotation.random(8, rng=0).apply([1, 0, 0])
    for i, (true, axis) in enumerate(zip(cameras[::3], axes, strict=False)):
        turn = Rotation.from_rotvec(np.radians(10) * axis).as_matrix()
        rotation, centre = true.rotation @ turn.T, true.centre if i % 2 else turn @ true.centre
        guess = replace(true, cam_from_world=np.column_stack([rotation, -rotation @ centre]))
        photo, started = open_photo(LEGO / true.name, true.name), time.process_time()
        found = find_pose(field, photo, rough_pose(field, photo, [guess]))
        angle = np.degrees(Rotation.from_matrix(found.rotation @ true.rotation.T).magnitude())
        print(
            f"10 degrees about the {'camera' if i % 2 else 'subject'}: {angle:.2f} degrees and "
            f"{np.linalg.norm(found.centre - true.centre):.3f} off, "
            f"in {time.process_time() - started:.1f} CPU s"
        )


def generated(workers):
    scene = demo_scene(size=(480, 360), seed=7)
    photos = scene.photos(workers)
    model = scene.model(photos)
    return scene, (photos, model, mw.estimate_depths(photos, model, workers=workers))


def step(out, minutes, workers):
    """Both go on for 40 steps from one checkpoint, which has had 200."""
    _, evidence = generated(workers)
    for method in ("instant-ngp", "neus"):
        start, seconds = out / f"step-{method}.safetensors", []
        run = Run(steps=200, workers=workers, checkpoint=start, clock=time.process_time)
        before = fit_field(*evidence, method, run).history.seconds
        for kernels in (operations.BY_DEVICE, {}):
            copy = start.with_name("step.safetensors")
            copy.write_bytes(start.read_bytes())
            usual, operations.BY_DEVICE = operations.BY_DEVICE, kernels
            after = fit_field(*evidence, method, replace(run, steps=240, checkpoint=copy)).history
            operations.BY_DEVICE = usual
            seconds.append((after.seconds - before) / 40)
        ours, plain = (1000 * each for each in seconds)
        print(f"{method}: {ours:.0f} CPU ms a step, {plain:.0f} plain: {plain / ours:.1f} times")


def table(out, minutes, workers):
    scene, evidence = generated(workers)
    true, visible = Tree.of(scene.mesh), scene.visible_points(30_000)
    pixel = np.median(scene.cameras[0].project(visible)[1]) / scene.cameras[0].intrinsics.focal
    print("| Recipe | Steps | PSNR, dB | Accuracy, px | Completeness, px |\n|---|---|---|---|---|")
    pictures = []
    for method in ["stereo alone", *(name for name in RECIPES if name != "inerf")]:
        if method in RECIPES:
            run = Run(
                minutes, None, 0, "cpu", out / f"{method}.safetensors", workers, time.process_time
            )
            field = fit_field(*evidence, method, run)
            mesh, steps = mesh_of(field, workers), field.history.steps
            drawn = [field.draw(camera).colour for camera in scene.withheld]
        else:
            mesh, steps = mw.extract_surface(mw.fuse_tsdf(evidence[2], workers=workers)), ""
            painted = mw.paint(mesh, evidence[0], scene.cameras, workers=workers)
            drawn = [render(painted, camera, background=scene.sky) for camera in scene.withheld]
        pairs = zip(drawn, scene.withheld, strict=True)
        score = np.mean([psnr(ours / 255, scene.picture(camera) / 255) for ours, camera in pairs])
        seen = np.vstack([_seen_points(mesh, camera) for camera in scene.withheld])
        gaps = nearest(seen, true, workers)[0], nearest(visible, Tree.of(mesh), workers)[0]
        accuracy, completeness = (np.minimum(each / pixel, 20).mean() for each in gaps)
        print(
            f"| {method} | {steps} | {score:.1f} | {accuracy:.2f} | {completeness:.2f} |",
            flush=True,
        )
        picture = Image.fromarray(np.vstack([drawn[0], render(mesh, scene.withheld[0], clay=True)]))
        ImageDraw.Draw(picture).text((10, 8), method, "black", font_size=28)
        pictures.append(np.asarray(picture.resize((320, 480))))
    Image.fromarray(np.vstack([np.hstack(pictures[:5]), np.hstack(pictures[5:])])).save(
        out / "fields.jpg", quality=85
    )


def _seen_points(mesh, camera):
    depth = rasterise(mesh, camera).depth[::2, ::2]
    return camera.unproject(2 * np.argwhere(depth)[:, ::-1] + 0.5, depth[depth > 0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    jobs = {"lego": lego, "step": step, "table": table}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    workers = Workers(arguments.threads)
    with on_threads(workers.threads):
        jobs[arguments.job](arguments.out, arguments.minutes, workers)
