"""What `torch_env` must do on any device: the CPU, the stand-in of `host_gpu.py` or a real GPU."""

from dataclasses import asdict

import generate
import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

import krig_env
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES

SAME_STEP = AutoresetMode.SAME_STEP
DISABLED = AutoresetMode.DISABLED
TYPES = {"action_mask": bool, "is_success": bool, "final_obs": np.float32}


class NoReadingBack(TorchDispatchMode):
    """Fails on what a CUDA graph cannot hold: a value that is read, or that sets a shape."""

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        assert torch.Tag.data_dependent_output not in operator.tags, operator
        if operator is torch.ops.aten.index.Tensor:
            assert all(index.dtype == torch.int64 for index in arguments[1])
        else:
            assert torch.Tag.dynamic_output_shape not in operator.tags, operator
        assert operator is not torch.ops.aten.lift_fresh.default, "a tensor comes from the host"
        return operator(*arguments, **keywords or {})


@st.composite
def env_keywords(draw):
    """Generated rules, with every other keyword that changes a step."""
    rules = draw(generate.rules())
    return {
        **asdict(rules),
        "observation": draw(st.sampled_from(OBSERVATIONS)),
        "sort_hand": draw(st.booleans()),
        "reward": draw(st.sampled_from(["shaped", "win"])),
        "max_episode_steps": draw(st.sampled_from([None, None, 9])),
        "opponent": draw(st.sampled_from(list(SCRIPTED_POLICIES))),
        "seat": draw(st.integers(0, rules.players - 1)),
        "autoreset_mode": draw(st.sampled_from(AutoresetMode)),
    }


def assert_same(tensor, array, device, name):
    assert tensor.device == device, name
    np.testing.assert_array_equal(tensor.cpu().numpy(), array, name, strict=True)


def assert_same_info(tensors, arrays, device):
    assert tensors.keys() == arrays.keys()
    for key, array in arrays.items():
        if isinstance(array, dict):
            assert_same_info(tensors[key], array, device)
        else:
            assert_same(tensors[key], array.astype(TYPES.get(key, array.dtype)), device, key)


def with_dense_finals(info, observations):
    """Return the vector env's `info` with its last observations in rows, or with 0s for none."""
    nobody = np.zeros(len(observations), bool)
    zeros = {key: np.zeros_like(value) for key, value in info.items()}
    dense = {"final_info": zeros, "_final_obs": nobody, "_final_info": nobody, **info}
    dense["final_obs"] = np.zeros_like(observations)
    for row in np.flatnonzero(dense["_final_obs"]):
        dense["final_obs"][row] = info["final_obs"][row]
    return dense


def check_against_vector_env(device, id="Krig-v0", games=5, steps=70, seed=3, **keywords):
    """Play both envs, and count the endings. Comparing last shows that no tensor is reused."""
    vector = gym.make_vec(id, games, **{**keywords, "numeric_info": True})
    envs = krig_env.torch_env(games, id=id, device=device, **keywords)
    pairs = [(envs.reset(seed=seed), vector.reset(seed=seed))]
    endings = 0
    for actions in np.random.default_rng(seed).integers(envs.rules.slots, size=(steps, games)):
        ours = envs.step(torch.tensor(actions, device=envs.device))
        observations, rewards, terminated, truncated, info = vector.step(actions)
        if envs.autoreset_mode is SAME_STEP:
            info = with_dense_finals(info, observations)
        pairs.append((ours, (observations, np.float32(rewards), terminated, truncated, info)))
        done = terminated | truncated
        endings += done.sum()
        if envs.autoreset_mode is DISABLED and done.any():
            ours = envs.reset(options={"reset_mask": ours[2] | ours[3]})
            pairs.append((ours, vector.reset(options={"reset_mask": done})))
    assert envs.get_state() == vector.get_state()
    pairs.append((envs.reset(), vector.reset()))
    for place, ((*tensors, tensor_info), (*arrays, info)) in enumerate(pairs):
        for tensor, array in zip(tensors, arrays, strict=True):
            assert_same(tensor, array, envs.device, f"call {place}")
        assert_same_info(tensor_info, info, envs.device)
    return endings


def check_self_play(device, games=4, steps=150, **keywords):
    """Compare with `sb3_env`, whose rows end together. Count the steps in which a seat idles."""
    keywords |= {"id": "KrigChoose-v1", "opponent": "self", "reward": "shaped"}
    rows = games * keywords["players"]
    theirs = krig_env.sb3_env(rows, seed=1, **keywords)
    envs = krig_env.torch_env(rows, device=device, autoreset_mode=SAME_STEP, **keywords)
    assert envs.reset(seed=1)[0].tolist() == theirs.reset().tolist()
    idling = 0
    for actions in np.random.default_rng(0).integers(3, size=(steps, rows)):
        observations, rewards, terminated, truncated, info = envs.step(actions)
        *expected, infos = theirs.step(actions)
        ours = observations, rewards, terminated | truncated
        assert [one.tolist() for one in ours] == [one.tolist() for one in expected]
        assert (truncated & ~terminated).tolist() == [one["TimeLimit.truncated"] for one in infos]
        assert info["_final_obs"].tolist() == expected[2].tolist()
        for row, one in enumerate(infos):
            last = info["final_info"] if expected[2][row] else info
            for key in ("action_mask", "rounds", "wars", "is_success"):
                assert last[key][row].tolist() == np.asarray(one[key]).tolist()
            if expected[2][row]:
                assert info["final_obs"][row].tolist() == one["terminal_observation"].tolist()
        idling += int(info["outcome"].count_nonzero())
    return idling
