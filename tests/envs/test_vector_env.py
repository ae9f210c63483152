"""The native vector env, against Gymnasium's own."""

import copy
import pickle
from operator import methodcaller

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

from krig_env import Network

SIZE = 5
SMALL = {"ranks": 3, "suits": 3, "max_rounds": 12}


def second_slot(_, masks):
    return masks[:, 1].astype(int)


def pair(name, mode=AutoresetMode.NEXT_STEP, **keywords):
    native = gym.make_vec(name, SIZE, autoreset_mode=mode, **keywords)
    plain = gym.make_vec(name, SIZE, "sync", vector_kwargs={"autoreset_mode": mode}, **keywords)
    return native, plain


def same(envs, call):
    native, plain = map(call, envs)
    assert data_equivalence(native, plain, exact=True), (native, plain)
    return native


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Krig-v0", {}),
        ("KrigChoose-v0", {}),
        ("Krig-v0", SMALL | {"max_episode_steps": 7}),
        ("KrigChoose-v0", SMALL | {"players": 3, "opponent": "random", "reward": "shaped"}),
        ("KrigChoose-v0", SMALL | {"opponent": "counter", "observation": "memory"}),
        ("KrigChoose-v1", SMALL | {"max_episode_steps": 9, "opponent": "counter"}),
        ("KrigChoose-v1", SMALL | {"seat": 1, "opponent": "counter"}),
        ("KrigMemoryEasy-v0", {"max_rounds": 30}),
        ("KrigChoose-v0", {"deal": [[2, 9, 5], [9, 4]], "opponent": second_slot}),
    ],
)
def test_it_equals_the_synchronous_env(name, keywords, mode):
    envs = pair(name, mode, **keywords)
    ended = 0
    assert envs[0].metadata["autoreset_mode"] is mode
    assert envs[0].observation_space == envs[1].observation_space
    envs[0].action_space.seed(0)
    same(envs, lambda env: env.reset(seed=11))
    for _ in range(150 if keywords else 700):
        actions = envs[0].action_space.sample()
        _, _, terminated, truncated, _ = same(envs, methodcaller("step", actions))
        done = terminated | truncated
        ended += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            same(envs, methodcaller("reset", options={"reset_mask": done}))
    assert ended >= 3
    same(envs, lambda env: env.reset())


def test_lists_of_seeds_masks_and_deals_reset_as_in_the_synchronous_env():
    envs = pair("KrigChoose-v0")
    mask = np.array([True, False, True, False, False])
    same(envs, lambda env: env.reset(seed=[5, 4, 3, 2, 2**64 - 1]))
    same(envs, lambda env: env.step(np.ones(SIZE, int)))
    same(envs, lambda env: env.reset(seed=[9, 8, None, 6, 5], options={"reset_mask": mask}))
    same(envs, lambda env: env.reset(options={"reset_mask": ~mask, "deal": [[14], [2]]}))
    for _ in range(3):
        same(envs, lambda env: env.step([2] * SIZE))
    assert envs[0].suggest("saver").tolist() == [*envs[1].call("suggest", "saver")]
    assert data_equivalence(envs[0].action_masks(), np.array(envs[1].call("action_masks")))


@pytest.mark.parametrize(
    "wrap",
    [wrappers.NormalizeObservation, wrappers.NormalizeReward, wrappers.DictInfoToList],
)
def test_it_works_under_wrappers(wrap):
    envs = [wrap(env) for env in pair("KrigChoose-v0", **SMALL)]
    same(envs, lambda env: env.reset(seed=0))
    for _ in range(40):
        same(envs, lambda env: env.step(np.zeros(SIZE, int)))


def test_episode_statistics_count_layers():
    envs = gym.make_vec("Krig-v0", 2, deal=[[9, 2, 14], [9, 3, 5]])
    envs = wrappers.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(3 + 1 + 3):
        infos = envs.step([0, 0])[4]
    assert (infos["episode"]["l"].tolist(), infos["episode"]["r"].tolist()) == ([3, 3], [1, 1])


def test_a_callable_is_called_once_for_the_batch_or_for_its_games():
    calls = []

    def opponent(observations, masks):
        calls.append(len(observations))
        return np.zeros(len(masks), int)

    envs = gym.make_vec("KrigChoose-v0", 60, opponent=opponent)
    envs.reset(seed=0)
    for change in (lambda: None, lambda: envs.set_opponent("counter", range(24))):
        change()
        envs.step(np.zeros(60, int))
    envs.set_opponent("top")
    envs.step(np.zeros(60, int))
    assert calls == [60, 36]


def test_a_policy_that_is_seated_game_by_game_is_asked_once_for_all_of_them(monkeypatch):
    batch_sizes = []

    def first_slot(network, observations, masks):
        batch_sizes.append(len(observations))
        return np.zeros(len(observations), int)

    monkeypatch.setattr(Network, "__call__", first_slot)
    envs = gym.make_vec("KrigChoose-v1", 50)
    envs.reset(seed=0)
    for game in range(50):
        envs.set_opponent("champion", indices=[game])
    for _ in range(3):
        envs.step(np.zeros(50, int))
    assert batch_sizes[:2] == [50, 50]
    assert sum(batch_sizes[2:]) < 10  # a seat with one card is not asked


def test_copies_and_returned_arrays_stand_alone():
    envs = gym.make_vec("KrigChoose-v0", SIZE, **SMALL)
    actions = np.ones(SIZE, int)
    kept = [envs.reset(seed=0), envs.step(actions)]
    copies = copy.deepcopy(kept)
    twins = (envs, pickle.loads(pickle.dumps(envs)))
    for _ in range(20):
        same(twins, lambda env: env.step(actions))
    assert data_equivalence(kept, copies, exact=True)


@pytest.mark.parametrize(
    "actions",
    [
        [0] * 4,
        [[0]] * 5,
        [0, 0, 0, 0, 3],
        [0, -1, 0, 0, 0],
        [0.0] * 5,
        None,
        "01201",
        0,
        [0, 0, 0, 0, 2**70],
        np.full(5, 2**63, np.uint64),
        [0, [0], 0, 0, 0],
    ],
)
@pytest.mark.parametrize("opponent", ["top", second_slot])
def test_bad_actions_move_no_game(actions, opponent):
    envs = gym.make_vec("KrigChoose-v0", SIZE, opponent=opponent)
    envs.reset(seed=0)
    before = envs.core.games.state.tobytes()
    with pytest.raises((ValueError, TypeError), match="actions"):
        envs.step(actions)
    assert envs.core.games.state.tobytes() == before


def test_a_step_needs_a_reset():
    envs = gym.make_vec("Krig-v0", 2, autoreset_mode="Disabled", deal=[[3], [2]])
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ResetNeeded, match="game 1 has ended"):
        envs.step([0, 0])


@pytest.mark.parametrize(
    "keywords",
    [
        {"num_envs": 0},
        {"num_envs": 2.5},
        {"num_envs": 10**12},
        {"max_episode_steps": 0},
        {"autoreset_mode": "never"},
        {"num_envs": 10**8, "players": 8, "suits": 32},
    ],
)
def test_senseless_sizes_are_refused(keywords):
    with pytest.raises((ValueError, TypeError), match=next(iter(keywords))):
        gym.make_vec("Krig-v0", **keywords)
