"""The batches in which every seat is an agent: `seats_env`, and `sb3_env(opponent="self")`."""

import copy
import pickle

import generate
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import PPO

from krig_env import Rules, parallel_env, play, sb3_env, seats_env
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES

SMALL = {"id": "KrigChoose-v1", "ranks": 3, "suits": 3, "players": 3, "max_rounds": 12}


def assert_same_as_pettingzoo(results, game, env, expected):
    """Compare one game of a seats env's arrays with the dicts of a PettingZoo env."""
    observations, *rewards_and_flags, info = results
    their_observations, *their_rewards_and_flags, infos = expected
    for seat, agent in enumerate(env.possible_agents):
        ours = [array[game, seat] for array in rewards_and_flags]
        assert ours == [by_agent.get(agent, 0) for by_agent in their_rewards_and_flags]
        assert info["active"][game, seat] == (agent in env.agents)
        if agent not in infos:
            continue
        assert observations[game, seat].tolist() == their_observations[agent].tolist()
        for key in info.keys() - {"active"}:
            value = info[key][game] if key in ("rounds", "wars") else info[key][game, seat]
            assert np.array_equal(value, infos[agent][key]), key


def reset_as_a_step(env, seed=None):
    observations, infos = env.reset(seed=seed)
    return observations, {}, {}, {}, infos


@settings(max_examples=60)
@given(generate.rules(), st.integers(0, 2**63), st.sampled_from(OBSERVATIONS), st.booleans())
def test_each_game_is_the_pettingzoo_env(rules, seed, observation, extras):
    keywords = {"rules": rules, "observation": observation, "reward": "shaped"}
    keywords |= {"sort_hand": extras, "numeric_info": extras}
    tables = seats_env(2, **keywords)
    envs = [parallel_env(**keywords), parallel_env(**keywords)]

    observations, info = tables.reset(seed=seed)
    zeros = np.zeros((2, rules.players))
    opening = observations, zeros, zeros, zeros, info
    for game, env in enumerate(envs):
        assert_same_as_pettingzoo(opening, game, env, reset_as_a_step(env, seed + game))

    for slots in np.random.default_rng(seed).integers(rules.slots, size=(50, 2, rules.players)):
        results = tables.step(slots)
        for game, env in enumerate(envs):
            actions = dict(zip(env.possible_agents, slots[game], strict=True))
            expected = env.step(actions) if env.agents else reset_as_a_step(env)
            assert_same_as_pettingzoo(results, game, env, expected)


@pytest.mark.parametrize("policy", SCRIPTED_POLICIES)
def test_following_suggest_in_every_seat_is_the_game_of_play(policy):
    tables = seats_env(1, id="KrigChoose-v1", ranks=5, players=3, max_rounds=50)
    info = tables.reset(seed=4)[1]
    while info["active"].any():
        info = tables.step(tables.suggest(policy))[4]
    assert tables.core.games.piles() == play(tables.rules, seed=4, policies=policy).piles


def test_it_takes_seeds_deals_and_limits_as_the_vector_env_does():
    tables = seats_env(2, variant="choose", max_episode_steps=2)
    with pytest.raises(ResetNeeded):
        tables.step(np.zeros((2, 2), int))
    first = tables.reset(seed=[8, 7])[0]
    assert data_equivalence(first[::-1], tables.reset(seed=7)[0])
    tables.step([[0, 0]] * 2)
    info = tables.reset(options={"deal": [[14], [2]], "reset_mask": [False, True]})[1]
    assert (info["rounds"].tolist(), info["action_mask"].shape) == ([1, 0], (2, 2, 3))
    _, rewards, terminated, truncated, info = tables.step([[0, 0]] * 2)
    assert rewards.tolist() == [[0, 0], [1, -1]]
    assert (truncated.tolist(), terminated.tolist()) == ([[1, 1], [0, 0]], [[0, 0], [1, 1]])
    assert not info["active"].any()
    assert tables.step([[2, 2]] * 2)[4]["active"].all()


@pytest.mark.parametrize("slots", [[0, 0], [[0, 0], [0, 3]], [[0.0] * 2] * 2, [[0] * 3] * 2, None])
def test_bad_slots_move_no_game(slots):
    tables = seats_env(2, variant="choose")
    tables.reset(seed=0)
    before = tables.core.games.state.tobytes()
    with pytest.raises((ValueError, TypeError), match="actions"):
        tables.step(slots)
    assert tables.core.games.state.tobytes() == before


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_and_returned_arrays_stand_alone(clone):
    tables = seats_env(4, **SMALL)
    slots = np.ones((4, 3), int)
    kept = [tables.reset(seed=0), tables.step(slots)]
    copies = copy.deepcopy(kept)
    twin = clone(tables)
    for _ in range(30):
        assert data_equivalence(tables.step(slots), twin.step(slots), exact=True)
    tables.reset()
    assert data_equivalence(kept, copies, exact=True)


@pytest.mark.parametrize("limit", [None, 5])
def test_self_play_rows_are_the_seats_and_end_together(limit):
    keywords = SMALL | {"reward": "shaped", "max_episode_steps": limit}
    rows = sb3_env(6, opponent="self", seed=3, **keywords)
    tables = [seats_env(1, **keywords), seats_env(1, **keywords)]
    openings = [table.reset(seed=3 + game)[0][0] for game, table in enumerate(tables)]
    assert data_equivalence(rows.reset(), np.vstack(openings))
    returns = np.zeros((2, 3))
    is_out = np.zeros((2, 3), bool)
    idle_steps = 0
    for slots in np.random.default_rng(0).integers(3, size=(200, 2, 3)):
        observations, rewards, dones, infos = rows.step(slots.ravel())
        for game, table in enumerate(tables):
            expected, expected_rewards, terminated, _, info = table.step(slots[[game]])
            its_rows = slice(3 * game, 3 * game + 3)
            is_over = not info["active"].any()
            returns[game] += expected_rewards[0]
            is_out[game] |= terminated[0]
            assert rewards[its_rows] == pytest.approx(expected_rewards[0])
            assert dones[its_rows].tolist() == [is_over] * 3
            own_infos = infos[its_rows]
            if is_over:
                last = np.array([one["terminal_observation"] for one in own_infos])
                assert data_equivalence(last, expected[0])
                assert [one["episode"]["r"] for one in own_infos] == pytest.approx(returns[game])
                assert [one["TimeLimit.truncated"] for one in own_infos] == (~is_out[game]).tolist()
                returns[game] = 0
                is_out[game] = False
                expected = table.step(slots[[game]])[0]
            elif is_out[game].any():
                idle_steps += 1
                assert [one["outcome"] for one in own_infos] == info["outcome"][0].tolist()
            assert data_equivalence(observations[its_rows], expected[0])
    assert idle_steps > 10


def test_both_seats_learn_from_every_step():
    env = sb3_env(8, id="KrigChoose-v1", ranks=3, suits=2, max_rounds=20, opponent="self")
    model = PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(512)
    rewards = model.rollout_buffer.rewards
    assert (rewards[:, ::2] == 1).any()
    assert (rewards[:, 1::2] == 1).any()
    assert env.rules == Rules(ranks=3, suits=2, max_rounds=20, variant="choose")


def test_self_play_needs_whole_games_and_takes_no_opponent():
    with pytest.raises(ValueError, match="multiple of players=3"):
        sb3_env(4, players=3, opponent="self")
    with pytest.raises(ValueError, match="no opponent"):
        sb3_env(4, variant="choose", opponent="self").set_opponent("top")
    with pytest.raises(TypeError, match="unexpected keyword argument 'opponent'"):
        seats_env(4, opponent="top")
