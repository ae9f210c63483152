"""The work that benchmark.py times: ours, and that of our peers."""

import copy
import itertools
import os
import random
import subprocess
import sys
import tempfile
import tracemalloc
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium as gym
import numpy as np

import krig_env
from krig_env import Rules, simulate

Work = Callable[[], int]  # does a turn's work and returns how many rounds or steps that was
ENVS, TRAINING = 1024, "KrigChoose-v1"
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def python_loop(games: int = 2000) -> int:
    """The default game for two, as tight as plain Python gets."""
    deck, rounds, shuffle, coin = Rules().deck, 0, random.shuffle, random.getrandbits
    for _ in range(games):
        shuffle(deck)
        a, b = deque(deck[::2]), deque(deck[1::2])
        from_a, from_b = a.popleft, b.popleft
        while a and b:
            rounds += 1
            x, y = from_a(), from_b()
            if x != y:
                (a if x > y else b).extend((x, y) if coin(1) else (y, x))
                continue
            table = [x, y]
            while x == y and len(a) > 1 and len(b) > 1:
                table += from_a(), from_b(), (x := from_a()), (y := from_b())
            if x == y:
                break
            shuffle(table)
            (a if x > y else b).extend(table)
    return rounds


def simulator(games: int = 100_000, workers: int = 1, **rules: Any) -> Work:
    def work() -> int:
        on_cores(workers)
        lengths = simulate(Rules(**rules), games=games, seed=0, workers=workers).lengths
        on_cores(1)
        return sum(rounds * count for rounds, count in enumerate(lengths))

    return work


def single(name: str, steps: int = 50_000) -> Work:
    env: Any = gym.make(name)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return work


def stepping(step: Callable[[Any], Any], choices: int, envs: int, steps: int) -> Work:
    actions = np.random.default_rng(0).integers(choices, size=(steps, envs))

    def work() -> int:
        for batch in actions:
            step(batch)
        return actions.size

    return work


def vector(name: str, envs: int = ENVS, steps: int = 4_000_000, **keywords: Any) -> Work:
    env: Any = gym.make_vec(name, envs, **keywords)
    env.reset(seed=0)
    work = stepping(env.step, env.single_action_space.n, envs, steps // envs)
    for _ in range(envs // 20_000):  # until games are ending, as they are in a small batch
        work()
    return work


def seats() -> Work:
    tables = krig_env.seats_env(ENVS, id=TRAINING, reward="shaped")
    tables.reset(seed=0)
    return stepping(lambda slots: tables.step(slots.reshape(-1, 2)), 3, 2 * ENVS, 1000)


def copying(fork: bool) -> Work:
    env: Any = gym.make(TRAINING).unwrapped
    env.reset(seed=0)
    for _ in range(30):
        env.step(0)

    def work() -> int:
        for seed in range(200):
            if fork:
                env.fork(1000, seed)
            else:
                copy.deepcopy(env).resample(seed)
        return 200 * (1000 if fork else 1)

    return work


def bytes_per_game() -> int:
    """With both seats' memory, as against `counter`."""
    tracemalloc.start()
    envs = gym.make_vec(TRAINING, 10_000, opponent="counter")
    del envs.observation_space, envs.action_space  # Gymnasium's, with two bounds for every number
    size = tracemalloc.get_traced_memory()[0] // envs.num_envs
    tracemalloc.stop()
    return size


def envpool_blackjack() -> Work:
    import envpool

    env = envpool.make("Blackjack-v1", env_type="gymnasium", num_envs=ENVS, num_threads=1)
    env.reset()
    return stepping(env.step, 2, ENVS, 300)


def pgx_leduc() -> Work:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    keys = jax.random.split(jax.random.PRNGKey(0), (64, ENVS))
    step, turn = jax.jit(jax.vmap(auto_reset(env.step, env.init))), itertools.cycle(list(keys))
    state = jax.jit(jax.vmap(env.init))(keys[0])

    def call_or_raise(actions: Any) -> None:
        nonlocal state
        state = jax.block_until_ready(step(state, actions.astype(np.int32), next(turn)))

    return stepping(call_or_raise, 2, ENVS, 300)


def ppo(idle: bool) -> Work:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecEnvWrapper

    config = krig_env.TrainConfig()
    envs = config.n_envs

    class Idle(VecEnvWrapper):
        """Has the spaces of the real env, and returns the same arrays for ever."""

        def reset(self) -> Any:
            self.result: Any = self.venv.reset(), np.zeros(envs), np.zeros(envs, bool), [{}] * envs
            return self.result[0]

        def step_wait(self) -> Any:
            return self.result

    torch.set_num_threads(1)
    env = krig_env.sb3_env(envs, variant="choose")
    settings: dict[str, Any] = {
        name: getattr(config, name) for name in ("n_steps", "batch_size", "n_epochs")
    }
    model = PPO("MlpPolicy", Idle(env) if idle else env, seed=0, device="cpu", **settings)
    steps = 8 * envs * model.n_steps

    def work() -> int:
        model.learn(steps, reset_num_timesteps=False)
        return steps

    return work


def on_cores(count: int) -> None:
    """Keep this thread, and those that it starts, to `count` cores where the system allows."""
    if CORES:
        os.sched_setaffinity(0, CORES[:count])


def choices(policy: Any, games: int = 256) -> Work:
    """A policy's choices in the middle of games between champions."""
    env: Any = gym.make_vec(TRAINING, games, observation="outlook", opponent="champion").unwrapped
    env.reset(seed=0)
    env.suggest("master")  # from here on, the games keep all that a search needs
    for _ in range(120):
        env.step(env.suggest("champion"))
    count = int(env.action_masks()[:, 1].sum())

    def work() -> int:
        for _ in range(turns := 3 if getattr(policy, "searches", False) else 100):
            env.suggest(policy)
        return turns * count

    return work


def on_threads(threads: int) -> Work:
    """Two vector envs of 8,192 games."""
    works = [vector(TRAINING, 8192, 1_000_000, reward="shaped") for _ in range(2)]

    def work() -> int:
        on_cores(threads)
        with ThreadPoolExecutor(threads) as pool:
            steps = sum(pool.map(lambda one: one(), works))
        on_cores(1)
        return steps

    return work


def process(code: str, source: str | None = None, cold: bool = False, **variables: str) -> Work:
    """A new Python on all cores. It imports krig_env from `source`, and has no cache if `cold`."""

    def work() -> int:
        on_cores(len(CORES))
        with tempfile.TemporaryDirectory() as empty:
            more = variables | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            more |= {"PYTHONPATH": os.path.abspath(source)} if source else {}
            quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            subprocess.run(
                [sys.executable, "-c", code], env=os.environ | more, cwd=empty, check=True, **quiet
            )
        on_cores(1)
        return 1

    return work
