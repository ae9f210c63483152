"""The keywords of the envs: how they combine, how they are refused, and how users find them."""

import inspect
import pydoc
import warnings
from dataclasses import fields, replace
from enum import Enum
from typing import get_type_hints

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import ONE_AGENT, V1, episode, flattened, for_envs, reset, step
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from helpers import python

from krig_env import KrigError, Rules, env_at, parallel_env, play, sb3_env, seats_env
from krig_env.core.rules import Deal, RuleKeywords
from krig_env.envs import single
from krig_env.envs.config import SETTINGS, EnvConfig, EnvKeywords
from krig_env.envs.single import KrigEnv

EASY = "KrigMemoryEasy-v0"


@for_envs()
def test_an_unknown_keyword_is_refused_in_pythons_words_and_ours_are_listed(make):
    words = r"unexpected keyword argument 'frameskip'.*sort_hand.*jokers"
    with pytest.raises(TypeError, match=words):
        make(frameskip=4)


@for_envs()
def test_rules_replace_all_the_rules_of_an_id_and_none_of_its_other_keywords(make):
    rules = Rules(variant="choose", ranks=5)
    env = make(EASY, rules=rules)
    assert env.rules == rules
    assert (env.observation, env.sort_hand) == ("cards", True)


@for_envs()
def test_a_single_rule_replaces_one_field_even_with_the_ids_own_value(make):
    rules = Rules(variant="choose", ranks=5)
    assert make(EASY, rules=rules, suits=2).rules == replace(rules, suits=2)
    assert make(EASY, ranks=5).rules == replace(gym.make(EASY).rules, ranks=5)


def test_a_spec_with_rules_and_a_seat_goes_through_json():
    env = gym.make(EASY, rules=Rules(variant="choose", ranks=5), seat=1, max_rounds=20)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert (again.rules, again.seat) == (Rules(variant="choose", ranks=5, max_rounds=20), 1)


def test_a_stored_spec_with_its_rules_as_single_keywords_still_makes_its_env():
    stored = replace(gym.spec(V1), kwargs={"variant": "choose", "ranks": 5})
    assert gym.make(stored).rules == Rules(variant="choose", ranks=5)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"rules": "choose"}, "rules must be a Rules"),
        ({"rules": {"colour": 1}}, "colour"),
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"seat": -1}, "seat must be"),
        ({"series": 3}, "series must be"),
    ],
)
@for_envs(*ONE_AGENT)
def test_bad_rules_and_seats_are_refused(make, keywords, cause):
    with pytest.raises(KrigError, match=cause):
        make(**keywords)


def test_a_seat_is_refused_where_every_seat_is_an_agent():
    with pytest.raises(ValueError, match="leave out seat"):
        sb3_env(2, id=V1, opponent="self", seat=1)
    with pytest.raises(TypeError, match="unexpected keyword argument 'seat'"):
        seats_env(2, seat=1)


@pytest.mark.parametrize("seat", [0, 1, 2])
def test_an_agent_in_any_seat_plays_the_game_of_play(seat):
    rules = Rules(variant="choose", players=3, max_rounds=10)
    policies = ["highest", "lowest", "top"]
    opponents = policies[:seat] + policies[seat + 1 :]
    env = gym.make(V1, rules=rules, seat=seat, opponent=opponents)
    episode(env, lambda env: env.suggest(policies[seat]), seed=3)
    assert env.core.games.piles() == play(rules, seed=3, policies=policies).piles


@for_envs(*ONE_AGENT)
def test_seat_1_is_shown_and_paid_its_own_side_of_the_game(make):
    env = make(seat=1, deal=[[2], [9]])
    mirror = make(seat=0, deal=[[9], [2]])
    assert data_equivalence(reset(env, 0), reset(mirror, 0))
    assert flattened(env.get_view())[0].hand == (9,)
    assert np.all(step(env, 0)[1] == 1)


@for_envs()
def test_each_setting_is_an_attribute(make):
    env = make(ranks=5, gamma=0.5)
    assert [name for name in SETTINGS if not hasattr(env, name)] == []
    assert (env.ranks, env.gamma, env.rules.ranks) == (5, 0.5, 5)


@for_envs()
def test_a_setting_takes_effect_or_is_refused(make):
    env = make()
    reset(env, 0)
    refused = {
        "reward": "shaped",
        "max_rounds": 5,
        "observation": "full",
        "rules": 0,
        "deal": [[2], [3]],
        "sort_hand": False,
        "seat": 1,
        "num_threads": 2,
        "render_mode": "text",
    }
    for name, value in refused.items():
        with pytest.raises(KrigError, match=name):
            setattr(env, name, value)
    env.gamma = env.gamma
    env.render_mode = "ansi"
    hidden = env.core.render(0, env.metadata)
    env.reveal = True
    assert len(env.core.render(0, env.metadata)) > len(hidden)


def test_set_wrapper_attr_changes_the_opponent():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(V1))
    env.set_wrapper_attr("opponent", "highest")
    twin = gym.make(V1, opponent="highest")
    assert data_equivalence(reset(env, 0), reset(twin, 0))
    for _ in range(9):
        assert data_equivalence(env.step(0)[0], twin.step(0)[0])
    with pytest.raises(AttributeError, match="fixed"):
        env.set_wrapper_attr("gamma", 0.9)


def declared():
    """Return the type and the default of every keyword, from `EnvConfig` and `Rules`."""
    of_envs = {one.name: (one.type, one.default) for one in fields(EnvConfig) if one.metadata}
    of_rules = {rule.name: (rule.type | None, None) for rule in fields(Rules)}
    given_deal = {"deal": (Deal | None, None)}  # the config holds it as checked piles
    return of_envs | given_deal | {"rules": (Rules | RuleKeywords, Rules())} | of_rules


def test_krig_env_spells_out_and_explains_the_declared_keywords():
    parameters = dict(inspect.signature(KrigEnv).parameters)
    assert [name for name in parameters if f"{name}: " not in KrigEnv.__doc__] == []
    for name in ("opponent", "seat", "series", "unknown"):
        del parameters[name]
    spelled_out = {
        name: (eval(parameter.annotation, vars(single)), parameter.default)
        for name, parameter in parameters.items()
    }
    assert spelled_out == declared()


def test_the_typed_dict_has_the_declared_keywords():
    types = {name: kind | None for name, kind in get_type_hints(EnvKeywords).items()}
    assert types == {name: kind | None for name, (kind, _) in declared().items()}


@pytest.mark.parametrize("function", [sb3_env, seats_env, parallel_env, env_at])
def test_an_editor_completes_the_keywords_of_a_factory(function):
    assert inspect.signature(function).parameters["keywords"].annotation == "Unpack[EnvKeywords]"


@for_envs()
def test_none_leaves_a_rule_as_the_id_has_it(make):
    assert make(EASY, ranks=None, pickup=None).rules == gym.make(EASY).rules


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_none_for_all_the_rules_does_not_give_the_classic_game(make):
    with pytest.raises(KrigError, match="rules must be a Rules"):
        make(EASY, rules=None)


@for_envs()
def test_a_dict_of_rules_must_say_which_game_it_is(make):
    with pytest.raises(KrigError, match='add "variant": "choose"'):
        make(rules={"ranks": 6})
    expected = Rules(variant="choose", ranks=6)
    assert make(EASY, rules={"ranks": 6, "variant": "choose"}).rules == expected
    assert make(EASY, rules={"ranks": 6}, variant="choose").rules == expected


@for_envs(*ONE_AGENT)
def test_a_member_of_a_str_enum_is_the_word_that_it_equals(make):
    words = {"reward": "shaped", "observation": "memory", "pickup": "seat", "opponent": "saver"}
    members = Enum("Word", {word.upper(): word for word in words.values()}, type=str)
    env = make(**{name: members(word) for name, word in words.items()})
    plain = make(**words)
    assert data_equivalence(reset(env, 0), reset(plain, 0))
    for _ in range(9):
        assert data_equivalence(step(env, 0)[:2], step(plain, 0)[:2])


@for_envs()
def test_help_opens_with_the_envs_own_description(make):
    env = make()
    text = pydoc.render_doc(env.unwrapped, renderer=pydoc.plaintext)
    opening = "\n".join(text.splitlines()[:8])
    assert type(env).__doc__.splitlines()[0] in opening


@pytest.mark.parametrize("keywords", [{}, {"id": V1, "hand": 1}])
def test_sb3_env_warns_once_where_there_is_nothing_to_learn(keywords):
    with pytest.warns(UserWarning, match="KrigChoose-v1") as caught:
        sb3_env(8, **keywords).reset()
    assert [warning.filename for warning in caught] == [__file__]


def test_no_other_env_warns():
    with warnings.catch_warnings(action="error"):
        gym.make("Krig-v0").reset()
        gym.make_vec("Krig-v0", 2).reset()
        sb3_env(2, variant="choose").reset()


def test_a_plain_env_steps_without_loading_what_it_does_not_use():
    program = (
        "import sys, gymnasium, krig_env\n"
        "assert 'numba' not in sys.modules\n"
        "env = gymnasium.make('Krig-v0')\n"
        "env.reset()\n"
        "env.step(0)\n"
        "print(*sys.modules)"
    )
    loaded = python("-c", program).stdout.split()
    ours = [f"krig_env.policies.{name}" for name in ("advice", "search", "networks", "names")]
    ours += ["krig_env.view", "krig_env.formats"]
    extras = ["torch", "pettingzoo", "PIL", "pygame", "matplotlib", "distributed", "scipy.stats"]
    assert [name for name in (*ours, *extras) if name in loaded] == []
