"""`torch_env`, on the CPU and on the stand-in for a GPU."""

import copy
import pickle
from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from host_gpu import host_gpu
from hypothesis import given, settings
from tensor_checks import (
    DISABLED,
    SAME_STEP,
    NoReadingBack,
    check_against_vector_env,
    check_self_play,
    env_keywords,
)

import krig_env
from krig_env import KrigError
from krig_env.envs.quick_steps import SMALL_BATCH

V1 = "KrigChoose-v1"
SHORT = {"id": V1, "ranks": 3, "suits": 2}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    with host_gpu() if request.param == "cuda" else nullcontext():
        yield request.param


@pytest.fixture
def driver():
    with host_gpu() as driver:
        yield driver


def dealt(rows=4, **keywords):
    envs = krig_env.torch_env(rows, **{"id": V1, **keywords})
    envs.reset(seed=0)
    return envs


def zeros(envs):
    return torch.zeros(envs.num_envs, dtype=torch.int64)


@settings(max_examples=40)
@given(keywords=env_keywords())
def test_it_equals_the_vector_env_over_generated_rules(device, keywords):
    check_against_vector_env(device, **keywords)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_equals_the_vector_env_in_more_games_than_a_block_has_threads(device, mode):
    assert check_against_vector_env(device, games=70, autoreset_mode=mode, **SHORT) > 70


@pytest.mark.parametrize("limit", [{}, {"max_rounds": 6}, {"max_episode_steps": 9}])
def test_in_self_play_a_games_rows_end_together_as_in_sb3_env(device, limit):
    assert check_self_play(device, players=3, ranks=3, suits=3, **limit) > 0


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, DISABLED])
def test_self_play_deals_a_whole_game_in_the_other_modes(device, mode):
    deal = [[2], [9, 9], [5, 5]]
    envs = dealt(3, device=device, opponent="self", deal=deal, players=3, autoreset_mode=mode)
    steps = [envs.step(zeros(envs)) for _ in range(2)]
    assert [step[1].tolist() for step in steps] == [[-0.5, 0, 0], [0, 1, -0.5]]
    assert [step[2].tolist() for step in steps] == [[False] * 3, [True] * 3]
    if mode is DISABLED:
        _, info = envs.reset(options={"reset_mask": [False, True, False]})
    else:
        *_, info = envs.step(zeros(envs))
    assert (info["rounds"].tolist(), info["_rounds"].tolist()) == ([0] * 3, [True] * 3)


def test_a_reset_takes_seeds_a_deal_and_a_mask_as_the_vector_env_does(device):
    envs = dealt(3, device=device)
    vector = gym.make_vec(V1, 3)
    vector.reset(seed=0)
    mask = np.array([True, False, True])
    for keywords in (
        {"seed": [7, None, 9]},
        {"options": {"reset_mask": mask, "deal": [[2, 3], [4, 5]]}},
        {"seed": 5, "options": {"reset_mask": mask}},
        {"options": {"reset_mask": mask}},
    ):
        envs.step(zeros(envs))
        vector.step([0] * 3)
        assert envs.reset(**keywords)[0].tolist() == vector.reset(**keywords)[0].tolist()
    for one in (envs, vector):
        one.np_random = np.random.default_rng(1)
        one.reset(options={"reset_mask": mask})
    envs.reset(options={"reset_mask": torch.zeros(3, dtype=bool)})
    assert envs.get_state() == vector.get_state()


def test_looking_at_the_games_shows_them_as_they_stand(device):
    keywords = {"render_mode": "ansi", "opponent": "counter"}
    for look in (
        lambda envs: envs.get_state(),
        lambda envs: envs.call("get_state"),
        lambda envs: envs.render(),
        lambda envs: repr(envs.get_view()),
        lambda envs: envs.action_masks().tolist(),
        lambda envs: envs.suggest("counter").tolist(),
        lambda envs: envs._repr_html_(),
    ):
        envs = dealt(device=device, **keywords)
        vector = gym.make_vec(V1, 4, **keywords)
        vector.reset(seed=0)
        for one in (envs, vector):
            for opponent in ("counter", "striker", "counter", "saver"):
                one.set_opponent(opponent, [1, 2])
                one.step([1] * 4)
        assert look(envs) == look(vector)


@pytest.mark.parametrize("make_copy", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_plays_on_by_itself(device, make_copy):
    envs = dealt(device=device, reward="shaped")
    envs.step(zeros(envs))
    twin = make_copy(envs)
    ours, theirs = (
        [[part.tolist() for part in one.step(zeros(one))[:4]] for _ in range(5)]
        for one in (envs, twin)
    )
    assert ours == theirs


def test_actions_may_be_any_whole_numbers_in_any_layout(device):
    slots = torch.tensor([[1, 0], [0, 0], [1, 0], [1, 0]])[:, 0]
    kinds = [slots, slots.int(), slots.bool(), slots.tolist(), slots.numpy().astype(np.uint16)]
    expected = dealt().step(slots.contiguous())[0]
    assert all(dealt(device=device).step(actions)[0].equal(expected) for actions in kinds)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (torch.zeros(4, requires_grad=True), "whole numbers"),
        (torch.zeros(4, dtype=torch.bfloat16), "whole numbers"),
        (torch.zeros(4, 1, dtype=torch.int64), r"shape \(4,\), not \(4, 1\)"),
        ([0, 0, 3, 0], r"actions\[2\]"),
    ],
)
def test_bad_actions_are_refused_and_move_nothing(device, actions, cause):
    envs = dealt(device=device)
    before = envs.get_state()
    with pytest.raises(KrigError, match=cause):
        envs.step(actions)
    assert envs.get_state() == before


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"numeric_info": False}, "no text"),
        ({"opponent": "self"}, "multiple of players=2"),
        ({"device": "gpu"}, "'cpu', 'cuda'"),
        ({"device": "meta"}, "'cpu', 'cuda'"),
        ({"device": None}, "'cpu', 'cuda'"),
        ({"autoreset_mode": "never"}, "autoreset_mode"),
        ({"devise": "cpu"}, "device"),
    ],
)
def test_a_bad_keyword_is_refused(keywords, cause):
    with pytest.raises(KrigError, match=cause):
        krig_env.torch_env(3, id=V1, **keywords)


def test_a_step_and_a_partial_reset_wait_for_the_first_reset_and_a_mask_is_checked(device):
    envs = krig_env.torch_env(2, id=V1, device=device)
    with pytest.raises(ResetNeeded):
        envs.step(zeros(envs))
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": torch.tensor([True, False])})
    for mask in (torch.ones(2), torch.ones(3, dtype=bool), [1, 0], None):
        with pytest.raises(KrigError, match="reset_mask must"):
            envs.reset(options={"reset_mask": mask})


# The CPU alone


def test_on_the_cpu_a_function_plays_and_threads_share_a_step():
    last_slot = krig_env.batch_policy(observation="table")(lambda _, masks: masks.sum(1) - 1)
    check_against_vector_env("cpu", opponent=last_slot, **SHORT)
    check_against_vector_env("cpu", num_threads=2, **SHORT)


def test_on_the_cpu_a_bad_tensor_is_refused_at_once_and_an_ended_game_needs_its_reset():
    with pytest.raises(KrigError, match=r"actions\[1\]"):
        dealt(2).step(torch.tensor([0, -1]))
    envs = dealt(2, deal=[[9], [2]], autoreset_mode=DISABLED)
    envs.step(zeros(envs))
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step(zeros(envs))


def test_autograd_takes_each_steps_tensors_as_their_own():
    envs = dealt(reward="shaped")
    with torch.inference_mode():
        envs.step(zeros(envs))
    weight = torch.ones((), requires_grad=True)
    rewards = envs.step(zeros(envs))[1]
    loss = (weight * rewards).sum()
    envs.step(zeros(envs))[1].mul_(10)
    loss.backward()
    assert weight.grad == rewards.sum() != 0


def test_sending_a_steps_tensors_to_another_process_leaves_the_next_steps_right():
    envs = dealt(reward="shaped")
    undisturbed = dealt(reward="shaped")
    for _ in range(3):
        *tensors, info = envs.step(zeros(envs))
        *expected, expected_info = undisturbed.step(zeros(envs))
        pairs = zip([*tensors, *info.values()], [*expected, *expected_info.values()], strict=True)
        assert all(ours.share_memory_().equal(theirs) for ours, theirs in pairs)


def test_on_the_cpu_a_large_batch_equals_the_vector_env_too():
    assert check_against_vector_env("cpu", games=SMALL_BATCH + 1, steps=20, **SHORT) > 0


@pytest.mark.parametrize("mode", AutoresetMode)
def test_evaluate_scores_an_agent_of_tensors_as_the_policy_that_it_is(mode):
    def highest(observations):
        assert isinstance(observations, torch.Tensor)
        return observations[:, :3].argmax(1)

    def make_env(**keywords):
        return krig_env.torch_env(8, id="KrigMemoryEasy-v0", autoreset_mode=mode, **keywords)

    report = krig_env.evaluate(highest, make_env=make_env, opponent="top", games=60)
    expected = krig_env.evaluate("highest", rules=make_env().rules, opponent="top", games=60)
    assert report.score == expected.score


# A GPU alone


@pytest.mark.parametrize("reader", ["step", "get_state", "reset"])
@pytest.mark.parametrize("action", [3, -1, 2**40])
def test_a_bad_action_stops_only_its_game_and_is_raised_later_once(driver, action, reader):
    envs = dealt(device="cuda", opponent="self", reward="shaped")
    cpu = dealt(opponent="self", reward="shaped")
    before = cpu.get_state()[1], cpu.core.observe()[0][2:].tolist()
    cpu.step(zeros(cpu))
    observations, rewards, *_ = envs.step(torch.tensor([0, 0, 0, action]))
    arguments = [zeros(envs)] if reader == "step" else []
    with pytest.raises(KrigError, match=r"from 0 to 2.* game 1 "):
        getattr(envs, reader)(*arguments)
    assert envs.get_state() == (cpu.get_state()[0], before[0])
    assert (observations[2:].tolist(), rewards[2:].tolist()) == (before[1], [0, 0])


def test_with_autoreset_disabled_an_ended_game_stays_so(driver):
    envs = dealt(1, device="cuda", deal=[[9], [2]], autoreset_mode=DISABLED)
    last = envs.step(zeros(envs))
    observations, rewards, terminated, _, info = envs.step(zeros(envs))
    assert (last[1].item(), last[2].item(), rewards.item(), terminated.item()) == (1, 1, 0, 0)
    assert observations.equal(last[0])
    assert info["is_success"].item()


@pytest.mark.parametrize("opponent", ["top", "self"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, SAME_STEP, DISABLED])
def test_a_step_and_a_partial_reset_read_nothing_back(driver, mode, opponent, monkeypatch):
    envs = dealt(device="cuda", opponent=opponent, autoreset_mode=mode, **SHORT)
    monkeypatch.setattr(envs.core.games, "fetch", None)
    with NoReadingBack():
        for _ in range(20):
            _, _, terminated, truncated, _ = envs.step(zeros(envs))
            envs.reset(options={"reset_mask": terminated | truncated})
            envs.action_masks()
        with pytest.raises(AssertionError):
            bool(terminated.any())


def test_what_needs_python_or_a_replay_is_refused(driver):
    with pytest.raises(KrigError, match=r"'champion.*opponent='self'"):
        krig_env.torch_env(id=V1, device="cuda", opponent="champion")
    with pytest.raises(KrigError, match="num_threads"):
        krig_env.torch_env(id=V1, device="cuda", num_threads=2)
    with pytest.raises(KrigError, match="device='cpu'"):
        krig_env.evaluate(len, make_env=lambda **more: krig_env.torch_env(device="cuda", **more))
    envs = dealt(device="cuda", observation="table")
    for refused in (envs.get_view, envs.advise, lambda: envs.set_opponent("counter")):
        with pytest.raises(KrigError, match="keep no log"):
            refused()
    with pytest.raises(KrigError, match="only the scripted"):
        envs.opponent = "champion"
    assert envs.step(zeros(envs))[0].equal(dealt(observation="table").step(zeros(envs))[0])


def test_a_batch_or_a_kernel_that_is_too_large_is_refused(driver, monkeypatch):
    with pytest.raises(KrigError, match=r"10,000,000 games need \d+\.\d GB.* 1\.0 GB free"):
        krig_env.torch_env(10**7, id=V1, device="cuda")
    for status, cause in (("OUT_OF_MEMORY", "too little free memory"), ("INVALID_PTX", "_PTX")):
        failure = (getattr(driver.CUresult, f"CUDA_ERROR_{status}"),)
        monkeypatch.setattr(driver, "cuLaunchKernel", lambda *_, failure=failure: failure)
        with pytest.raises(KrigError, match=cause):
            dealt(device="cuda")
        assert driver.contexts == []


@pytest.mark.parametrize(
    ("version", "count", "cause"),
    [
        (None, 0, "built for CUDA"),
        ("13.0", 0, "finds none"),
        ("13.0", 1, "last GPU here is cuda:0"),
    ],
)
def test_a_missing_gpu_is_named(version, count, cause, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", version)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    with pytest.raises(KrigError, match=cause):
        krig_env.torch_env(device="cuda:1")
