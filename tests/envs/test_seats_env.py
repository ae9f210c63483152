"""The batches in which every seat is an agent: `seats_env`, and `sb3_env(opponent="self")`."""

import copy
import pickle
from dataclasses import asdict

import generate
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import PPO

from krig_env import Rules, parallel_env, play, sb3_env, seats_env
from krig_env.engine import OBSERVATIONS, SCRIPTS

SMALL = {"id": "KrigChoose-v1", "ranks": 3, "suits": 3, "players": 3, "max_rounds": 12}


@settings(max_examples=60)
@given(generate.rules(), st.integers(0, 2**63), st.sampled_from(OBSERVATIONS), st.booleans())
def test_each_game_is_the_pettingzoo_env(rules, seed, observation, extras):
    keywords = asdict(rules) | {"observation": observation, "reward": "shaped"}
    keywords |= {"sort_hand": extras, "numeric_info": extras}
    tables, envs = seats_env(2, **keywords), [parallel_env(**keywords) for _ in range(2)]
    nothing = np.zeros((2, rules.players))
    seen, info = tables.reset(seed=seed)
    found = seen, nothing, nothing, nothing
    for step, slots in enumerate(
        np.random.default_rng(seed).integers(rules.slots, size=(50, *nothing.shape))
    ):
        if step:
            *found, info = tables.step(slots)
        for i, env in enumerate(envs):
            if env.agents:
                *expected, infos = env.step(dict(zip(env.possible_agents, slots[i], strict=True)))
            else:
                observations, infos = env.reset(seed=None if step else seed + i)
                expected = observations, {}, {}, {}
            for seat, agent in enumerate(env.possible_agents):
                assert [part[i, seat] for part in found[1:]] == [
                    p.get(agent, 0) for p in expected[1:]
                ]
                assert info["active"][i, seat] == (agent in env.agents)
                if agent in infos:
                    assert found[0][i, seat].tolist() == expected[0][agent].tolist()
                    for key in info.keys() - {"active"}:
                        ours = info[key][i] if key in ("rounds", "wars") else info[key][i, seat]
                        assert np.array_equal(ours, infos[agent][key]), key


@pytest.mark.parametrize("script", SCRIPTS)
def test_following_suggest_in_every_seat_is_the_game_of_play(script):
    tables = seats_env(1, id="KrigChoose-v1", ranks=5, players=3, max_rounds=50)
    info = tables.reset(seed=4)[1]
    while info["active"].any():
        info = tables.step(tables.suggest(script))[4]
    assert tables.core.games.piles() == play(tables.rules, seed=4, policies=script).piles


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
    tables, slots = seats_env(4, **SMALL), np.ones((4, 3), int)
    kept = [tables.reset(seed=0), tables.step(slots)]
    copies, twin = copy.deepcopy(kept), clone(tables)
    for _ in range(30):
        assert data_equivalence(tables.step(slots), twin.step(slots), exact=True)
    tables.reset()
    assert data_equivalence(kept, copies, exact=True)


@pytest.mark.parametrize("limit", [None, 5])
def test_self_play_rows_are_the_seats_and_end_together(limit):
    keywords = SMALL | {"reward": "shaped", "max_episode_steps": limit}
    rows, tables = (
        sb3_env(6, opponent="self", seed=3, **keywords),
        [seats_env(1, **keywords) for _ in "ab"],
    )
    assert data_equivalence(
        rows.reset(), np.vstack([t.reset(seed=3 + i)[0][0] for i, t in enumerate(tables)])
    )
    returns, out, idled = np.zeros((2, 3)), np.zeros((2, 3), bool), 0
    for slots in np.random.default_rng(0).integers(3, size=(200, 2, 3)):
        seen, rewards, dones, infos = rows.step(slots.ravel())
        for i, table in enumerate(tables):
            last, paid, terminated, _, info = table.step(slots[[i]])
            game, over = slice(3 * i, 3 * i + 3), not info["active"].any()
            returns[i], out[i] = returns[i] + paid[0], out[i] | terminated[0]
            idled += out[i].any() and not over
            assert rewards[game] == pytest.approx(paid[0])
            assert dones[game].tolist() == [over] * 3
            if over:
                ends = infos[game]
                assert data_equivalence(
                    np.array([one["terminal_observation"] for one in ends]), last[0]
                )
                assert [one["episode"]["r"] for one in ends] == pytest.approx(returns[i])
                assert [one["TimeLimit.truncated"] for one in ends] == (~out[i]).tolist()
                returns[i], out[i], last = 0, False, table.step(slots[[i]])[0]
            assert data_equivalence(seen[game], last[0])
    assert idled > 10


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
        sb3_env(4, opponent="self").set_opponent("top")
    with pytest.raises(TypeError, match="unexpected keyword argument 'opponent'"):
        seats_env(4, opponent="top")
