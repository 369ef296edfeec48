"""What the viewer asks of a browser for a large cloud, while it is turned and at rest.

python benchmarks/viewer.py [POINTS] [--screenshot FILE]

Headless Chromium draws on the CPU, so this counts points, and says nothing of a GPU's frame rate.
"""

import argparse
import json
import shutil
import time

import numpy as np
from playwright.sync_api import sync_playwright

from meshwright.geometry import PointCloud
from meshwright.pipeline.view import view
from meshwright.report.viewer import layers

QUIET = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --enable-unsafe-swiftshader"
)
SIZE = {"width": 800, "height": 500}
COUNT = """
window.drawn = [];
const draw = WebGL2RenderingContext.prototype.drawArrays;
WebGL2RenderingContext.prototype.drawArrays = function (mode, first, count) {
  if (mode === this.POINTS) window.drawn.push(count);
  return draw.call(this, mode, first, count);
};
"""


def hills(count: int) -> PointCloud:
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, count)).astype(np.float32)
    return PointCloud(np.column_stack([x, y, np.sin(5 * x) * np.cos(4 * y) / 6]))


def measure(count: int, screenshot: str | None) -> dict[str, float]:
    layers.STILL_SECONDS = 3600  # The gaps between such slow frames would pass for rest.
    cloud, start = hills(count), time.process_time()
    with view(cloud, port=0) as viewer, sync_playwright() as playwright:
        found = {"cpu_seconds_to_open": time.process_time() - start}
        path = shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=path, args=QUIET.split()).new_page(
            viewport=SIZE
        )
        page.set_default_timeout(100_000)
        page.add_init_script(COUNT)
        page.goto(viewer.url)
        page.wait_for_function("drawn.length", polling=500)
        page.mouse.move(100, 250)
        page.mouse.down()
        page.mouse.move(200, 250, steps=3)
        page.mouse.up()
        found["points_moving"] = moving = max(page.evaluate("drawn"))
        if screenshot:
            page.screenshot(path=screenshot)
        layers.STILL_SECONDS, start = 0, time.process_time()
        viewer.layers.moved(viewer.layers.eye)
        page.wait_for_function(f"drawn.at(-1) >= {min(moving + 1, count)}", polling=500)
        found["cpu_seconds_to_refine"] = time.process_time() - start
        return found | {"points_at_rest": max(page.evaluate("drawn"))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=int, nargs="?", default=5_000_000)
    parser.add_argument("--screenshot")
    given = parser.parse_args()
    print(json.dumps({k: round(v, 1) for k, v in measure(given.points, given.screenshot).items()}))
