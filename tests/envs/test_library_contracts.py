"""What other libraries expect of an env. `make stacks` runs some of them for real."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from krig_env import KrigError, parallel_env, sb3_env, seats_env

V1 = "KrigChoose-v1"
MAKERS = {
    "single": lambda **keywords: gym.make(V1, **keywords),
    "vector": lambda **keywords: gym.make_vec(V1, 3, **keywords),
    "seats": lambda **keywords: seats_env(3, id=V1, **keywords),
    "parallel": lambda **keywords: parallel_env(id=V1, **keywords),
    "sb3": lambda **keywords: sb3_env(3, id=V1, **keywords),
}
every_env = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def reset(env, seed=None, options=None):
    if not hasattr(env, "step_wait"):
        return env.reset(seed=seed, options=options)[0]
    if seed is not None:
        env.seed(seed)
    env.set_options(options)
    return env.reset()


def step(env):
    if hasattr(env, "agents"):
        return env.step(dict.fromkeys(env.agents, 1))[:3]
    return env.step(np.ones(env.action_masks().shape[:-1], int))[:3]


@every_env
def test_an_unknown_keyword_is_refused_in_pythons_words_and_ours_are_listed(make):
    with pytest.raises(
        TypeError, match=r"unexpected keyword argument 'frameskip'.*sort_hand.*jokers"
    ):
        make(frameskip=4)


@every_env
def test_another_librarys_reset_option_passes_and_a_near_miss_of_ours_does_not(make):
    env = make()
    assert data_equivalence(reset(env, 0, {"minari_autoseed": False}), reset(env, 0))
    for name in ("deals", "Deal", "dael", "opponents", "max_rounds", "rules"):
        with pytest.raises(ValueError, match=name):
            reset(env, 0, {name: [[2], [3]]})


@every_env
def test_np_random_seed_names_the_games(make):
    env, other = make(), make()
    games = [reset(env), reset(env)]
    assert 0 <= env.np_random_seed < 2**64
    assert data_equivalence([reset(other, env.np_random_seed), reset(other)], games)
    assert other.np_random_seed == env.np_random_seed
    assert other.np_random.random() == np.random.default_rng(env.np_random_seed).random()
    seed = (early := make()).np_random_seed
    assert data_equivalence(reset(early), reset(other, seed))


@every_env
def test_assigning_np_random_starts_a_series(make):
    env, games = make(), []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        games.append([reset(env), reset(env)])
        assert env.np_random_seed == -1
    assert data_equivalence(games[0], games[1])
    assert not data_equivalence(games[0], games[2])
    assert not data_equivalence(*games[0])


@every_env
@pytest.mark.parametrize("buffer", [bytes, lambda view: view], ids=["read-only", "shared"])
def test_an_env_plays_on_from_a_pickles_outside_buffers(make, buffer):
    env, buffers = make(reward="shaped", ranks=4, max_rounds=12), []
    reset(env, 0)
    step(env)
    pickled = pickle.dumps(env, 5, buffer_callback=buffers.append)
    twin = pickle.loads(pickled, buffers=[buffer(one.raw()) for one in buffers])
    assert buffers
    for _ in range(3):
        assert data_equivalence([step(twin), reset(twin)], [step(env), reset(env)], exact=True)


@every_env
def test_a_setting_takes_effect_or_is_refused(make):
    env = make()
    reset(env, 0)
    refused = {"reward": "shaped", "max_rounds": 5, "observation": "full", "rules": 0}
    refused |= {"deal": [[2], [3]], "sort_hand": False, "render_mode": "text"}
    for name, value in refused.items():
        with pytest.raises(KrigError, match=name):
            setattr(env, name, value)
    env.render_mode = "ansi"
    hidden = env._render()
    env.reveal = True
    assert len(env._render()) > len(hidden)


def test_set_wrapper_attr_changes_the_opponent():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(V1))
    env.set_wrapper_attr("opponent", "highest")
    twin = gym.make(V1, opponent="highest")
    assert data_equivalence(
        *([reset(e, 0), *(e.step(0)[0] for _ in range(9))] for e in (env, twin))
    )
    with pytest.raises(AttributeError, match="fixed"):
        env.set_wrapper_attr("gamma", 0.9)


def test_call_get_attr_and_set_attr_are_those_of_the_synchronous_env():
    keywords = {"ranks": 5, "render_mode": "ansi"}
    envs = gym.make_vec(V1, 3, **keywords), gym.make_vec(V1, 3, "sync", **keywords)
    names = "observation_space action_space rules opponent np_random_seed label action_masks"
    results = []
    for env in envs:
        env.reset(seed=7)
        env.set_attr("opponent", ["top", "counter", "lowest"])
        env.set_attr("label", ("a", "b", "c"))
        env.set_attr("reveal", True)
        steps = [env.step([0, 1, 2]) for _ in range(9)]
        calls = [
            env.call("suggest", "top"),
            env.call("suggest", policy="saver"),
            env.call("render"),
        ]
        results.append([steps, calls, *map(env.get_attr, names.split())])
    assert data_equivalence(*results)
    ours, theirs = (env.get_attr("spec") for env in envs)
    assert [(one.id, one.kwargs) for one in ours] == [(one.id, one.kwargs) for one in theirs]


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [("reveal", [True, False, True], "share"), ("reward", "shaped", "fixed"),
     ("oponent", "top", "did you mean opponent"), ("opponent", ["top"] * 2, "one value or 3"),
     ("opponent", ["striker", "nobody", "top"], "nobody"), ("num_envs", 4, "cannot be set")],
)  # fmt: skip
def test_set_attr_refuses_what_could_not_take_effect(name, values, cause):
    envs = gym.make_vec(V1, 3)
    with pytest.raises(KrigError, match=cause):
        envs.set_attr(name, values)
    assert envs.get_attr("opponent") == ("top",) * 3


def test_attributes_of_the_sb3_env_are_those_of_a_dummy_vec_env():
    ours, theirs = sb3_env(4, id=V1, ranks=5), make_vec_env(V1, 4, env_kwargs={"ranks": 5})
    for env in (ours, theirs):
        env.set_attr("label", "x", indices=-1)
    for name, indices in (("action_space", -1), ("observation_space", range(2)), ("label", [3])):
        assert ours.get_attr(name, indices) == theirs.get_attr(name, indices)
    spec, *others = ours.get_attr("spec")
    assert (spec.id, len(others)) == (V1, 3)
    assert gym.make(spec).rules == ours.rules
    with pytest.raises(ValueError, match="index"):
        ours.get_attr("spec", 4)


def test_a_bool_is_the_slot_that_the_action_space_takes_it_for():
    env = gym.make(V1)
    env.reset(seed=0)
    assert True in env.action_space
    for action in (True, np.True_, np.array(True)):
        assert data_equivalence(copy.deepcopy(env).step(action), copy.deepcopy(env).step(1))


@pytest.mark.parametrize("numeric", [False, True])
def test_numeric_info_makes_sb3_count_the_games_that_a_time_limit_cuts(numeric):
    env = gym.make("KrigChoose-v0", ranks=4, suits=2, max_episode_steps=6, numeric_info=numeric)
    model = PPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0).learn(256)
    assert (len(model.ep_success_buffer) == len(model.ep_info_buffer)) == numeric


def test_a_users_own_attribute_is_kept_and_a_setting_may_be_given_its_own_value():
    env = sb3_env(2, gamma=0.9)
    env.level = 1
    for name in ("level", "rank"):
        env.set_attr(name, 3)
        env.set_attr(name, 4, indices=1)
        assert (getattr(env, name), env.get_attr(name)) == (3, [3, 4])
    env.gamma = 0.9


def test_a_forks_spec_rebuilds_its_env():
    env = gym.make(V1, opponent="counter", ranks=5)
    env.reset(seed=0)
    again = gym.make(env.fork(2, 0).get_attr("spec")[0])
    assert (again.opponent, again.rules, again.obs_spec) == ("counter", env.rules, env.obs_spec)
