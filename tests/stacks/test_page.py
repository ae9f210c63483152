"""The review's page in a real browser. KRIG_SCREENSHOTS names a folder for pictures of it."""

import math
import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

import krig_env
from krig_env import Rules

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
DESKTOP = {"width": 960, "height": 720}
PHONE = {"width": 360, "height": 640}
CHOOSE = Rules(variant="choose")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, channel=None if path else "chrome")


@pytest.fixture(scope="module")
def review_of(tmp_path_factory):
    def play_and_review(rules, seat=0, name="game.json", **keywords):
        record = tmp_path_factory.mktemp("game") / name
        krig_env.play(rules, record=record, **keywords)
        return krig_env.review(record, seat)

    return play_and_review


@pytest.fixture(scope="module")
def duel(review_of):
    """Seat 0's worst mistake is in round 42. It loses in round 117, in a war."""
    return review_of(CHOOSE, seed=1, policies=["striker", "counter"])


@pytest.fixture(scope="module")
def three_seats(review_of):
    """Seat 1 is out after 35 of the game's 365 layers."""
    return review_of(Rules(variant="choose", players=3), seat=1, seed=8, policies="champion")


@pytest.fixture
def open_page(browser, tmp_path, request):
    """Opens a review. The test fails if the page has an error or asks for any other file."""
    faults = []
    pages = []

    def open_it(review, screen=DESKTOP):
        path = tmp_path / "review.html"
        review.save(path)
        page = browser.new_page(viewport=screen, has_touch=screen is PHONE, offline=True)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_it
    for page in pages:
        if folder := os.environ.get("KRIG_SCREENSHOTS"):
            name = re.sub(r"\W+", "_", request.node.name)
            page.screenshot(path=f"{folder}/{name}.png")
        page.close()
    assert faults == []


def layer_of(page):
    """Returns the layer that the board shows, having checked that the slider agrees."""
    slider = int(page.input_value("#slider"))
    named = re.search(r"layer (\d+)", page.inner_text("#subheading"))
    assert slider == (int(named[1]) if named else last_layer(page))
    return slider


def last_layer(page):
    return int(page.get_attribute("#slider", "max"))


def go_to(page, layer):
    page.fill("#slider", str(layer))


def cards(page, seat, where):
    return page.locator(".seat").nth(seat).locator(where).all_inner_texts()


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def is_in_view(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def touch(session, kind, points):
    touches = [{"x": x, "y": y} for x, y in points]
    session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


# One screen for each choice


def test_it_opens_at_the_costliest_mistake_under_its_own_round(open_page, duel):
    page = open_page(duel)

    assert layer_of(page) == 45
    assert page.inner_text("#heading") == "Round 42"
    assert cards(page, 0, ".hand .card") == ["A", "5", "8"]
    assert cards(page, 0, ".hand .laid") == ["A"]
    assert cards(page, 0, ".table .card") == ["A"]
    assert cards(page, 1, ".table .card") == ["A"]
    assert page.inner_text("#news").startswith("A tie: war!")
    assert all(is_in_view(page, part) for part in ("#verdict", "#board", "#advice"))

    page.click("#next")
    assert page.inner_text("#heading") == "Round 42"
    assert "face down" in page.inner_text("#verdict")


def test_each_verdict_is_a_plain_sentence_whose_figures_are_the_tables(open_page, duel):
    page = open_page(duel)
    assert re.fullmatch(
        r"You laid the ace\. The 5 was better: 8\d% to win, against 5\d%\.",
        page.inner_text("#verdict"),
    )
    assert cards(page, 0, ".hand .better") == ["5"]

    for entry in page.locator("#mistakes button").all():
        entry.click()
        better, laid = map(int, re.findall(r"(\d+)%", page.inner_text("#verdict")))
        assert page.inner_text("#advice .better td:nth-child(2)") == f"{better}%"
        assert page.inner_text("#advice .laid td:nth-child(2)") == f"{laid}%"
        assert f"cost {better - laid} point" in entry.inner_text()


def test_the_reviewed_seat_is_marked_and_the_marks_are_explained(open_page, three_seats):
    page = open_page(three_seats)

    assert [cards(page, seat, ".you") for seat in range(3)] == [[], ["you"], []]
    key = page.inner_text("#key")
    assert "orange outline: laid in this layer" in key
    assert "grey card: it lies face down" in key
    assert re.search(r"\d+ wars? this game", page.inner_text("#subheading"))


def test_the_key_explains_its_words_and_a_star_if_there_are_jokers(open_page, review_of, duel):
    key = open_page(duel).inner_text("#key")
    assert "layer: one card from each seat" in key
    assert "points of that chance" in key
    assert "all lay 1 face down" in key
    assert "joker" not in key

    page = open_page(review_of(Rules(jokers=2), deal=[[15], [14]]))
    assert cards(page, 0, ".table .card") == ["★"]
    assert "A star: a joker" in page.inner_text("#key")


def test_a_higher_figure_that_is_no_mistake_is_explained(open_page, three_seats):
    page = open_page(three_seats)
    go_to(page, 27)
    assert page.inner_text("#heading") == "Round 24"
    assert page.inner_text("#verdict") == (
        "You laid the 3: 13% to win. The ace shows 20%, but yours is no mistake: the adviser "
        "would lay it too, and its estimates can be off."
    )
    assert "clearly better" not in page.inner_text("body")

    for move in three_seats.moves:
        go_to(page, move.layer)
        figures = page.locator("#options td:nth-child(2)").all_inner_texts()
        values = [int(figure.rstrip("%")) for figure in figures if figure]
        has_higher = max(values) > values[move.slot]
        assert ("yours is no mistake: " in page.inner_text("#verdict")) == has_higher


def test_the_card_laid_has_the_tint_of_a_mistake_only_if_it_was_one(open_page, duel):
    page = open_page(duel)
    tint = "node => getComputedStyle(node).backgroundColor"
    mistake_tint = page.locator("#verdict.mistake").evaluate(tint)
    for move in duel.moves[20:35]:
        go_to(page, move.layer)
        assert (page.locator("#advice .laid").evaluate(tint) == mistake_tint) == move.is_mistake
    assert {move.is_mistake for move in duel.moves[20:35]} == {True, False}


SITS_OUT = "You laid no card: only the seats that tied fight this war."
KEEPS_BACK = "You laid no card: your last one is kept to be laid face up."


@pytest.mark.parametrize(
    ("war", "short", "deal", "verdict"),
    [
        ("tied", "lose", [[2, 3], [6, 4, 5], [6, 4, 3]], SITS_OUT),
        ("all", "last_card", [[2, 3], [6, 4, 5], [6, 4, 3]], KEEPS_BACK),
        ("tied", "last_card", [[2, 3], [6, 4, 5], [6, 4, 3]], SITS_OUT),
        ("tied", "last_card", [[6, 3], [6, 4, 5], [2, 4, 3]], KEEPS_BACK),
        ("tied", "last_card", [[2, 3], [6], [6], [3, 4, 5]], KEEPS_BACK),
    ],
    ids=["tied", "last_card", "both, not tied", "both, tied", "both, taken over"],
)
def test_a_layer_without_a_card_gives_the_reason(open_page, review_of, war, short, deal, verdict):
    rules = Rules(variant="choose", ranks=5, players=len(deal), war=war, short=short, max_rounds=1)
    page = open_page(review_of(rules, deal=deal, seed=0))
    go_to(page, 1)
    assert page.inner_text("#verdict") == verdict


def test_hidden_cards_show_only_with_the_switch(open_page, duel):
    page = open_page(duel)
    go_to(page, 46)  # the face-down layer of a war
    assert len(cards(page, 0, ".table .down")) == 1
    assert cards(page, 1, ".table .card") == ["A", ""]
    assert cards(page, 1, ".hand .card") == ["", ""]
    assert cards(page, 1, ".hand .laid") == []
    assert "pile" not in page.inner_text("#board")

    page.check("#reveal")
    assert all(cards(page, 1, ".hand .card"))
    assert cards(page, 1, ".table .down") == cards(page, 1, ".hand .laid") != []
    assert "pile, top first" in page.inner_text("#board")


# Endings


def test_a_seat_that_is_out_is_charted_at_0_from_there(open_page, three_seats):
    page = open_page(three_seats)
    curve = page.get_attribute("#chart .curve", "points").split()
    points = [tuple(map(float, point.split(","))) for point in curve]
    zero_line = page.locator("#chart .grid").first
    left, right, zero = (float(zero_line.get_attribute(name)) for name in ("x1", "x2", "y1"))
    heights = {round((x - left) / (right - left) * last_layer(page)): zero - y for x, y in points}

    assert all(heights[layer] == 0 for layer in range(35, last_layer(page) + 1))
    assert all(height > 0 for layer, height in heights.items() if layer < 30)


def test_with_three_seats_the_summary_names_the_winner(open_page, three_seats):
    page = open_page(three_seats)
    page.keyboard.press("End")
    winner = re.fullmatch(r"(Seat [02]) won the game\.", page.inner_text("#news"))[1]
    last_round = page.inner_text("#heading").removeprefix("After ")
    assert f"{winner} won in {last_round}." in page.inner_text("#summary")


def test_a_seat_is_said_to_be_out_where_that_happens(open_page, three_seats):
    page = open_page(three_seats)
    assert "Seat 1 lost in round 30, for want of a card in a war" in page.inner_text("#summary")

    go_to(page, 33)
    assert "out" not in page.inner_text("#board")
    go_to(page, 34)
    assert "Seat 1 ran out of cards in the war, and is out." in page.inner_text("#news")
    go_to(page, 100)
    assert cards(page, 1, ".held") == ["out"]
    assert page.inner_text("#verdict") == "You are out of the game."


@pytest.mark.parametrize(
    ("rules", "deal", "ending"),
    [
        (Rules(), [[9], [2]], "Seat 1 has no cards left, and is out. Seat 0 won the game."),
        (Rules(), [[9, 14], [9, 3, 5]], "Seat 0 ran out of cards in the war, and is out."),
        (Rules(), [[9, 14], [9, 3]], "The game is a draw"),
        (Rules(max_rounds=1), [[9, 2], [3, 4]], "stopped at its limit of 1 round"),
        (Rules(pickup="winner_first"), [[1, 3, 5], [2, 4]], "come back every 6 rounds"),
    ],
    ids=["won", "war", "draw", "cap", "cycle"],
)
def test_each_ending_is_named_at_its_layer(open_page, review_of, rules, deal, ending):
    page = open_page(review_of(rules, deal=deal, seed=0))
    go_to(page, last_layer(page) - 1)
    assert ending in page.inner_text("#news")
    assert "not finished" not in page.inner_text("body")


# The list of mistakes


def test_only_real_mistakes_are_listed_and_have_a_dot(open_page, duel, tmp_path):
    page = open_page(duel)
    mistakes = duel.costliest(1000)

    costs = re.findall(r"cost (-?\d+) point", page.inner_text("#mistakes"))
    assert [int(cost) for cost in costs] == [move.points for move in mistakes]
    assert min(move.points for move in mistakes) >= 1
    assert page.locator("#chart .dot").count() == len(mistakes)
    assert page.locator("#chart .war").count() == 7
    assert page.is_hidden("#no-mistakes")
    assert (tmp_path / "review.html").stat().st_size / last_layer(page) < 1_000_000 / 600


def test_without_mistakes_it_says_so(open_page, review_of):
    page = open_page(review_of(Rules(variant="choose", ranks=5, suits=2), deal=[[6, 6, 5], [2]]))
    assert "no mistakes" in page.inner_text("#summary")
    assert page.is_visible("#no-mistakes")
    assert page.locator("#mistakes button, #chart .dot").count() == 0


# On a phone


@pytest.mark.parametrize("game", ["duel", "three_seats"])
def test_on_a_phone_the_verdict_and_the_board_are_on_the_first_screen(open_page, game, request):
    page = open_page(request.getfixturevalue(game), PHONE)
    assert is_in_view(page, "#verdict")
    assert is_in_view(page, "#board")


def test_on_a_phone_a_tap_on_the_list_brings_its_verdict_into_view(open_page, duel):
    page = open_page(duel, PHONE)
    page.evaluate("window.scrollTo(0, document.body.scrollHeight)")
    assert not is_in_view(page, "#verdict")

    page.locator("#mistakes button").nth(1).tap()
    assert layer_of(page) == duel.costliest()[1].layer
    assert is_in_view(page, "#verdict")
    assert is_in_view(page, "#board")


LAYOUTS_OF_ALL_STEPS = """() => {
  const slider = document.getElementById("slider");
  const layouts = new Set();
  const faults = new Set();
  for (let layer = 0; layer <= slider.max; layer++) {
    slider.value = layer;
    slider.dispatchEvent(new Event("input"));
    const parts = document.querySelectorAll("#next, #verdict, .seat, .cards, #advice, #key");
    layouts.add(JSON.stringify([...parts].map((part) => part.getBoundingClientRect())));
    for (const row of document.querySelectorAll(".cards")) {
      const tops = new Set([...row.children].map((card) => card.getBoundingClientRect().top));
      const isLongWar = row.matches(".table .cards") && row.children.length > 5;
      if (tops.size > 1 && !isLongWar) faults.add("a row of cards wraps");
    }
    for (const card of document.querySelectorAll(".cards .card")) {
      const box = card.getBoundingClientRect();
      const row = card.parentNode.getBoundingClientRect();
      const isInside = box.left >= row.left && box.right <= row.right && box.bottom <= row.bottom;
      if (!isInside) faults.add("a card is cut off");
      const spills = card.scrollWidth > card.clientWidth || card.scrollHeight > card.clientHeight;
      if (spills) faults.add("a face is larger than its card");
    }
    for (const box of document.querySelectorAll("#verdict, #news, .pile, .hand .cards")) {
      const spills = box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth;
      if (spills) faults.add(`${box.id || box.className} spills over`);
    }
    if (document.documentElement.scrollWidth > innerWidth) faults.add("the page is too wide");
  }
  return { layouts: layouts.size, faults: [...faults] };
}"""


@pytest.mark.parametrize("screen", [PHONE, DESKTOP], ids=["phone", "desktop"])
@pytest.mark.parametrize("game", ["duel", "three_seats"])
def test_the_layout_stays_still_while_stepping(open_page, game, screen, request):
    page = open_page(request.getfixturevalue(game), screen)
    assert page.evaluate(LAYOUTS_OF_ALL_STEPS) == {"layouts": 1, "faults": []}
    page.check("#reveal")
    assert page.evaluate(LAYOUTS_OF_ALL_STEPS) == {"layouts": 1, "faults": []}


def test_on_a_phone_a_hand_of_eight_and_a_long_war_fit(open_page, review_of):
    rules = Rules(variant="choose", ranks=10, suits=4, hand=8, face_down=8, max_rounds=1)
    deal = [[10, 2, 3, 4, 5, 6, 7, 8, 9, 11], [10, 2, 3, 4, 5, 6, 7, 8, 9, 2]]
    page = open_page(review_of(rules, deal=deal, seed=0), PHONE)
    assert page.evaluate(LAYOUTS_OF_ALL_STEPS) == {"layouts": 1, "faults": []}
    go_to(page, 0)
    assert len(cards(page, 0, ".hand .card")) == 8


@pytest.mark.parametrize(("wars", "face_down"), [(2, 1), (3, 1), (3, 3), (2, 16)])
def test_on_a_phone_all_cards_of_a_repeated_war_show(open_page, review_of, wars, face_down):
    rules = Rules(variant="choose", ranks=10, suits=32, face_down=face_down, max_rounds=1)
    pile = [10, *([5, 6] * 8)[:face_down]] * wars
    page = open_page(review_of(rules, deal=[[*pile, 11], [*pile, 2]], seed=0), PHONE)
    page.check("#reveal")
    assert page.evaluate(LAYOUTS_OF_ALL_STEPS) == {"layouts": 1, "faults": []}

    go_to(page, last_layer(page) - 1)
    assert cards(page, 0, ".table .card") == [str(card) for card in [*pile, "J"]]


# The controls


def test_the_keys_and_buttons_step_and_stop_at_the_ends(open_page, duel):
    page = open_page(duel)
    for keys, layer in (
        (["Home", "ArrowLeft"], 0),
        (["ArrowRight"] * 3, 3),
        (["End", "ArrowRight"], 130),
    ):
        for key in keys:
            page.keyboard.press(key)
        assert layer_of(page) == layer
    page.click("#previous")
    assert layer_of(page) == 129


@pytest.mark.parametrize("offset", [0, -9, 9])
def test_a_click_on_or_near_a_dot_snaps_to_the_nearest(open_page, duel, offset):
    page = open_page(duel)
    dots = [middle_of(dot) for dot in page.locator("#chart .dot").all()]
    layers = [move.layer for move in duel.costliest(1000)]
    assert len(dots) == len(layers) > 1
    for x, y in dots:
        click = (x + offset, y + offset)
        distances = [math.dist(click, dot) for dot in dots]
        page.keyboard.press("Home")
        page.mouse.click(*click)
        assert layer_of(page) == layers[distances.index(min(distances))]


def test_a_click_far_from_any_dot_goes_to_its_own_layer(open_page, duel):
    page = open_page(duel)
    x, y = middle_of(page.locator("#chart .grid").first)
    page.mouse.click(x, y)
    assert layer_of(page) == 65


def test_the_chart_follows_a_dragging_mouse(open_page, duel):
    page = open_page(duel)
    x, y = middle_of(page.locator("#chart .grid").first)
    page.mouse.move(x - 200, y)
    page.mouse.down()
    page.mouse.move(x, y + 100, steps=4)  # out of the chart, as a hand may slip
    assert layer_of(page) == 65

    page.mouse.up()
    page.mouse.move(x + 200, y)
    assert layer_of(page) == 65


def test_the_chart_follows_a_finger(open_page, duel):
    page = open_page(duel, PHONE)
    session = page.context.new_cdp_session(page)
    x, y = middle_of(page.locator("#chart .grid").first)
    page.keyboard.press("Home")

    touch(session, "touchStart", [(x - 100, y)])
    layers = [layer_of(page)]
    for distance in (60, 30, 0):
        touch(session, "touchMove", [(x - distance, y)])
        page.wait_for_function(f"document.getElementById('slider').value > {layers[-1]}")
        layers.append(layer_of(page))
    touch(session, "touchEnd", [])
    assert layer_of(page) == 65


@pytest.mark.parametrize("start", ["#chart", "#slider"])
@pytest.mark.parametrize("drift", [0, 0.7], ids=["straight", "slanted"])
def test_a_scroll_that_begins_on_a_control_keeps_the_layer(open_page, duel, start, drift):
    page = open_page(duel, PHONE)
    session = page.context.new_cdp_session(page)
    x, y = middle_of(page.locator(start))

    touch(session, "touchStart", [(x + 20, y)])
    for distance in range(10, 90, 10):
        touch(session, "touchMove", [(x + 20 + drift * distance, y - distance)])
    touch(session, "touchEnd", [])
    page.wait_for_function("scrollY > 0")
    assert layer_of(page) == 45


def test_the_slider_follows_a_finger(open_page, duel):
    page = open_page(duel, PHONE)
    session = page.context.new_cdp_session(page)
    x, y = middle_of(page.locator("#slider"))

    touch(session, "touchStart", [(x, y)])
    for distance in range(10, 90, 10):
        touch(session, "touchMove", [(x + distance, y)])
    touch(session, "touchEnd", [])
    assert layer_of(page) == last_layer(page)


def test_a_tap_on_a_dot_goes_to_it(open_page, duel):
    page = open_page(duel, PHONE)
    page.keyboard.press("Home")
    page.touchscreen.tap(*middle_of(page.locator("#chart .dot").nth(1)))
    assert layer_of(page) == duel.costliest()[1].layer


def test_another_review_under_the_same_name_opens_afresh(open_page, duel, three_seats, tmp_path):
    page = open_page(three_seats)
    go_to(page, 99)
    page.check("#reveal")
    page.wait_for_function("history.state?.reveal")
    page.reload()
    assert (layer_of(page), page.is_checked("#reveal")) == (99, True)

    duel.save(tmp_path / "review.html")
    page.reload()
    assert (layer_of(page), page.is_checked("#reveal")) == (45, False)
    assert cards(page, 1, ".hand .card") == ["", "", ""]


def test_after_the_browsers_back_the_controls_agree_with_the_board(open_page, duel):
    page = open_page(duel)
    go_to(page, 99)
    page.check("#reveal")
    page.wait_for_function("history.state?.reveal")
    board = page.inner_text("#step")

    page.goto("about:blank")
    page.go_back()
    assert layer_of(page) == 99
    assert page.is_checked("#reveal")
    assert page.inner_text("#step") == board


# Other games and other places


def test_a_classic_game_charts_its_piles_and_a_name_stays_text(open_page, review_of):
    name = "&amp; 'co'.json" if os.name == "nt" else '<img src=x onerror=alert(1)> & "co".json'
    page = open_page(review_of(Rules(players=3), name=name, seed=1))
    page.keyboard.press("ArrowRight")

    assert page.locator("#chart .curve").count() == 3
    assert page.inner_text("#title") == name
    assert page.locator("img").count() == 0
    assert page.is_hidden("#mistakes-section")


def test_a_notebook_shows_it_in_place(browser, duel):
    faults = []
    page = browser.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.set_content(duel._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("#heading").inner_text() == "Round 42"

    frame.locator("#previous").click()
    assert frame.locator("#heading").inner_text() == "Round 41"
    page.frames[1].wait_for_function("history.state?.layer === 44")
    assert faults == []
