"""A policy says what it sees, and is shown that wherever it sits."""

from dataclasses import replace
from enum import Enum
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import krig_env
from krig_env import KrigError, Rules, batch_policy, evaluate

EASY = "KrigMemoryEasy-v0"
EASY_RULES = gym.make(EASY).rules
CHOOSE = Rules(variant="choose")


def last_slot(**attributes):
    def policy(observations, masks):
        return masks.sum(axis=1) - 1

    vars(policy).update(attributes)
    return policy


@pytest.mark.parametrize("env", [EASY, gym.make_vec(EASY, 2)], ids=["id", "env"])
def test_an_env_gives_the_observation_the_order_of_the_hand_and_the_rules(env):
    function = last_slot()
    assert batch_policy(env=env, state_size=4, thread_safe=True)(function) is function
    assert vars(function) == {
        "observation": "cards",
        "sort_hand": True,
        "rules": EASY_RULES,
        "state_size": 4,
        "thread_safe": True,
    }


def test_a_policy_plays_its_own_rules_by_default_and_no_others():
    policy = batch_policy(env=EASY)(last_slot())
    report = evaluate(policy, opponent="saver", games=100)
    assert report.matches == evaluate("highest", EASY_RULES, opponent="saver", games=100).matches
    assert evaluate("saver", opponent=policy, games=2).rules == EASY_RULES
    assert krig_env.play(replace(EASY_RULES, max_rounds=3), seed=0, policies=policy).rounds == 3
    for call in (
        lambda: krig_env.play(CHOOSE, policies=policy),
        lambda: krig_env.simulate(CHOOSE, games=1, policies=policy),
        lambda: krig_env.tournament(CHOOSE, [policy, "top"]),
        lambda: evaluate(policy, CHOOSE),
        lambda: gym.make("KrigChoose-v1", opponent=policy),
    ):
        with pytest.raises(KrigError, match=r"is made for other rules: ranks=6 \(here 13\)"):
            call()


def test_rules_as_a_dict_are_refused():
    with pytest.raises(KrigError, match="must be a Rules"):
        evaluate(last_slot(rules={"ranks": 6}))


@pytest.mark.parametrize(
    "keywords", [{}, {"observation": "table"}, {"observation": "memory", "sort_hand": False}]
)
@pytest.mark.parametrize("attributes", [{}, {"sort_hand": True}])
def test_an_env_that_shows_anything_else_refuses_a_function_that_does_not_say(keywords, attributes):
    policy = last_slot(**attributes)
    env = gym.make("KrigChoose-v1", **keywords)
    env.reset(seed=0)
    for call in (
        lambda: gym.make("KrigChoose-v1", opponent=policy, **keywords),
        lambda: env.set_opponent(policy),
        lambda: env.suggest(policy),
    ):
        with pytest.raises(KrigError, match=r'batch_policy\(observation="table", sort_hand=False'):
            call()


def test_a_function_scores_the_same_as_an_envs_opponent_and_in_evaluate():
    rules = Rules(variant="choose", ranks=4, suits=2, max_rounds=30)
    policy = batch_policy(observation="table")(last_slot())
    env = gym.make("KrigChoose-v1", rules=rules, opponent=policy)
    env.reset(seed=5)
    while not any(env.step(env.suggest("saver"))[2:4]):
        pass
    unmarked = krig_env.play(rules, seed=5, policies=["saver", last_slot()])
    assert env.core.games.piles() == unmarked.piles


@pytest.mark.parametrize("observation", ["odds", "outlook", "cards"])
def test_a_kind_that_our_ids_sort_needs_sort_hand(observation):
    settles_it = f'observation="{observation}", sort_hand=True'
    with pytest.raises(KrigError, match=settles_it):
        batch_policy(observation=observation)
    with pytest.raises(KrigError, match=settles_it):
        evaluate(last_slot(observation=observation))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: batch_policy(last_slot()), "must be told what the policy sees"),
        (lambda: batch_policy(state_size=1), "must be told what the policy sees"),
        (lambda: batch_policy(env=EASY, sort_hand=False), "not both"),
        (lambda: batch_policy(env="CartPole-v1"), "must be an env of krig-env"),
        (lambda: batch_policy(observation="tabel"), "observation must be one of"),
        (lambda: batch_policy(observation="table", state_size=-1), "state_size must be"),
        (lambda: batch_policy(observation="table")(np.argmax.__call__), "takes a function"),
        (lambda: batch_policy(env=gym.wrappers.FrameStackObservation(gym.make(EASY), 2)), "Frame"),
    ],
)
def test_a_mistake_is_refused_by_its_cause(call, cause):
    with pytest.raises(KrigError, match=cause):
        call()


class WithDecoratedCall:
    @batch_policy(observation="table", sort_hand=True)
    def __call__(self, observations, masks):
        return masks.sum(axis=1) - 1


@batch_policy(observation="table", sort_hand=True)
class Decorated:
    def __call__(self, observations, masks):
        return masks.sum(axis=1) - 1


@pytest.mark.parametrize(
    "policy", [partial(Decorated()), Decorated().__call__, WithDecoratedCall()]
)
def test_what_is_said_only_inside_a_policy_is_not_dropped_in_silence(policy):
    with pytest.raises(KrigError, match='observation="table", sort_hand=True'):
        evaluate(policy)


def test_the_decorator_leaves_what_it_is_not_told():
    policy = batch_policy(observation="table")(last_slot(state_size=8, searches=True))
    assert (policy.state_size, policy.searches) == (8, True)


def test_a_class_may_be_decorated():
    report = evaluate(Decorated(), EASY_RULES, opponent="saver", games=100)
    assert report.matches == evaluate("highest", EASY_RULES, opponent="saver", games=100).matches


def test_a_policy_that_expects_to_be_reset_is_refused():
    with pytest.raises(KrigError, match=r"has a method reset.*state_size"):
        evaluate(last_slot(reset=lambda: None))
    with pytest.raises(KrigError, match="has a method reset"):
        evaluate(batch_policy(env=EASY)(last_slot(reset=lambda: None)))
    evaluate(last_slot(reset=lambda: None, state_size=0), EASY_RULES, opponent="top", games=2)


def test_a_name_may_be_a_member_of_a_str_enum():
    names = Enum("Name", {"BEST": "champion", "EASY": "saver"}, type=str)
    rules = replace(CHOOSE, max_rounds=5)
    report = evaluate(names.BEST, rules, opponent=names.EASY, games=4)
    assert report == evaluate("champion", rules, opponent="saver", games=4)


def test_a_scripted_policy_has_nothing_to_load():
    with pytest.raises(KrigError, match="counter is a scripted policy"):
        krig_env.load_policy("counter")
