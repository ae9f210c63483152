"""The step's rewards, endings and limits, in games that are small enough to work out by hand."""

import numpy as np
import pytest

from krig_env import Rules, play
from krig_env.engine import CAP, DRAW, LOST, PLAYING, WON, Games, Stepper

pytestmark = pytest.mark.plain_python


def dealt(deal, rules=None, **keywords):
    """Return a stepper of one game, in which every seat is an agent."""
    rules = rules or Rules(players=len(deal))
    games = Games(rules, deal=deal, agents=range(len(deal)), **keywords)
    games.start(0, 0)
    return Stepper(games)


def lay_top(stepper):
    return stepper.step(np.zeros((1, stepper.games.rules.players), int))


@pytest.mark.parametrize(
    ("deal", "rewards", "ends"),
    [
        ([[3], [2]], [1, -1], [WON, LOST]),
        ([[3], [3]], [0, 0], [DRAW, DRAW]),
        ([[2], [5], [3]], [-0.5, 1, -0.5], [LOST, WON, LOST]),
        ([[2], [5], [3, 4]], [-0.5, 0, 0], [LOST, PLAYING, PLAYING]),
    ],
)
def test_a_seat_is_paid_in_the_step_that_ends_its_episode(deal, rewards, ends):
    step = lay_top(dealt(deal))
    assert step.rewards.tolist() == rewards
    assert step.ends.tolist() == ends
    assert step.terminated.tolist() == [end != PLAYING for end in ends]
    assert not step.truncated.any()


def test_seats_that_draw_share_what_a_seat_that_went_out_before_has_paid():
    stepper = dealt([[2], [3, 9], [4, 9]], Rules(players=3, short="draw"))
    steps = [lay_top(stepper) for _ in range(2)]
    assert sum(step.rewards for step in steps).tolist() == [-0.5, 0.25, 0.25]


@pytest.mark.parametrize(
    ("rules", "limit", "end"), [(Rules(max_rounds=1), 0, CAP), (Rules(), 1, PLAYING)]
)
def test_a_limit_truncates_and_pays_nothing(rules, limit, end):
    step = lay_top(dealt([[3, 2], [2, 3]], rules, max_layers=limit))
    assert step.truncated.all()
    assert not step.terminated.any()
    assert (step.ends.tolist(), step.rewards.tolist()) == ([end] * 2, [0, 0])


@pytest.mark.parametrize(("stays_ended", "number"), [(False, 1), (True, 0)])
def test_the_step_after_the_last_deals_the_next_game_unless_it_stays_ended(stays_ended, number):
    stepper = dealt([[3], [2]], stays_ended=stays_ended)
    lay_top(stepper)
    step = lay_top(stepper)
    assert (stepper.games.read("number", 0), step.active.all()) == (number, not stays_ended)
    assert (step.ended, step.rewards.tolist()) == (0, [0, 0])


def test_a_shaped_reward_is_the_change_in_a_seats_lead_in_worth():
    """Worth is height to the sixth. Nothing moves in a war, until seat 0 takes its table."""
    stepper = dealt([[9, 2, 14, 3], [9, 13, 5, 4]], gamma=1.0)
    rewards = [lay_top(stepper).rewards for _ in range(3)]
    total = sum((card - 1) ** 6 for card in (9, 2, 14, 3, 9, 13, 5, 4))
    gain = 2 * sum((card - 1) ** 6 for card in (9, 13, 5)) / total
    np.testing.assert_allclose(rewards, [[0, 0], [0, 0], [gain, -gain]], atol=1e-12)


def test_an_action_that_is_no_slot_moves_nothing():
    stepper = dealt([[3, 4], [2, 5]], Rules(variant="choose"))
    with pytest.raises(ValueError, match=r"actions\[0, 1\] must be"):
        stepper.step(np.array([[0, -1]]))
    assert stepper.games.piles() == [[3, 4], [2, 5]]


def test_shuffling_a_deal_keeps_each_piles_cards():
    games = Games(Rules(), 20, deal=[[2, 3, 4], [5, 6]], shuffle=True)
    games.start(0, np.arange(20))
    deals = [games.piles(row) for row in range(20)]
    assert all([sorted(pile) for pile in deal] == [[2, 3, 4], [5, 6]] for deal in deals)
    assert len({str(deal) for deal in deals}) > 6


def test_seats_that_had_left_a_war_take_it_over_when_all_who_tied_run_out():
    result = play(Rules(players=4, war="tied"), deal=[[9], [9], [5, 2, 8], [4, 3, 7]])
    assert (result.winner, result.rounds) == (2, 1)


def test_a_deck_of_more_than_64_cards_keeps_them_all():
    rules = Rules(suits=8, max_rounds=20)
    assert sorted(sum(play(rules, seed=0).piles, [])) == rules.deck
