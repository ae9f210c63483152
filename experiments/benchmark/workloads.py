"""The work that the benchmark times: ours, and that of our peers.

Each public function prepares some work, and returns a function that does one turn of it. They use
the public interface alone, so that an earlier release can run them too.
"""

import copy
import csv
import importlib
import io
import itertools
import os
import random
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

import krig_env

Work: TypeAlias = Callable[[], int]
"""Does one turn, and returns how many rounds, steps, copies or choices that was."""

BATCH = 1024
V1 = "KrigChoose-v1"
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Keep this thread, and those that it starts, to `count` cores where the system allows."""
    if not CORES:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def python_loop(games: int = 1000) -> Work:
    """Play the default game for two, as tightly as plain Python can."""
    deck = krig_env.Rules().deck
    shuffle = random.shuffle
    coin = random.getrandbits

    def work() -> int:
        rounds = 0
        for _ in range(games):
            shuffle(deck)
            a = deque(deck[::2])
            b = deque(deck[1::2])
            from_a = a.popleft
            from_b = b.popleft
            while a and b:
                rounds += 1
                x = from_a()
                y = from_b()
                if x != y:
                    (a if x > y else b).extend((x, y) if coin(1) else (y, x))
                    continue
                table = [x, y]
                while x == y and len(a) > 1 and len(b) > 1:
                    table += from_a(), from_b()
                    x = from_a()
                    y = from_b()
                    table += x, y
                if x == y:
                    break
                shuffle(table)
                (a if x > y else b).extend(table)
        return rounds

    return work


def simulate(games: int = 50_000, workers: int = 1, **rules: Any) -> Work:
    """Play whole games, and count their rounds."""

    def work() -> int:
        with on_cores(workers):
            summary = krig_env.simulate(
                krig_env.Rules(**rules), games=games, seed=0, workers=workers
            )
        return sum(rounds * count for rounds, count in enumerate(summary.lengths))

    return work


def single(name: str, steps: int = 30_000) -> Work:
    """Step one env from `gym.make` with random actions."""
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


def _stepping(step: Callable[[Any], object], choices: int, shape: tuple[int, ...]) -> Work:
    """Call `step` with each row of an array of random actions."""
    actions = np.random.default_rng(0).integers(choices, size=shape)

    def work() -> int:
        for batch in actions:
            step(batch)
        return actions.size

    return work


def vector(name: str, games: int = BATCH, steps: int = 2_000_000, **keywords: Any) -> Work:
    """Step a vector env with random actions."""
    env: Any = gym.make_vec(name, games, **keywords)
    env.reset(seed=0)
    work = _stepping(env.step, env.single_action_space.n, (steps // games, games))
    for _ in range(games // 10_000):  # until games are ending, as they are in a small batch
        work()
    return work


def tensors(
    name: str, games: int = BATCH, steps: int = 2_000_000, device: str = "cpu", **keywords: Any
) -> Work:
    """Step `torch_env` with random actions that are on its device."""
    import torch

    env = krig_env.torch_env(games, id=name, device=device, **keywords)
    env.reset(seed=0)
    actions = list(torch.randint(env.rules.slots, (steps // games, games), device=env.device))

    def work() -> int:
        for batch in actions:
            observations, *_ = env.step(batch)
        observations[0, 0].item()  # waits for a GPU
        return len(actions) * games

    for _ in range(games // 10_000):  # until games are ending, as they are in a small batch
        work()
    return work


def training_script(name: str, steps: int, flags: Sequence[str] = ()) -> Work:
    """Train an agent on `V1` with a script of the folder above, and count its steps."""
    sys.path.append(str(Path(__file__).parent.parent))
    script = importlib.import_module(name)

    def work() -> int:
        with tempfile.TemporaryDirectory() as out, redirect_stderr(io.StringIO()):
            script.train(
                script.parse_args([f"--id={V1}", f"--steps={steps}", "--out", out, *flags])
            )
            with open(Path(out, "curve.csv"), encoding="utf-8") as file:
                *_, last = csv.DictReader(file)
        return int(last["steps"])

    return work


def threaded_vector(num_threads: int) -> Work:
    """Step one vector env of 8,192 games on so many threads."""
    step_all = vector(V1, 8192, reward="shaped", num_threads=num_threads)

    def work() -> int:
        with on_cores(num_threads):
            return step_all()

    return work


def two_vectors(threads: int) -> Work:
    """Step two vector envs of 8,192 games, on one thread or on one each."""
    works = [vector(V1, 8192, 1_000_000, reward="shaped") for _ in range(2)]

    def work() -> int:
        with on_cores(threads), ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(lambda one: one(), works))

    return work


def seats() -> Work:
    """Step `seats_env`, and count the steps of each seat."""
    env = krig_env.seats_env(BATCH, id=V1, reward="shaped")
    env.reset(seed=0)
    return _stepping(env.step, 3, (500, BATCH, 2))


def copies(by_fork: bool) -> Work:
    """Make worlds of one game: a thousand at once by `fork`, or one by one."""
    env: Any = gym.make(V1).unwrapped
    env.reset(seed=0)
    for _ in range(30):
        env.step(0)

    def work() -> int:
        for seed in range(100):
            if by_fork:
                env.fork(1000, seed)
            else:
                copy.deepcopy(env).resample(seed)
        return 100_000 if by_fork else 100

    return work


def choices(name: str, reply_worlds: int = 0) -> Work:
    """Ask a policy, or a search that replies to it, in the middle of games between champions."""
    policy = krig_env.load_policy(name)
    if reply_worlds:
        policy = krig_env.Search("champion", against=name, worlds=reply_worlds)
    env: Any = gym.make_vec(V1, 256, observation="outlook", opponent="champion").unwrapped
    env.reset(seed=0)
    env.suggest("master")  # from here on, the games keep all that a search needs
    for _ in range(120):
        env.step(env.suggest("champion"))
    with_a_choice = int(env.action_masks()[:, 1].sum())
    repeats = 3 if isinstance(policy, krig_env.Search) else 100

    def work() -> int:
        for _ in range(repeats):
            env.suggest(policy)
        return repeats * with_a_choice

    return work


def ppo(idle: bool) -> Work:
    """Train SB3's PPO on `sb3_env`, or on an env with the same spaces that does nothing."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecEnvWrapper

    games = 256
    n_steps = 32

    class Idle(VecEnvWrapper):
        def reset(self) -> Any:
            infos: list[dict[str, object]] = [{}] * games
            self.result = self.venv.reset(), np.zeros(games), np.zeros(games, bool), infos
            return self.result[0]

        def step_wait(self) -> Any:
            return self.result

    torch.set_num_threads(1)
    env = krig_env.sb3_env(games, variant="choose")
    model = PPO(
        "MlpPolicy",
        Idle(env) if idle else env,
        n_steps=n_steps,
        batch_size=512,
        n_epochs=2,
        seed=0,
        device="cpu",
    )

    def work() -> int:
        model.learn(4 * games * n_steps, reset_num_timesteps=False)
        return 4 * games * n_steps

    return work


def envpool_blackjack() -> Work:
    """Step EnvPool's Blackjack."""
    import envpool

    env = envpool.make("Blackjack-v1", env_type="gymnasium", num_envs=BATCH, num_threads=1)
    env.reset()
    return _stepping(env.step, 2, (150, BATCH))


def pgx_leduc(games: int = BATCH, platform: str = "cpu") -> Work:
    """Step Pgx's Leduc hold'em on the CPU or on a GPU, calling or raising at random."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    device = jax.devices(platform)[0]
    keys = jax.device_put(jax.random.split(jax.random.PRNGKey(0), (64, games)), device)
    next_keys = itertools.cycle(list(keys))
    jitted_step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    state = jax.jit(jax.vmap(env.init))(keys[0])

    def step(actions: np.ndarray) -> None:
        nonlocal state
        state = jax.block_until_ready(jitted_step(state, actions.astype(np.int32), next(next_keys)))

    return _stepping(step, 2, (300, games))
