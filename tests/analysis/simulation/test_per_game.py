"""The table of `simulate(per_game=True)`."""

from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

from krig_env import KrigError, Rules, play, simulate

CYCLING = Rules(ranks=4, suits=2, pickup="seat", max_rounds=12)


def last_slot(observations, masks):
    return masks.sum(axis=1) - 1


def piles_of(deal):
    return [[int(card) for card in pile if card] for pile in deal]


@pytest.mark.parametrize(
    ("rules", "keywords"),
    [
        (CYCLING, {}),
        (Rules(), {"deal": [[9, 9, 2, 100], [9, 3, 5]], "shuffle": True}),
        (Rules(ranks=4, variant="choose", max_rounds=20), {"policies": [last_slot, "random"]}),
    ],
)
def test_each_row_is_the_game_of_that_number(rules, keywords):
    summary = simulate(rules, games=60, seed=4, per_game=True, **keywords)
    results = [play(rules, seed=4, game=game, **keywords) for game in range(60)]
    assert {name: column.tolist() for name, column in summary.per_game.items()} == {
        "game": list(range(60)),
        "end": [result.end for result in results],
        "winner": [-1 if result.winner is None else result.winner for result in results],
        "rounds": [result.rounds for result in results],
        "wars": [result.wars for result in results],
    }
    assert summary == simulate(rules, games=60, seed=4, **keywords)


@pytest.mark.parametrize(
    ("keywords", "cards"),
    [({}, 4), ({"deal": [[5, None, None], [2, ...]], "shuffle": True}, 4)],
)
def test_a_rows_deal_plays_out_as_that_row(keywords, cards):
    """With a fixed pickup, the deal decides the whole game."""
    summary = simulate(CYCLING, games=200, seed=1, per_game=True, **keywords)
    assert summary.deals.shape == (200, 2, cards)
    results = [play(CYCLING, deal=piles_of(deal)) for deal in summary.deals]
    assert [result.end for result in results] == summary.per_game["end"].tolist()
    assert [result.rounds for result in results] == summary.per_game["rounds"].tolist()
    assert {"won", "cap"} <= set(summary.per_game["end"])


def test_deals_show_the_top_card_first_and_end_in_zeros():
    summary = simulate(Rules(), games=2, deal=[[14, 2, 127], [9]], per_game=True)
    assert summary.deals.tolist() == [[[14, 2, 127], [9, 0, 0]]] * 2


def test_the_cards_that_are_set_aside_are_in_no_deal():
    deals = simulate(Rules(players=3), games=5, seed=0, per_game=True).deals
    assert deals.shape == (5, 3, 17)
    assert deals.min() >= 2


def test_a_deal_is_that_of_the_env_with_the_same_seed():
    deals = simulate(Rules(), games=2, seed=7, per_game=True).deals
    env = gymnasium.make("KrigChoose-v0")
    for seed, deal in zip((7, None), deals, strict=True):
        observation, _ = env.reset(seed=seed)
        hand = observation[env.unwrapped.observation_fields["hand"]]
        assert (hand * 13 + 1).round().tolist() == deal[0, :3].tolist()


def test_the_table_does_not_depend_on_how_the_work_is_spread():
    alone = simulate(CYCLING, games=40_000, seed=1, per_game=True, workers=1)
    with ThreadPoolExecutor(3) as pool:
        spread = simulate(CYCLING, games=40_000, seed=1, per_game=True, executor=pool, workers=3)
    np.testing.assert_equal(spread.per_game, alone.per_game)
    np.testing.assert_equal(spread.deals, alone.deals)


def test_a_partial_summary_has_the_rows_so_far():
    partial = []
    whole = simulate(CYCLING, games=5000, seed=1, per_game=True, progress=partial.append)
    first = partial[0]
    assert first.partial
    np.testing.assert_equal(first.per_game["rounds"], whole.per_game["rounds"][: first.games])
    np.testing.assert_equal(first.deals, whole.deals[: first.games])


def test_without_per_game_there_is_no_table():
    summary = simulate(CYCLING, games=3)
    assert summary.per_game is None
    assert summary.deals is None


def test_a_table_too_large_for_memory_is_refused_before_any_game():
    with pytest.raises(KrigError, match=r"each of 1,000,000,000,000 games needs 104,000 GB"):
        simulate(Rules(), games=10**12, per_game=True, progress=pytest.fail)


def test_per_game_must_be_true_or_false():
    with pytest.raises(KrigError, match="per_game must be True or False"):
        simulate(Rules(), games=1, per_game="games.csv")
