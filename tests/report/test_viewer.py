import re
import shutil
import socket
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import meshwright as mw
from meshwright.geometry import Box, Frame, PointCloud
from meshwright.pipeline.view import view
from meshwright.report import viewer
from meshwright.report.preview import BACKDROP
from meshwright.report.stance import stance_of
from meshwright.report.viewer.edits import Edited
from meshwright.scenes.solids import ball

MIDDLE = 120, 270, 200, 180


def until(page, condition):
    """Wait for something that the server does in answer to the page."""
    for _ in range(200):
        if found := condition():
            return found
        page.wait_for_timeout(400)
    raise AssertionError("it never happened")


def changed(page, last):
    """The middle of the scene, once it shows something other than `last` and the backdrop."""

    def differs():
        now = page.pixels(*MIDDLE)
        return min(np.abs(now - other).mean() for other in (last, BACKDROP)) > 6 and [now]

    return until(page, differs)[0]


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option).click()


def test_every_control_works(finished, page, tmp_path, markup):
    out = shutil.copytree(finished[1], tmp_path / "out")
    with view(out, port=0) as shown:
        page.goto(shown.url)
        page.get_by_text("Save a copy").wait_for()
        page.get_by_label("Draw them").click()
        last = changed(page, BACKDROP)
        for mode in ("Shaded", "Wireframe", "Normals", "Uncertainty"):
            choose(page, "Show", mode)
            last = changed(page, last)
        assert page.get_by_text("How far off the surface may be").is_visible()

        page.get_by_label("Pick points").click()
        page.get_by_text("Click a point on the model.").wait_for()
        page.mouse.click(170, 380)
        page.get_by_text("Click a second point.").wait_for()
        page.mouse.click(270, 380)
        measured = float(re.search(r"[\d.]+", page.get_by_text("Distance: ").inner_text())[0])
        page.get_by_label("True length").fill("2.5")
        page.get_by_role("button", name="Set scale").click()
        page.get_by_text("Distance: 2.5 m").wait_for()
        assert shown.edited.metres == pytest.approx(2.5 / measured, 1e-3)
        page.get_by_label("Pick points").click()

        thumb = page.locator(".multi-slider-thumb").nth(1).bounding_box()
        page.mouse.move(thumb["x"] + 2, thumb["y"] + 4)
        page.mouse.down()
        page.mouse.move(thumb["x"] - 70, thumb["y"] + 4)
        page.mouse.up()
        page.get_by_role("button", name="Crop", exact=True).click()
        page.get_by_text(f"{len(finished[0].mesh.faces):,} faces").wait_for(state="detached")
        page.get_by_role("button", name="Save a copy").click()
        page.get_by_text("Saved ").wait_for()
        saved, cropped = mw.load(out / "mesh-edited.glb"), shown.edited.cropped
        assert saved.texture and len(saved.faces) == len(cropped.faces)
        areas = saved.face_areas().sum() / cropped.face_areas().sum()
        assert areas == pytest.approx((2.5 / measured) ** 2, 1e-3)

        (client,) = shown.server.get_clients().values()
        centres = shown.edited.stance.to_unit(np.array([c.centre for c in finished[0].cameras]))
        choose(page, "Look through", f"3: images/{markup}002.jpg")
        page.locator("img[src^='blob:']").wait_for()
        until(page, lambda: np.allclose(client.camera.position, centres[2], atol=1e-3))
        page.get_by_role("button", name="Reset view").click()
        until(page, lambda: shown.cameras.group.visible)

        # From just behind a camera, its photo is in the middle of the scene.
        client.camera.position, client.camera.look_at = 1.1 * centres[4], centres[4]
        until(page, lambda: page.mouse.click(220, 360) or shown.cameras.choice.value[0] == "5")
    assert all(address.startswith(shown.url) for address in page.requests)


def test_a_large_cloud_has_a_stand_in_while_it_moves(monkeypatch):
    monkeypatch.setattr(viewer.layers, "WHILE_MOVING", 500)
    monkeypatch.setattr(viewer.layers, "POINTS_AT_REST", 2000)
    monkeypatch.setattr(viewer.layers, "STILL_SECONDS", 600)
    points = ball((0, 0, 0), 1).vertices
    cloud = PointCloud(points, points, attributes={"confidence": points[:, 0]})
    with view(cloud, port=0) as shown:
        assert shown.mode.options == ("Shaded", "Normals", "Height", "Confidence")
        for mode in shown.mode.options:
            shown.layers.show(cloud, mode)
        assert shown.layers.light.visible and not shown.layers.full.visible
        assert len(shown.server.scene.get_handle_by_name("/light/model").points) < 600
        monkeypatch.setattr(viewer.layers, "STILL_SECONDS", 0)
        for fov, count in ((1, 2000), (0.05, np.sum(np.abs(points[:, :2]).max(axis=1) < 0.27))):
            eye = SimpleNamespace(
                wxyz=(1, 0, 0, 0), position=np.array([0, 0, -10]), aspect=1, fov=fov
            )
            shown.layers.moved(eye)
            shown.layers.timer.join()
            assert shown.layers.full.visible and not shown.layers.light.visible
            sent = shown.server.scene.get_handle_by_name("/full/model").points
            assert len(sent) == pytest.approx(count, 0.1)


def test_it_takes_another_port_on_loopback_and_serves_only_its_own_page():
    import viser

    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        view(ball((0, 0, 0), 1, rows=8), port=busy.getsockname()[1]) as shown,
    ):
        port = shown.server.get_port()
        assert port != busy.getsockname()[1]
        listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
        options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None, "max_size": None}
        with connect(f"ws://127.0.0.1:{port}", origin=shown.url, **options) as own:
            assert own.recv(60)
        other = connect(f"ws://127.0.0.1:{port}", origin="http://other.example", **options)
        with other, pytest.raises(ConnectionClosed):
            other.recv(60)


@pytest.mark.parametrize("as_cloud", [False, True])
def test_picks_land_on_the_surface_and_copies_replace_nothing(as_cloud, tmp_path):
    mesh = replace(ball((0, 0, 0), 2, rows=200), frame=Frame((5e5, 4e6, 0.0)))
    shape = PointCloud(mesh.vertices, frame=mesh.frame) if as_cloud else mesh
    shape = replace(shape, attributes={"uncertainty": np.ones(len(mesh.vertices), "f4")})
    edited = Edited(shape, stance := stance_of(shape))
    way = np.array([0, 1.0, 0])
    found = stance.to_world(edited.pick(np.array([0.3, -3, 0.2]), way)) - mesh.frame.origin
    assert np.linalg.norm(found) == pytest.approx(2, 1e-3) and found[1] < 0
    assert edited.pick(np.array([2, -3, 0.0]), way) is None

    edited = replace(edited, box=Box((-9, -9, 0), (9, 9, 9)), metres=10)
    first, second = (edited.save_beside(tmp_path / "a.ply", ".ply", None) for _ in "12")
    assert (first.name, second.name) == ("a-edited.ply", "a-edited-2.ply")
    back = mw.load(first)
    heights = back.frame.to_world(back.points if as_cloud else back.vertices)[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((0, 20), abs=0.5)
    assert back.frame.unit == "m" and np.all(back.attributes["uncertainty"] == 10)
