"""The tips of `krig play`."""

import re

import pytest

from krig_env import review
from krig_env.view.wording import percent


@pytest.mark.parametrize("rules", [(), ("--ranks", 6)], ids=["full deck", "short game"])
def test_a_tip_changes_nothing_and_is_the_reviews_advice(rules, krig, tmp_path):
    words = ("play", *rules, "--seed", 2, "--opponent", "master", "--record")
    krig(*words, tmp_path / "plain", keys="1\n2\n1\nq\n")
    _, out, _ = krig(*words, tmp_path / "tips", keys="t\n1\nt\n2\nt\n1\nq\n")

    assert (tmp_path / "plain").read_bytes() == (tmp_path / "tips").read_bytes()
    moves = review(tmp_path / "tips").moves
    reviewed = [percent(value) for move in moves for value in move.values[: len(move.hand)]]
    assert len(moves) == 3
    assert [int(value) for value in re.findall(r"Key \d, the \w+: (\d+)%", out)] == reviewed
    assert "master lays it" in out


def test_in_other_rules_counter_gives_the_tip(krig):
    _, out, _ = krig("play", "--ranks", 5, "--suits", 2, "--seed", 1, keys="t\nq\n")
    assert out.count("counter lays it") == 3


def test_a_deal_with_cards_that_the_deck_lacks_gets_no_tip_and_goes_on(krig):
    code, out, _ = krig("play", "--deal", "100 2 / 3 4 5", keys="t\n1\n")
    assert code == 0
    assert "No tip: deal has more of card 100" in out
    assert "You took 2 cards" in out


def test_an_adviser_for_other_rules_is_refused_before_the_game(refused):
    assert "rules" in refused("play", "--ranks", 5, "--adviser", "champion")
