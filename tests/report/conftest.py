import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import meshwright as mw
from meshwright.formats.colmap import write_colmap
from meshwright.scenes import demo_scene

# Windows allows neither brackets nor double quotes in a name.
MARKUP = "&lt;b&gt;'" if sys.platform == "win32" else "<img src=x onerror=alert(1)>\"'&"
QUIET = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --enable-unsafe-swiftshader"
)
VALIDATE = """
const validator = require(process.argv[1]);
const reports = process.argv.slice(2).map((path) =>
  validator.validateBytes(new Uint8Array(require("fs").readFileSync(path))));
Promise.all(reports).then((all) => console.log(JSON.stringify(all.map((r) => r.issues.messages))));
"""


@pytest.fixture(scope="package")
def markup():
    return MARKUP


@pytest.fixture(scope="package")
def scene():
    return demo_scene(size=(200, 150), views=6)


@pytest.fixture(scope="package")
def finished(scene, tmp_path_factory):
    """A run and its folder. The input's name and its photos' names hold markup."""
    folder, out = tmp_path_factory.mktemp("in") / f"a{MARKUP}", tmp_path_factory.mktemp("out")
    (folder / "images").mkdir(parents=True)
    photos = scene.photos()
    for photo in photos:
        Image.fromarray(photo.read()).save(folder / "images" / f"{MARKUP}{photo.name}", quality=95)
    model = scene.model(photos)
    cameras = tuple(replace(camera, name=MARKUP + camera.name) for camera in model.cameras)
    write_colmap(replace(model, cameras=cameras), folder / "sparse" / "0")
    return mw.reconstruct(folder, out), out


@pytest.fixture(scope="package")
def gltf_errors():
    """Gives the errors that Khronos' validator finds in these files."""
    package = Path(__file__).parents[2] / ".tools" / "node_modules" / "gltf-validator"
    if not (shutil.which("node") and package.is_dir()):
        pytest.skip("the glTF validator is absent; scripts/test.py installs it with npm")

    def errors(*paths):
        command = ["node", "-e", VALIDATE, package, *paths]
        found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        return [issue["code"] for issues in found for issue in issues if issue["severity"] == 0]

    return errors


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("neither chromium nor google-chrome is on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET.split())
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page that notes its `requests`, and fails the test on any error or dialog."""
    cheap = {"device_scale_factor": 0.5, "reduced_motion": "reduce"}  # It draws on the CPU.
    page, faults = browser.new_page(viewport={"width": 760, "height": 720}, **cheap), []
    page.set_default_timeout(60_000)
    page.requests = []
    page.on(
        "request", lambda r: r.url.startswith(("data:", "blob:")) or page.requests.append(r.url)
    )
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def pixels(x, y, width, height):
        shot = page.screenshot(clip={"x": x, "y": y, "width": width, "height": height})
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)

    page.pixels = pixels
    yield page
    page.close()
    assert faults == []
