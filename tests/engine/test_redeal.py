"""`resample` and `fork` deal anew what a seat cannot know, and nothing else."""

import copy
import random
from collections import Counter
from dataclasses import asdict, replace

import generate
import gymnasium as gym
import numpy as np
import pytest
from belief_checks import all_cards, assert_beliefs_are_true
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env.core.pickups import PICKUPS
from krig_env.engine import OBSERVATIONS, ObservationSpec


@settings(max_examples=80)
@given(generate.rules(), generate.seeds, st.sampled_from(OBSERVATIONS))
def test_resample_keeps_the_observation_and_every_card(rules, seed, observation):
    env = gym.make("Krig-v0", **asdict(rules), observation=observation, opponent="counter")
    games, rng = env.unwrapped.core.games, random.Random(seed)
    shown, info = env.reset(seed=seed)
    while "end" not in info:
        before = games.scene(), games.observe(0, ObservationSpec("memory"))[0].tolist()
        env.unwrapped.resample(rng.randrange(100))
        assert games.observe(0)[0][0].tolist() == shown.tolist()
        assert games.observe(0, ObservationSpec("memory"))[0].tolist() == before[1]
        if before[0].taker is None:
            assert games.scene() == before[0]
        else:  # the trick that was just taken is not on show, as it may hold a real hidden card
            assert games.scene() == replace(before[0], table=(), taker=None)
        assert len(all_cards(games)) == rules.deck_size - rules.deck_size % rules.players
        assert not Counter(all_cards(games)) - Counter(rules.deck)
        for observer in range(2):
            assert_beliefs_are_true(games, observer)
        shown, *_, info = env.step(rng.randrange(rules.slots))


def test_resample_depends_on_its_seed_and_not_on_the_hidden_cards():
    def redealt(deal, seed):
        env = gym.make("KrigChoose-v0", deal=deal).unwrapped
        env.reset(seed=sum(deal[1][1:3]))
        env.step(0)
        clone = copy.deepcopy(env)
        clone.resample(seed)
        assert env.core.games.piles()[1][:2] == deal[1][1:3]
        return clone.core.games.piles()

    one, other = [[9, 2, 3, 4, 5], [6, 7, 8, 10, 11]], [[9, 2, 3, 11, 7], [6, 14, 14, 5, 13]]
    deals = [redealt(one, seed) for seed in range(30)]
    assert deals == [redealt(other, seed) for seed in range(30)]
    assert len({str(deal) for deal in deals}) > 25
    assert all(deal[0][:2] == [2, 3] and sorted(deal[0][-2:]) == [6, 9] for deal in deals)


def test_resample_keeps_won_cards_in_the_pickups_order():
    env = gym.make("KrigChoose-v0", pickup="high_first").unwrapped
    env.reset(seed=5)
    for _ in range(3):
        env.step(0)
    scene, worlds = env.core.games.scene(), env.fork(1000, 0).core.games
    won = {tuple(worlds.piles(row)[scene.taker][-6:]) for row in range(1000)}
    assert len(scene.table) == 6
    assert len(won) > 5  # one of them was laid face down by the other seat
    assert all([*cards] == sorted(cards, reverse=True) for cards in won)


@settings(max_examples=40)
@given(generate.seeds, st.sampled_from(["empty", "each"]), st.sampled_from([*PICKUPS]))
def test_the_true_world_is_among_those_that_resample_draws(seed, refill, pickup):
    """Up to the order in the other's hand. There are 2,520 orders of these cards, so 30,000 worlds
    would miss one in 1 of 150,000 tries if it knew nothing; it knows its hand and more."""
    rules = {"ranks": 4, "suits": 2, "hand": 2, "refill": refill, "pickup": pickup}
    env = gym.make("KrigChoose-v0", opponent="random", **rules).unwrapped
    env.reset(seed=seed)
    for _ in range(seed % 9):
        if any(env.step(seed % 2)[2:4]):
            return

    def cards(games):
        state, places = games.state, np.arange(8)
        held = np.take_along_axis(state["cards"], (state["top"][..., None] + places) % 64, 2)
        held *= places < state["count"][..., None]
        held[:, 1, : state["hand"][0, 1]].sort()
        return held.reshape(len(games), -1)

    assert (cards(env.fork(30_000, 0).core.games) == cards(env.core.games)).all(axis=1).any()


@pytest.mark.parametrize("keywords", [{"opponent": "counter", "reward": "shaped"}, {"players": 3}])
def test_a_fork_is_a_batch_of_resampled_copies_and_leaves_the_env_alone(keywords):
    env = gym.make("KrigChoose-v1", **keywords).unwrapped
    env.reset(seed=1)
    for _ in range(30):
        env.step(0)
    twin, copies, worlds = (
        copy.deepcopy(env),
        env.fork(4, 10),
        [copy.deepcopy(env) for _ in range(4)],
    )
    for i, world in enumerate(worlds):
        world.resample(10 + i)
    for slot in [0, 1, 2] * 4:
        shown, rewards, *_ = copies.step([slot] * 4)
        results = [world.step(slot) for world in worlds]
        assert data_equivalence(shown, np.array([result[0] for result in results]))
        assert rewards.tolist() == [result[1] for result in results]
        assert data_equivalence(env.step(slot), twin.step(slot), exact=True)
    assert len({str(copies.core.games.piles(row)) for row in range(4)}) == 4
    copies.reset()
    env.reset()
    assert (
        copies.core.games.piles(0) != env.core.games.piles()
    )  # nor does it know the games to come


def test_a_resampled_game_pays_the_shaped_reward_of_its_new_cards():
    env = gym.make("KrigChoose-v1", reward="shaped", gamma=0).unwrapped
    env.reset(seed=2)
    env.resample(3)
    own, other = (sum((card - 1) ** 6 for card in pile) for pile in env.core.games.piles())
    assert env.step(0)[1] == pytest.approx((other - own) / (own + other))
