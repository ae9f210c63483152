"""What advice holds, what it must not depend on, and who can give it."""

import copy
from dataclasses import replace

import generate
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings

import krig_env
from krig_env import KrigError, Position, Rules, Search, load_policy
from krig_env.engine import Games, ObservationSpec
from krig_env.policies.advice import adviser as adviser_module
from krig_env.policies.advice.adviser import Adviser
from krig_env.policies.players import player_for
from krig_env.policies.search.playouts import play_out
from krig_env.policies.turn import Turn

CHOOSE = Rules(variant="choose")
SHORT_GAME = replace(CHOOSE, ranks=6)


def env_after(steps, seed=0, **keywords):
    env = gym.make("KrigChoose-v1", **keywords).unwrapped
    env.reset(seed=seed)
    for _ in range(steps):
        env.step(env.suggest("saver"))
    return env


def dealt(rules, size=1, deal=None, seed=0):
    games = Games(rules, size, deal=deal)
    games.start(seed, np.arange(size))
    return games


def function_with(**attributes):
    def policy(*_, **__):
        return 0

    vars(policy).update(attributes)
    return policy


@pytest.mark.parametrize(
    "keywords",
    [{}, {"players": 3}, {"max_rounds": 25}, {"ranks": 7, "max_rounds": 40}],
    ids=["privileged critic", "fitted critic", "champion's playouts", "counter's playouts"],
)
def test_advice_is_the_same_in_games_that_the_seat_cannot_tell_apart(keywords):
    env = env_after(18, opponent="counter", **keywords)
    twin = copy.deepcopy(env)
    twin.resample(5)
    before = env.get_state()
    assert twin.get_state() != before
    advice = env.advise()
    np.testing.assert_equal(vars(advice), vars(twin.advise()))
    assert env.get_state() == before


@pytest.mark.parametrize("size", [3, 12], ids=["short deal", "whole deck"])
def test_advice_does_not_know_a_given_deal(size):
    hand = [3, 5, 7]
    rest = [2, 2, 2, 2, 3, 3, 3, 4, 4][: size - 3]
    deals = [
        [hand + rest, [7, 7, 6] + [None] * (size - 3)],
        [hand + [None] * (size - 3), [2, 4, 4] + [None] * (size - 3)],
    ]
    first, second = (
        env_after(0, seed, ranks=6, deal=deal).advise() for seed, deal in enumerate(deals)
    )
    np.testing.assert_equal(vars(first), vars(second))


@pytest.mark.parametrize(
    ("adviser", "keywords"),
    [("champion", {}), ("champion", {"max_rounds": 6}), ("counter", {"max_rounds": 6})],
)
def test_advice_has_the_envs_slots_in_one_env_and_in_a_batch(adviser, keywords):
    keywords = {"deal": [[9, 14, 2, *[None] * 23], [None] * 26], **keywords}
    if "max_rounds" in keywords:
        keywords["deal"] = [[9, 14, 2], [None] * 2]
    as_held = env_after(0, sort_hand=False, **keywords).advise(adviser)
    in_order = env_after(0, sort_hand=True, **keywords).advise(adviser)
    order = [2, 0, 1]
    assert in_order.hand.tolist() == [2, 9, 14]
    assert len(set(in_order.values)) == 3
    for name in ("hand", "chances", "values", "errors"):
        np.testing.assert_allclose(getattr(as_held, name)[order], getattr(in_order, name))
    differences = as_held.difference_errors[np.ix_(order, order)]
    np.testing.assert_allclose(differences, in_order.difference_errors)

    batch = gym.make_vec("KrigChoose-v1", 2, **keywords).unwrapped
    batch.reset(seed=0)
    np.testing.assert_equal(vars(batch.advise(adviser)[1]), vars(in_order))


@settings(max_examples=30)
@given(generate.rules(variants=["choose"]), generate.seeds)
def test_every_seat_is_advised_in_any_rules_until_its_game_is_over(rules, seed):
    tables = krig_env.seats_env(1, rules=rules)
    _, info = tables.reset(seed=seed)
    adviser = Adviser("counter", rules, most_worlds=4)
    for _ in range(6):
        for seat in range(rules.players):
            advice = adviser(tables.core.games, seat)[0]
            held = info["action_mask"][0, seat].astype(bool)
            is_valued = held & info["active"][0, seat]
            assert advice.chances.sum() == pytest.approx(1)
            assert not advice.chances[~held].any()
            assert ((advice.values >= 0) & (advice.values <= 1)).tolist() == is_valued.tolist()
            assert (advice.errors >= 0).tolist() == is_valued.tolist()
        *_, info = tables.step(tables.suggest("random"))


@pytest.mark.parametrize("adviser", ["master", "counter"], ids=["critic", "playouts"])
def test_the_errors_are_the_spread_over_other_worlds(adviser, monkeypatch):
    """The deviation of 60 samples has a relative error of 9%, and we allow 3.5 times that."""
    games = env_after(6, ranks=6, opponent="counter").core.games
    advices = []
    for key in range(2, 62):
        monkeypatch.setattr(adviser_module, "KEY_FOR_VALUES", key)
        advices.append(Adviser(adviser, SHORT_GAME, most_worlds=64)(games, 0)[0])
    values = np.array([advice.values for advice in advices])
    error = np.mean([advice.errors[0] for advice in advices])
    difference_error = np.mean([advice.difference_errors[0, 1] for advice in advices])
    assert values[:, 0].std(ddof=1) == pytest.approx(error, rel=0.32)
    assert (values[:, 0] - values[:, 1]).std(ddof=1) == pytest.approx(difference_error, rel=0.32)
    assert difference_error > 0


def test_random_loses_more_in_a_choice_than_the_champion_or_counter():
    """At the same 600 positions."""
    tables = krig_env.seats_env(100, id="KrigChoose-v1")
    tables.reset(seed=0)
    losses = {"champion": [], "counter": [], "random": []}
    for layer in range(92):
        if layer in (65, 78, 91):
            values = tables.advise("champion").values
            for name, found in losses.items():
                laid = np.take_along_axis(values, tables.suggest(name)[..., None], axis=2)
                found.append(np.nanmean(np.fmax.reduce(values, axis=2) - laid[..., 0]))
        tables.step(tables.suggest("champion"))
    assert np.mean(losses["champion"]) < np.mean(losses["random"])
    assert np.mean(losses["counter"]) < np.mean(losses["random"])


@pytest.mark.parametrize(
    ("rules", "deal", "name", "plays_out"),
    [
        (CHOOSE, None, "master", False),
        (SHORT_GAME, None, "master", False),
        (replace(CHOOSE, players=3), None, "champion", False),
        (replace(CHOOSE, max_rounds=2000), None, "master", False),
        (replace(CHOOSE, max_rounds=300), None, "master", True),
        (CHOOSE, [[None] * 25] * 2, "master", True),
        (CHOOSE, [[None] * 40, [None] * 12], "master", True),
        (replace(CHOOSE, ranks=5), None, "counter", True),
        (replace(CHOOSE, players=5), None, "counter", True),
    ],
)
def test_the_default_adviser_plays_out_where_no_critic_was_fitted(rules, deal, name, plays_out):
    adviser = Adviser(None, rules)
    assert adviser.name == name
    assert adviser.plays_out(dealt(rules, deal=deal)) == plays_out


@pytest.mark.parametrize("name", ["champion-v0", "master-v0", "champion-v1", "master-v1"])
@pytest.mark.parametrize("rules", [CHOOSE, SHORT_GAME])
def test_each_two_seat_champion_advises_by_a_critic(name, rules):
    assert not Adviser(name, rules).plays_out(dealt(rules))


def test_a_critic_serves_only_a_policy_that_plays_as_the_champion():
    games = dealt(CHOOSE)
    assert not Adviser(load_policy("champion"), CHOOSE).plays_out(games)
    assert not Adviser(Search("champion", against="top"), CHOOSE).plays_out(games)
    assert Adviser(load_policy("champion", deterministic=True), CHOOSE).plays_out(games)
    other_rules = replace(CHOOSE, pickup="winner_first")
    moved = load_policy("champion").with_rules(other_rules)
    assert Adviser(moved, other_rules).plays_out(dealt(other_rules))


@pytest.mark.parametrize(
    "policy", ["top", krig_env.simple_policy(lambda view: 0)], ids=["scripted", "function"]
)
def test_a_playout_that_reaches_the_horizon_counts_as_capped(policy):
    games = dealt(CHOOSE)
    position = Position.of_turn(Turn(games, 0, np.arange(1), ObservationSpec()))
    worlds = position.worlds(4, 0, False, ObservationSpec()).games
    playouts = play_out(worlds, player_for(policy, CHOOSE), seat=0, slots=3, horizon=10)
    assert playouts.layers == 4 * 3 * 10
    assert playouts.scores.tolist() == [[0.5] * 3] * 4


@pytest.mark.parametrize(
    ("keywords", "adviser", "cause"),
    [
        ({"ranks": 5}, "champion", "other rules"),
        ({"variant": "classic"}, None, "nothing to choose"),
        ({}, function_with(observation="full"), "sees all cards"),
        ({}, function_with(state_size=1), "state_size"),
        ({}, function_with(searches=True), "use a Search"),
    ],
)
def test_advice_that_cannot_be_given_is_refused(keywords, adviser, cause):
    with pytest.raises(KrigError, match=cause):
        env_after(0, **keywords).advise(adviser)
