"""report.html and notebook display, in a browser."""

import numpy as np

from meshwright.geometry import PointCloud
from meshwright.report.preview import BACKDROP

MIDDLE = 200, 170, 360, 340


def drawn(pixels):
    return (np.abs(pixels - BACKDROP).max(axis=2) > 12).mean()


def after(page, action):
    """The middle of the preview, once it has been drawn again."""
    count = page.get_attribute("#preview", "data-drawn")
    action()
    page.wait_for_selector(f"#preview:not([data-drawn='{count}'])")
    return page.pixels(*MIDDLE)


def drag(page, button):
    page.mouse.move(380, 300)
    page.mouse.down(button=button)
    page.mouse.move(480, 320)
    page.mouse.up(button=button)


def test_the_report_draws_turns_and_fetches_nothing(finished, page, markup):
    page.goto(address := (finished[1] / "report.html").as_uri())
    page.wait_for_selector("[data-drawn]")
    assert page.locator("#preview img").is_hidden()
    last = page.pixels(*MIDDLE)
    assert drawn(last) > 0.3
    modes = ("Shaded", "Uncertainty", "Coverage", "Cameras")
    actions = [lambda: drag(page, "left"), lambda: drag(page, "right")]
    actions += [lambda: page.mouse.wheel(0, -200), lambda: page.keyboard.press("ArrowLeft")]
    for action in actions + [page.get_by_role("button", name=mode).click for mode in modes]:
        now = after(page, action)
        assert drawn(now) > 0.05 and np.abs(now - last).mean() > 3
        last = now
    assert page.locator("[data-key=Coverage]").is_visible()
    assert page.inner_text("h1") == f"a{markup}"
    assert page.locator(".plan path").count() == 6
    assert page.locator("img").count() == 1
    assert page.requests == [address]


def test_a_result_and_a_cloud_show_themselves(finished, page):
    result = finished[0]
    plain = PointCloud(result.cloud.points)
    for thing, words in ((result, "6 of 6 used"), (plain, f"{len(plain.points):,} points")):
        page.set_content(thing._repr_html_())
        frame = page.frame_locator("iframe")
        frame.locator("[data-drawn]").wait_for()
        assert words in frame.locator("table").inner_text()
        assert drawn(page.pixels(250, 100, 260, 240)) > 0.3
    assert page.requests == []
