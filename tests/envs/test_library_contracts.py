"""What other libraries expect of an env. `make stacks` runs some of them for real."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import V1, for_envs, reset, step
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.env_util import make_vec_env

from krig_env import KrigError, sb3_env


@for_envs()
def test_another_librarys_reset_option_passes_and_a_near_miss_of_ours_does_not(make):
    env = make()
    assert data_equivalence(reset(env, 0, {"minari_autoseed": False}), reset(env, 0))
    for name in ("deals", "Deal", "dael", "opponents", "max_rounds", "rules", "seat"):
        with pytest.raises(ValueError, match=name):
            reset(env, 0, {name: [[2], [3]]})


@for_envs()
def test_np_random_seed_names_the_games(make):
    env = make()
    other = make()
    games = [reset(env), reset(env)]
    assert 0 <= env.np_random_seed < 2**64
    assert data_equivalence([reset(other, env.np_random_seed), reset(other)], games)
    assert other.np_random_seed == env.np_random_seed
    assert other.np_random.random() == np.random.default_rng(env.np_random_seed).random()


@for_envs()
def test_np_random_seed_names_the_games_also_before_the_first_reset(make):
    env = make()
    seed = env.np_random_seed
    assert data_equivalence(reset(env), reset(make(), seed))


@for_envs()
def test_assigning_np_random_starts_new_games(make):
    env = make()
    games = []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        games.append([reset(env), reset(env)])
        assert env.np_random_seed == -1
    assert data_equivalence(games[0], games[1])
    assert not data_equivalence(games[0], games[2])
    assert not data_equivalence(games[0][0], games[0][1])


@for_envs()
@pytest.mark.parametrize("buffer", [bytes, lambda view: view], ids=["read-only", "shared"])
def test_an_env_plays_on_from_a_pickles_outside_buffers(make, buffer):
    env = make(reward="shaped", ranks=4, max_rounds=12)
    reset(env, 0)
    step(env)
    buffers = []
    pickled = pickle.dumps(env, 5, buffer_callback=buffers.append)
    twin = pickle.loads(pickled, buffers=[buffer(one.raw()) for one in buffers])
    assert buffers
    for _ in range(3):
        assert data_equivalence(step(twin)[:3], step(env)[:3], exact=True)
        assert data_equivalence(reset(twin), reset(env), exact=True)


def test_call_get_attr_and_set_attr_are_those_of_the_synchronous_env():
    def use(envs):
        envs.reset(seed=7)
        envs.set_attr("opponent", ["top", "counter", "lowest"])
        envs.set_attr("label", ("a", "b", "c"))
        envs.set_attr("reveal", True)
        results = [envs.step([0, 1, 2]) for _ in range(9)]
        results.append(envs.call("suggest", "top"))
        results.append(envs.call("suggest", policy="saver"))
        results.append(tuple(view.known for view in envs.call("get_view")))
        results.append([(spec.id, spec.kwargs) for spec in envs.get_attr("spec")])
        names = "observation_space action_space rules opponent np_random_seed label action_masks"
        return results + [envs.get_attr(name) for name in [*names.split(), "render", "get_state"]]

    keywords = {"ranks": 5, "render_mode": "ansi"}
    native = gym.make_vec(V1, 3, **keywords)
    synchronous = gym.make_vec(V1, 3, "sync", **keywords)
    assert data_equivalence(use(native), use(synchronous))


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("reveal", [True, False, True], "share"),
        ("reward", "shaped", "fixed"),
        ("oponent", "top", "did you mean opponent"),
        ("opponent", ["top"] * 2, "one value or 3"),
        ("opponent", ["striker", "nobody", "top"], "nobody"),
        ("num_envs", 4, "cannot be set"),
        ("core", None, "cannot be set"),
    ],
)
def test_set_attr_refuses_what_could_not_take_effect(name, values, cause):
    envs = gym.make_vec(V1, 3)
    with pytest.raises(KrigError, match=cause):
        envs.set_attr(name, values)
    assert envs.get_attr("opponent") == ("top",) * 3


def test_attributes_of_the_sb3_env_are_those_of_a_dummy_vec_env():
    ours = sb3_env(4, id=V1, ranks=5)
    theirs = make_vec_env(V1, 4, env_kwargs={"ranks": 5})
    for env in (ours, theirs):
        env.set_attr("label", "x", indices=-1)
    for name, indices in (("action_space", -1), ("observation_space", range(2)), ("label", [3])):
        assert ours.get_attr(name, indices) == theirs.get_attr(name, indices)
    spec, *others = ours.get_attr("spec")
    assert (spec.id, len(others)) == (V1, 3)
    assert gym.make(spec).rules == ours.rules
    with pytest.raises(ValueError, match="index"):
        ours.get_attr("spec", 4)


@for_envs("vector", "sb3")
def test_the_spec_of_one_env_of_a_batch_makes_a_single_env(make):
    spec = make(seat=1, num_threads=2, max_episode_steps=9).get_attr("spec")[0]
    env = gym.make(spec)
    assert (env.unwrapped.seat, env.spec.max_episode_steps) == (1, 9)


def test_a_users_own_attribute_is_kept():
    env = sb3_env(2, id=V1)
    env.level = 1
    for name in ("level", "rank"):
        env.set_attr(name, 3)
        env.set_attr(name, 4, indices=1)
        assert (getattr(env, name), env.get_attr(name)) == (3, [3, 4])


def test_a_bool_is_the_slot_that_the_action_space_takes_it_for():
    env = gym.make(V1)
    env.reset(seed=0)
    assert True in env.action_space
    for action in (True, np.True_, np.array(True)):
        assert data_equivalence(copy.deepcopy(env).step(action), copy.deepcopy(env).step(1))
