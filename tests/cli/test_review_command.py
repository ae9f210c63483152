"""`krig review`."""

import json
import re

import pytest

from krig_env import Rules, load_policy, play, review


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "$&'.json"
    play(Rules(variant="choose"), seed=1, policies=["striker", "counter"], record=path)
    return path


def content_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])


def test_the_table_agrees_with_the_page(record, krig, tmp_path):
    code, out, _ = krig("review", record, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    content = content_of(page)

    assert code == 0
    assert not re.search("https?:", page)
    assert " ".join(out.split()).startswith(f"{record.name}: {content['summary']}")
    rows = [line.split() for line in out.splitlines() if line.startswith("round")]
    assert len(rows) == min(5, len(content["mistakes"])) > 0
    for row, mistake in zip(rows, content["mistakes"], strict=False):
        *_, laid_value, _, better_value, points = row
        step = content["steps"][int(row[2])]
        assert int(row[2]) == mistake["layer"]
        assert step["heading"] == f"Round {row[1]}"
        assert step["verdict"].endswith(f"{better_value} to win, against {laid_value}.")
        assert int(points) == int(better_value[:-1]) - int(laid_value[:-1])
        assert f"cost {points} point" in mistake["text"]


def test_json_has_every_choice_and_no_nan(record, krig):
    _, out, _ = krig("review", record, "--json", "--seat", 1, "--adviser", "champion")
    content = json.loads(out, parse_constant=pytest.fail)

    assert list(content) == ["record", "seat", "adviser", "score", "total_loss", "moves"]
    assert (content["seat"], content["adviser"]) == (1, "champion")
    assert content["moves"][1]["values"][2] is None
    assert {"loss", "error", "is_mistake"} <= set(content["moves"][0])


def test_a_name_cannot_end_the_pages_script(tmp_path):
    """No file's name has a slash, but an adviser's path may."""
    game = tmp_path / "game.json"
    play(Rules(variant="choose"), seed=1, deal=[[14, 13, 12], [2]], record=game)
    adviser = load_policy("champion")
    adviser.source = "</script><script>alert(1)"
    review(game, adviser=adviser, quiet=True).save(tmp_path / "page.html")

    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script>alert" not in page
    assert content_of(page)["adviser"] == adviser.source


def test_bad_flags_are_refused(record, refused):
    assert "seat must be" in refused("review", record, "--seat", 2)
    assert ".html" in refused("review", record, "--html", record)
