"""`review`: the moves that it finds, how it names a game's end, and what it prints."""

import json
import sys

import numpy as np
import pytest

from krig_env import KrigError, Rules, env_at, play, review

CHOOSE = Rules(variant="choose")
TEN_CARDS = Rules(variant="choose", ranks=5, suits=2)
REVIEW_MODULE = sys.modules[review.__module__]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """A short game with the full deck, which seat 0 loses with several mistakes."""
    path = tmp_path_factory.mktemp("review") / "game.json"
    play(CHOOSE, seed=1, policies=["striker", "counter"], record=path)
    return path


@pytest.fixture(scope="module")
def reviews(record):
    return [review(record, seat) for seat in range(2)]


@pytest.fixture
def review_of(tmp_path):
    def play_and_review(rules, seat=0, **keywords):
        play(rules, seed=0, record=tmp_path / "game.json", **keywords)
        return review(tmp_path / "game.json", seat)

    return play_and_review


@pytest.mark.parametrize("seat", [0, 1])
def test_a_review_has_the_advice_of_the_env_at_each_layer(record, reviews, seat):
    slots = json.loads(record.read_text(encoding="utf-8"))["slots"][seat]
    for move in reviews[seat].moves[::23]:
        advice = env_at(record, move.layer, seat, sort_hand=False).advise()
        np.testing.assert_equal(move.chances, advice.chances)
        np.testing.assert_equal(move.values, advice.values)
        assert move.slot == int(slots[move.layer])
        assert move.hand == tuple(card for card in advice.hand if card)
        assert move.loss == advice.values[move.better] - advice.values[move.slot]
        assert move.error == advice.difference_errors[move.better, move.slot]


def test_a_review_has_the_score_and_sums_the_mistakes_alone(reviews):
    assert [found.score for found in reviews] == [0, 1]
    found = reviews[0]
    assert found.moves[0].round == 1
    assert min(move.loss for move in found.moves) == 0
    assert found.total_loss == pytest.approx(sum(move.loss for move in found.costliest(1000)))
    assert 0 < found.total_loss < sum(move.loss for move in found.moves)


def test_the_costliest_mistake_is_under_its_own_round(reviews):
    worst = reviews[0].costliest()[0]
    assert (worst.round, worst.layer, worst.hand, worst.slot) == (42, 45, (14, 5, 8), 0)


def test_no_mistake_is_within_two_standard_errors(reviews):
    mistakes = reviews[0].costliest(1000) + reviews[1].costliest(1000)
    assert mistakes
    assert all(move.loss > 2 * move.error > 0 for move in mistakes)


def test_a_review_without_mistakes_says_so(review_of):
    found = review_of(TEN_CARDS, deal=[[6, 6], [2]])
    assert len(found.moves) == 1
    assert (found.costliest(), found.total_loss) == ([], 0)
    assert "finds no mistakes in 1 choice." in str(found)


def test_a_classic_game_has_no_moves(review_of):
    found = review_of(Rules(ranks=4))
    assert (found.moves, found.adviser) == ([], None)
    assert "nothing to choose" in str(found)


@pytest.mark.parametrize(
    ("rules", "deal", "score", "outcome"),
    [
        (Rules(), [[9], [2]], 1, "won in round 1."),
        (Rules(), [[2], [9]], 0, "lost in round 1."),
        (Rules(), [[9, 14], [9, 3, 5]], 0, "lost in round 1, for want of a card in a war."),
        (Rules(), [[9, 14], [9, 3]], 0.5, "shared a draw in round 1."),
        (Rules(max_rounds=1), [[9, 2], [3, 4]], 0.5, "was still in at the limit of 1 round."),
        (Rules(pickup="winner_first"), [[1, 3, 5], [2, 4]], 0.5, "come back every 6 rounds."),
        (Rules(players=3, max_rounds=2), [[2], [9, 3, 3], [4, 8, 8]], 0, "lost in round 1."),
    ],
)
def test_each_ending_has_its_score_and_its_name(review_of, rules, deal, score, outcome):
    found = review_of(rules, deal=deal)
    assert found.score == score
    assert outcome in str(found)


@pytest.mark.parametrize(
    ("rules", "deal", "rest"),
    [
        (Rules(players=3), [[2], [4, 3], [9, 8]], "Seat 2 won in round 2."),
        (Rules(players=3), [[2], [9, 3, 4], [9]], "Seat 1 won in round 1."),
        (Rules(players=3, max_rounds=1), [[2], [9], [4, 8]], "The game is stopped at its limit"),
    ],
)
def test_with_three_seats_the_summary_says_how_the_game_went_on(review_of, rules, deal, rest):
    assert f". {rest}" in " ".join(str(review_of(rules, deal=deal)).split())


def test_a_game_that_was_left_has_no_score(krig, tmp_path):
    krig("play", "--seed", 0, "--record", tmp_path / "game.json", keys="q\n")
    found = review(tmp_path / "game.json")
    assert (found.score, found.moves) == (None, [])
    assert "has not finished" in str(found)


def test_a_review_that_plays_games_out_says_so_and_shows_its_progress(tmp_path, capsys):
    play(TEN_CARDS, seed=1, policies="random", record=tmp_path / "game.json")
    found = review(tmp_path / "game.json")

    out, err = capsys.readouterr()
    choices = len(found.moves)
    assert (found.adviser, out) == ("counter", "")
    assert f"This review takes a while: {choices} choices must be valued by playing" in err
    assert f"{choices}/{choices}" in err

    review(tmp_path / "game.json", quiet=True)
    assert capsys.readouterr() == ("", "")


def test_a_review_by_a_critic_speaks_only_if_there_are_very_many_choices(
    krig, tmp_path, capsys, monkeypatch
):
    krig("play", "--seed", 0, "--record", tmp_path / "game.json", keys="1\n1\n1\n")
    review(tmp_path / "game.json")
    assert "This review" not in capsys.readouterr().err

    monkeypatch.setattr(REVIEW_MODULE, "MANY_CHOICES", 2)
    review(tmp_path / "game.json")
    assert "This review takes a while: it values 3 choices." in capsys.readouterr().err


def test_a_notebook_gets_the_page_in_a_frame(reviews):
    assert reviews[0]._repr_html_().startswith("<iframe")


def test_what_cannot_be_reviewed_is_refused(record, reviews, review_of, monkeypatch):
    with pytest.raises(KrigError, match="seat must be"):
        review(record, seat=2)
    with pytest.raises(KrigError, match=r"must end in \.html"):
        reviews[0].save(record)
    with pytest.raises(KrigError, match="more of card 100"):
        review_of(CHOOSE, deal=[[100, 2], [3]])
    monkeypatch.setattr(REVIEW_MODULE, "MAX_LAYERS", 10)
    with pytest.raises(KrigError, match="the limit is 10"):
        review(record)
