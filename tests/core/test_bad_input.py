"""Bad arguments get an error that names them, and harm no game."""

import copy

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
BAD_DEALS = {
    "one pile": [[2]],
    "an empty pile": [[2], []],
    "card 0": [[2], [0]],
    "card 128": [[2], [128]],
    "a float": [[2], [3.0]],
    "a bool": [[2], [True]],
    "a pile of text": [[2], "34"],
    "text": "23",
    "a number": 7,
    "nested": [[2], [[3]]],
    "too many cards": [[2] * 300, [3] * 117],
    "far too many cards": [[2], range(10**12)],
    "a dict": {0: [2], 1: [3]},
    "None for a pile": [[2], None],
}
BAD_SEEDS = [-1, 2**64, 1.5, "1", True, [1], 10**5000]
BAD_ACTIONS = [3, -1, 2**70, 1.0, "0", None, np.array([0, 1])]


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


@pytest.mark.parametrize("name", BAD_DEALS)
def test_a_bad_deal_is_refused_everywhere(name):
    for call in (play, solve, lambda rules, deal: gym.make("Krig-v0", deal=deal)):
        with pytest.raises(BAD, match="deal"):
            call(Rules(), deal=BAD_DEALS[name])


@pytest.mark.parametrize("deal", [[[1], [2]], [[15], [2]], [[14] * 5, [2]]])
def test_an_env_takes_only_its_decks_cards(deal):
    assert play(Rules(), deal=deal).end == "won"
    with pytest.raises(ValueError, match="than the deck"):
        gym.make("Krig-v0", deal=deal)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("observation", "all"),
        ("reward", "dense"),
        ("gamma", 2),
        ("gamma", float("nan")),
        ("opponent", "best"),
        ("opponent", ["top", "top"]),
        ("opponent", 3),
        ("playres", 2),
    ],
)
def test_a_bad_keyword_is_named(name, value):
    with pytest.raises(BAD, match=f"{name}|'best'"):
        krig_env.sb3_env(2, **{name: value})


def test_no_bad_call_harms_the_game_in_progress():
    env = gym.make("KrigChoose-v0")
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    bad_calls = [
        ("action", env.step, BAD_ACTIONS),
        ("seed", lambda seed: env.reset(seed=seed), BAD_SEEDS),
        ("seed", env.resample, BAD_SEEDS),
        ("deal", lambda deal: env.reset(seed=1, options={"deal": deal}), BAD_DEALS.values()),
        ("option", lambda options: env.reset(options=options), [{"dael": 1}, 3]),
        ("striker", env.suggest, ["strike"]),
        ("striker", env.set_opponent, ["strike"]),
    ]
    for word, call, arguments in bad_calls:
        for argument in arguments:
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
    deal = [[2, 3, 4], [5, 6]]
    env = gym.make("KrigChoose-v0", deal=deal, opponent=lambda *_: answer)
    env.reset()
    before = env.unwrapped.get_state()
    with pytest.raises(BAD, match="seat 1 must return a slot"):
        env.step(0)
    assert env.unwrapped.get_state() == before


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
    ("name", "value"),
    [
        ("games", 0),
        ("games", 1e3),
        ("games", 10**19),
        ("workers", 0),
        ("workers", 10**6),
        ("seed", -1),
        ("policies", ["top"]),
        ("shuffle", "no"),
        ("executor", "dask"),
    ],
)
def test_simulate_refuses_what_makes_no_sense(name, value):
    with pytest.raises(BAD, match=name):
        simulate(CHOOSE, **{"games": 10, name: value})


def test_rules_must_be_rules():
    for call in (play, solve, lambda rules: tournament(rules, ["top", "saver"])):
        with pytest.raises(TypeError, match="Rules"):
            call({"players": 2})
