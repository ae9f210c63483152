"""The tests that need one of NVIDIA's GPUs. Each is skipped without."""

import copy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import ppo
import pytest
import torch
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from tensor_checks import check_against_vector_env, check_self_play, env_keywords

import krig_env
from krig_env import KrigError

IDS = [name for name in gym.registry if name.startswith("Krig")]
SHORT = {"id": "KrigChoose-v1", "reward": "shaped", "ranks": 4}
ROWS = 1000  # no multiple of a block's threads
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA GPU"),
    pytest.mark.filterwarnings("ignore:.*out of date"),
]

UNDER_SANITIZER = """
import krig_env
for keywords in ({}, {"opponent": "counter", "observation": "outlook"}, {"players": 5}):
    envs = krig_env.torch_env(100, id="KrigChoose-v1", device="cuda", ranks=4, **keywords)
    envs.reset(seed=0)
    for _ in range(200):
        envs.step(envs.action_space.sample())
    envs.get_state()
"""


def dealt(device, seed=0, **keywords):
    envs = krig_env.torch_env(ROWS, device=device, **SHORT, **keywords)
    envs.reset(seed=seed)
    return envs


def random_actions(steps, seed=0):
    return torch.randint(3, (steps, ROWS), generator=torch.Generator().manual_seed(seed))


def play(envs, actions):
    """Return the observations and the rewards of some steps, each stacked."""
    steps = [envs.step(row)[:2] for row in actions]
    return [torch.stack(parts) for parts in zip(*steps, strict=True)]


def assert_equal(on_gpu, on_cpu):
    assert all(ours.cpu().equal(theirs) for ours, theirs in zip(on_gpu, on_cpu, strict=True))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", IDS)
def test_an_id_plays_the_cpus_games(name, mode):
    assert check_against_vector_env("cuda", name, games=200, steps=600, autoreset_mode=mode) > 0


@settings(max_examples=30)
@given(keywords=env_keywords())
def test_generated_rules_give_the_cpus_games(keywords):
    check_against_vector_env("cuda", games=100, **keywords)


def test_self_play_has_the_rows_of_sb3_env():
    assert check_self_play("cuda", players=3, ranks=3, suits=3) > 0


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_replayed_graph_plays_on_also_after_a_reset_and_with_another_opponent(mode):
    envs = dealt("cuda", autoreset_mode=mode)
    cpu = dealt("cpu", autoreset_mode=mode)
    actions = random_actions(20).cuda()
    assert_equal(play(envs, actions), play(cpu, actions.cpu()))  # which loads the kernels
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = play(envs, actions)
    assert envs.get_state() == cpu.get_state(), "a capture moves no card"
    for replay in range(1, 7):
        actions.copy_(random_actions(20, replay))
        graph.replay()
        assert_equal(results, play(cpu, actions.cpu()))
        if replay == 3:
            for one in (envs, cpu):
                one.reset(seed=ROWS)
                one.set_opponent("striker")


def test_a_bad_action_in_a_graph_is_raised_by_the_next_call_that_reads_back():
    envs = dealt("cuda")
    actions = torch.zeros(ROWS, dtype=torch.int64, device="cuda")
    envs.step(actions)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        envs.step(actions)
    before = envs.get_state()
    actions[7] = 3
    graph.replay()
    with pytest.raises(KrigError, match="game 7 "):
        envs.get_state()
    after = envs.get_state()
    assert [game for game in range(ROWS) if after[game] == before[game]] == [7]


def test_two_envs_on_two_streams_keep_to_their_own_games():
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    batches = [dealt("cuda", seed * ROWS) for seed in range(2)]
    actions = random_actions(200).cuda()
    torch.cuda.synchronize()
    results = [[], []]
    for row in actions:
        for stream, envs, observations in zip(streams, batches, results, strict=True):
            with torch.cuda.stream(stream):
                observations.append(envs.step(row)[0])
    torch.cuda.synchronize()
    for seed, observations in enumerate(results):
        assert_equal(observations, play(dealt("cpu", seed * ROWS), actions.cpu())[0])


def test_a_copy_plays_in_a_new_thread_and_still_reports_a_bad_action():
    envs = copy.deepcopy(dealt("cuda"))
    actions = random_actions(20)
    with ThreadPoolExecutor(1) as thread:
        results = thread.submit(play, envs, actions.cuda()).result()
    assert_equal(results, play(dealt("cpu"), actions))
    envs.step(torch.full((ROWS,), -1, device="cuda"))
    with pytest.raises(KrigError, match="stood still"):
        envs.reset()


def test_a_batch_that_is_too_large_is_refused():
    with pytest.raises(KrigError, match="GB free"):
        krig_env.torch_env(10**8, id="KrigChoose-v1", players=8, device="cuda")


def test_compute_sanitizer_finds_no_fault():
    sanitizer = shutil.which("compute-sanitizer")
    if sanitizer is None:
        pytest.skip("compute-sanitizer comes with the CUDA toolkit, and is not on the PATH")
    command = [sanitizer, "--error-exitcode=1", sys.executable, "-c", UNDER_SANITIZER]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")  # a tensor's end is then a real end
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ERROR SUMMARY: 0 errors" in done.stdout


def test_krig_verify_passes(krig):
    code, out, _ = krig("verify", "--device", "cuda")
    assert code == 0, out


def test_ppo_learns_in_a_graph(tmp_path):
    args = ppo.parse_args(["--device=cuda", f"--out={tmp_path}"])
    ppo.train(args)
    assert ppo.score(args).score > 0.95  # on a CPU it scores 99%, and without learning 50%
