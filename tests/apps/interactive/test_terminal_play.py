"""People who play in a terminal, alone or two at one screen."""

import io

import pytest

from krig_env import Rules, play
from krig_env.formats.records import load_record

CHOOSE = Rules(variant="choose")
PILES = [[9, 2, 14, 13], [9, 3, 5, 4]]


@pytest.fixture
def type_keys(monkeypatch):
    def type_them(keys):
        monkeypatch.setattr("sys.stdin", io.StringIO(keys))

    return type_them


def test_key_1_lays_slot_0_and_two_people_can_play(type_keys, capsys, tmp_path):
    type_keys("3\n1\n1\n2\n")
    deal = [[9, 2, 14, 13, 6], [9, 3, 5, 4, 6]]
    result = play(CHOOSE, deal=deal, policies="human", seed=0, record=tmp_path / "game.json")

    assert (result.end, result.winner) == (None, None)
    # The last card of each hand follows by itself.
    assert load_record(tmp_path / "game.json")["slots"] == ["200", "010"]
    out = capsys.readouterr().out
    assert "Seat 1: lay which card face up? 1 to 3" in out
    assert "  key                 1    2    3" in out


def test_a_person_in_any_seat_sees_that_seats_cards_alone(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "1")  # as a notebook does
    result = play(CHOOSE, deal=PILES, policies=["striker", "human"], seed=0)

    assert result == play(CHOOSE, deal=PILES, policies=["striker", "top"], seed=0)
    the_deal = capsys.readouterr().out.partition("Round")[0]
    assert "│ 9 ││ 3 ││ 5 │" in the_deal
    assert " A " not in the_deal


def test_one_persons_hand_is_gone_before_the_next_looks(type_keys, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "1")
    type_keys("\n1\n\n1\n\n1\n\nq\n")
    play(CHOOSE, deal=PILES, policies="human", seed=0)

    pages = capsys.readouterr().out.split("\x1b[2J")[:4]
    assert not any("Hand" in page.partition("show the hand")[0] for page in pages)
    assert [" A " in page for page in pages] == [True, False, True, False]
    assert [" 5 " in page for page in pages] == [False, True, False, True]


def test_the_last_card_of_a_hand_is_laid_without_a_prompt_and_is_seen(type_keys, capsys):
    type_keys("1\n1\nq\n")
    deal = [[14, 13, 7, 2, 2, 2], [3, 4, 12, 5, 5, 5]]
    result = play(CHOOSE, deal=deal, policies=["human", "top"], seed=0)

    assert result.rounds == 3
    out = capsys.readouterr().out
    assert out.count("q = quit >") == 3
    second, third = out.partition("Round 2")[2].split("Round 3")
    assert "│ K │" in second
    assert "You took 2 cards" in second
    assert second.rstrip().endswith("The last card in hand is laid face up.")
    assert third.index("│ 7 │") < third.index("│ Q │") < third.index("1: top took 2 cards")


def test_a_last_card_that_two_people_lay_face_down_stays_secret(type_keys, capsys):
    type_keys("1\n1\n1\n1\n")
    deal = [[14, 9, 7, 2, 2], [3, 9, 12, 5, 5]]
    play(CHOOSE, deal=deal, policies="human", seed=0)

    after_the_tie = capsys.readouterr().out.partition("Round 2")[2]
    shared, reason, _ = after_the_tie.partition("The last card in hand is laid face down.")
    assert reason
    assert " 7 " not in shared
    assert " Q " not in after_the_tie  # the next screen is seat 0's alone


def test_a_person_outside_a_war_is_not_asked_until_it_is_over(type_keys, capsys):
    type_keys("1\nq\n")
    rules = Rules(variant="choose", players=3, war="tied")
    deal = [[2, 3, 4, 5], [9, 2, 14, 6], [9, 3, 13, 6]]
    result = play(rules, deal=deal, policies=["human", "top", "top"], seed=0)

    assert [len(pile) for pile in result.piles] == [3, 8, 1]
    assert capsys.readouterr().out.count("You lay no card this time.") == 2


def test_in_the_classic_game_enter_turns_up_each_card(type_keys, capsys):
    type_keys("\n\n")
    assert play(Rules(), policies=["human", "top"], deal=[[14, 13, 12], [2, 3, 4]]).rounds == 2
    assert capsys.readouterr().out.count("Enter = lay face up") == 3


def test_a_game_that_is_lost_for_want_of_a_card_says_so(type_keys, capsys):
    type_keys("1\n")
    play(CHOOSE, deal=[[9, 14], [9, 3, 5]], policies=["human", "top"], seed=0)
    out = capsys.readouterr().out
    assert out.endswith("1: top won the game\nThe loser ran out of cards in a war.\n")

    play(CHOOSE, deal=[[2], [9]], policies=["human", "top"], seed=0)
    assert "ran out" not in capsys.readouterr().out


def test_an_opponent_keeps_its_state_when_a_person_lets_the_rest_be_played(type_keys):
    def counting(_observations, _masks, state):
        state += 1
        return state[:, 0].astype(int) % 3

    counting.state_size = 1
    rules = Rules(variant="choose", max_rounds=30)
    deal = [[14, *Rules().deck[:25]], Rules().deck[25:-1]]  # striker would begin with slot 0 too
    type_keys("1\na\n")

    left = play(rules, deal=deal, policies=["human", counting], seed=1)
    assert left == play(rules, deal=deal, policies=["striker", counting], seed=1)
