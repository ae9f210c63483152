"""The review's page in a real browser. KRIG_SCREENSHOTS names a folder for pictures of it."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import krig_env

NAMES = "chromium", "chromium-browser", "google-chrome", "chrome"
HOSTILE = '<img src=x onerror=document.title=1> & "co"'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, NAMES)), None)
        yield playwright.chromium.launch(executable_path=path, channel=None if path else "chrome")


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    record = tmp_path_factory.mktemp("game") / "game.json"
    krig_env.play(
        krig_env.Rules(variant="choose"), seed=6, policies=["counter", "champion"], record=record
    )
    return krig_env.review(record)


@pytest.fixture
def opened(browser, tmp_path, request):
    faults, pages = [], []

    def open_page(review, width=900):
        review.save(path := tmp_path / "review.html")
        pages.append(
            page := browser.new_page(viewport={"width": width, "height": 760}, offline=True)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    if folder := os.environ.get("KRIG_SCREENSHOTS"):
        pages[0].screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    assert faults == []


def layer_of(page):
    return int(page.inner_text("#where").split()[1])


def test_it_opens_at_the_costliest_choice(opened, reviewed, tmp_path):
    page, worst = opened(reviewed), reviewed.costliest()[0]
    assert layer_of(page) == worst.layer
    assert f"{worst.values[worst.slot]:.1%}" in page.inner_text("#advice .laid")
    assert page.locator("#chart circle").count() == 5
    assert page.locator("#chart .war").count() == reviewed.frames[-1]["wars"]
    assert (tmp_path / "review.html").stat().st_size / len(reviewed.frames) < 1_000_000 / 600


def test_keys_clicks_and_the_switch(opened, reviewed):
    page, last = opened(reviewed), len(reviewed.frames) - 1
    for keys, layer in (
        (["Home", "ArrowLeft"], 0),
        (["ArrowRight"] * 3, 3),
        (["End", "ArrowRight"], last),
    ):
        for key in keys:
            page.keyboard.press(key)
        assert layer_of(page) == layer
    page.click(
        "#chart", position={"x": page.locator("#chart").bounding_box()["width"] / 2, "y": 175}
    )
    assert layer_of(page) == pytest.approx(last / 2, rel=0.1)
    page.locator("#costly button").nth(1).click()
    assert layer_of(page) == (layer := reviewed.costliest()[1].layer)
    other = page.locator(".seat").nth(1).locator(".cards").nth(1)
    assert other.inner_text() == ""
    page.check("#reveal")
    assert other.inner_text().split() == reviewed.frames[layer]["seats"][1]["hand"]


def test_on_a_phone_nothing_is_wider_than_the_screen(opened, reviewed):
    page = opened(reviewed, 360)
    page.check("#reveal")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_classic_game_charts_its_piles_and_a_name_stays_text(opened, tmp_path):
    record = tmp_path / f"{HOSTILE}.json"
    krig_env.play(krig_env.Rules(players=3), seed=1, record=record)
    page = opened(krig_env.review(record))
    page.keyboard.press("ArrowRight")
    assert page.locator("#chart polyline").count() == 3
    assert page.inner_text("#title").startswith(HOSTILE)
    assert page.locator("img").count() == 0


def test_a_notebook_shows_it_in_place(browser, reviewed):
    (page := browser.new_page()).set_content(reviewed._repr_html_())
    assert page.frame_locator("iframe").locator("#where").inner_text().startswith("Layer")
