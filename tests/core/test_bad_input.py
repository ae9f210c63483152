"""Bad arguments get an error that names them, and harm no game."""

import copy
import importlib.util

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

import krig_env
from krig_env import Rules, play, simulate, solve, tournament
from krig_env.core.rules import RULE_NAMES

BAD = (ValueError, TypeError)
CHOOSE = Rules(variant="choose")
BAD_DEALS = [
    [[2]], [[2], []], [[2], [0]], [[2], [128]], [[2], [3.0]], [[2], [True]], [[2], "34"], "23", 7,
    [[2], [[3]]], [[2] * 300, [3] * 117], [[2], range(10**12)], {0: [2], 1: [3]}, [[2], None],
]  # fmt: skip
BAD_SEEDS = [-1, 2**64, 1.5, "1", True, [1], 10**5000]


@pytest.mark.parametrize("value", [-1, 10**10, 2.0, True, None, "nonsense", [2]])
@pytest.mark.parametrize("name", RULE_NAMES)
def test_a_bad_rule_is_named_with_what_is_allowed(name, value):
    with pytest.raises(BAD, match=rf"^{name} must be (a whole number from \d+ to|one of ')"):
        Rules(**{name: value})


@pytest.mark.parametrize(
    "rules", [{"ranks": 64, "suits": 7}, {"ranks": 1, "suits": 2, "players": 3}]
)
def test_the_deck_has_limits(rules):
    with pytest.raises(ValueError, match=r"deck must have.*ranks"):
        Rules(**rules)


@pytest.mark.parametrize("deal", BAD_DEALS, ids=range(len(BAD_DEALS)))
def test_a_bad_deal_is_refused_everywhere(deal):
    for call in (play, solve, lambda rules, deal: gym.make("Krig-v0", deal=deal)):
        with pytest.raises(BAD, match="deal"):
            call(Rules(), deal=deal)


def test_an_env_takes_only_its_decks_cards():
    for deal in ([[1], [2]], [[15], [2]], [[14] * 5, [2]]):
        assert play(Rules(), deal=deal).end == "won"
        with pytest.raises(ValueError, match="than the deck"):
            gym.make("Krig-v0", deal=deal)


@pytest.mark.parametrize(
    "keywords",
    [{"observation": "all"}, {"reward": "dense"}, {"gamma": 2}, {"gamma": float("nan")},
     {"opponent": "best"}, {"opponent": ["top", "top"]}, {"opponent": 3}, {"playres": 2}],
)  # fmt: skip
def test_a_bad_keyword_is_named(keywords):
    with pytest.raises(BAD, match=f"{next(iter(keywords))}|'best'"):
        krig_env.sb3_env(2, **keywords)


def test_no_bad_call_harms_the_game_in_progress():
    env = gym.make("KrigChoose-v0")
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    calls = [("action", env.step, a) for a in (3, -1, 2**70, 1.0, "0", None, np.array([0, 1]))]
    calls += [("seed", lambda seed: env.reset(seed=seed), seed) for seed in BAD_SEEDS]
    calls += [("seed", env.resample, seed) for seed in BAD_SEEDS]
    calls += [
        ("deal", lambda deal: env.reset(seed=1, options={"deal": deal}), d) for d in BAD_DEALS
    ]
    calls += [("option", lambda options: env.reset(options=options), o) for o in ({"dael": 1}, 3)]
    calls += [("striker", method, "strike") for method in (env.suggest, env.set_opponent)]
    for word, call, argument in calls:
        with pytest.raises(BAD, match=word):
            call(argument)
    assert data_equivalence([env.step(1), env.reset()], [twin.step(1), twin.reset()])


def test_a_step_before_reset_or_after_the_end_is_refused():
    env = gym.make("Krig-v0", deal=[[3], [2]], render_mode="ansi")
    for call in (lambda: env.step(0), env.render, env.action_masks, env.resample):
        with pytest.raises(ResetNeeded, match="reset"):
            call()
    env.reset()
    env.step(0)
    with pytest.raises(ResetNeeded, match="reset"):
        env.step(0)


@pytest.mark.parametrize("answer", [[3], [-1], [0, 0], 0, [0.0], None, [[0]], (np.zeros(1), None)])
def test_a_callables_bad_answer_moves_no_card(answer):
    env = gym.make("KrigChoose-v0", deal=[[2, 3, 4], [5, 6]], opponent=lambda *_: answer)
    env.reset()
    with pytest.raises(BAD, match="seat 1 must return a slot"):
        env.step(0)
    assert env.core.games.piles() == [[2, 3, 4], [5, 6]]


def test_a_bare_predict_points_to_load_policy():
    class Model:
        def predict(self, observation, state=None):
            return 0, None

        def act(self, observations, masks):
            return [0] * len(masks)

    assert play(CHOOSE, seed=0, policies=Model().act) == play(CHOOSE, seed=0)
    for opponent in (Model(), Model().predict):
        with pytest.raises(TypeError, match="load_policy"):
            gym.make("KrigChoose-v0", opponent=opponent)


@pytest.mark.parametrize(
    "keywords",
    [{"games": 0}, {"games": 1e3}, {"games": 10**19}, {"workers": 0}, {"workers": 10**6},
     {"seed": -1}, {"policies": ["top"]}, {"shuffle": "no"}, {"executor": "dask"}],
)  # fmt: skip
def test_simulate_refuses_what_makes_no_sense(keywords):
    with pytest.raises(BAD, match=next(iter(keywords))):
        simulate(CHOOSE, **{"games": 10} | keywords)


def test_rules_must_be_rules():
    for call in (play, solve, lambda rules: tournament(rules, ["top", "saver"])):
        with pytest.raises(TypeError, match="Rules"):
            call({"players": 2})


def test_a_missing_extra_says_what_to_install(monkeypatch):
    env = gym.make("Krig-v0", render_mode="rgb_array")
    env.reset()
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    calls = {"train": krig_env.sb3_env, "pettingzoo": krig_env.parallel_env, "view": env.render}
    for extra, call in calls.items():
        with pytest.raises(ImportError, match=rf"krig-env\[{extra}\]"):
            call()
