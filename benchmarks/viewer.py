"""How smoothly the viewer turns a cloud, in headless Chromium, which draws on the CPU.

python benchmarks/viewer.py [POINTS] [--screenshot FILE]
"""

import argparse
import json
import shutil
import time

import numpy as np
from playwright.sync_api import sync_playwright

from meshwright.geometry import PointCloud
from meshwright.pipeline.view import view

QUIET = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --enable-unsafe-swiftshader"
)
COUNT = """
window.drawn = [];
const draw = WebGL2RenderingContext.prototype.drawArrays;
WebGL2RenderingContext.prototype.drawArrays = function (mode, first, count) {
  if (mode === this.POINTS) window.drawn.push([performance.now(), count]);
  return draw.call(this, mode, first, count);
};
"""


def hills(count: int) -> PointCloud:
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, count)).astype(np.float32)
    return PointCloud(np.column_stack([x, y, np.sin(5 * x) * np.cos(4 * y) / 6]))


def measure(count: int, screenshot: str | None) -> dict[str, float]:
    cloud, start = hills(count), time.process_time()
    with view(cloud, port=0) as viewer, sync_playwright() as playwright:
        opening = time.process_time() - start
        path = shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=path, args=QUIET.split()).new_page()
        page.set_default_timeout(300_000)
        page.add_init_script(COUNT)
        page.goto(viewer.url)
        page.wait_for_function(f"drawn.some(([, count]) => count === {count})", polling=500)
        page.screenshot(path=screenshot)
        page.evaluate("drawn.length = 0")
        page.mouse.move(300, 360)
        page.mouse.down()
        page.mouse.move(600, 360, steps=30)
        times, counts = np.array(page.evaluate("drawn")).T
    return {
        "server_cpu_seconds_to_open": opening,
        "frames": len(counts),
        "frames_with_all_points": int(np.sum(counts == count)),
        "median_points_a_frame": np.median(counts),
        "median_ms_a_frame": np.median(np.diff(times)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=int, nargs="?", default=5_000_000)
    parser.add_argument("--screenshot")
    given = parser.parse_args()
    print(json.dumps({k: round(v, 1) for k, v in measure(given.points, given.screenshot).items()}))
