"""Measure krig-env and its peers in turn, and print the ratios.

Each figure is the best of several turns, and the two sides of a ratio alternate, since timings
are noisy. Peers that are not installed are skipped: pip install ".[train,peers]" brings them all.
"""

import copy
import importlib.util
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

import krig_env
from krig_env import Rules, simulate
from krig_env.cli import Parser, guarded, number, print_table, whole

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


def best_rates(works: list[Work], turns: int) -> list[float]:
    rates = [0.0] * len(works)
    for _ in range(turns + 1):  # the first may compile
        for i, work in enumerate(works):
            started = time.perf_counter()
            rates[i] = max(rates[i], work() / (time.perf_counter() - started))
    return rates


def start_up(turns: int) -> tuple[float, float]:
    """Seconds for a new process to import, make and step an env: at first, and from then on."""
    code = "import gymnasium as g; e = g.make('krig_env:KrigChoose-v1'); e.reset(); e.step(0)"
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(turns + 1):
            started, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", code], env=variables, check=True)
            seconds.append(time.perf_counter() - started)
    return seconds[0], min(seconds[1:])


def comparisons() -> Iterator[tuple[str, str, Work, Work, float | None]]:
    """The names and the work of both sides, and the ratio to reach."""
    choose, usual, batch = "KrigChoose-v0", simulator(), vector("KrigChoose-v0")
    cartpole, shaped = vector("CartPole-v1"), vector(TRAINING, steps=2_000_000, reward="shaped")
    yield "v1, shaped", "vector CartPole", shaped, cartpole, 0.35
    against = vector(TRAINING, steps=500_000, reward="shaped", opponent="counter")
    yield "v1, shaped, against counter", "vector CartPole", against, cartpole, 0.06
    yield "seats_env, v1, shaped", "vector CartPole", seats(), cartpole, 0.4
    sizes = (vector(TRAINING, envs, reward="shaped") for envs in (100_000, 1000))
    yield "v1, shaped, 100,000 games", "1,000 games", next(sizes), next(sizes), 0.5
    yield "fork(1000)", "deepcopy, resample", copying(fork=True), copying(fork=False), 100
    yield "v0, shaped", "v0", vector(choose, reward="shaped"), batch, 0.8
    yield "simulate", "plain Python", usual, python_loop, 20
    yield "simulate, 2 threads", "1 thread", simulator(200_000, 2), usual, 1.7
    yield "simulate, 400,000 games", "40,000", simulator(400_000), simulator(40_000), 10 / 11
    yield "simulate, face_down=3", "default rules", simulator(face_down=3), usual, 0.8
    yield "simulate, 4 players", "default rules", simulator(20_000, players=4), usual, None
    yield "v0", "vector CartPole", batch, cartpole, 1.4
    if installed("pgx"):
        yield "v0", "Pgx Leduc hold'em", batch, pgx_leduc(), 10
    if installed("envpool"):
        yield "v0", "EnvPool Blackjack", batch, envpool_blackjack(), 10
    yield "v0, 100,000 games", "1,000 games", vector(choose, 100_000), vector(choose, 1000), 0.5
    yield "v0, memory", "v0", vector(choose, observation="memory"), batch, None
    yield "v1, outlook", "v1", vector(TRAINING, observation="outlook"), vector(TRAINING), None
    yield "single v0", "CartPole", single(choose), single("CartPole-v1"), 3
    yield "single v1", "CartPole", single(TRAINING), single("CartPole-v1"), None
    if installed("stable_baselines3"):
        yield "PPO on sb3_env", "on an idle env", ppo(idle=False), ppo(idle=True), 0.9


def installed(module: str) -> bool:
    if (found := importlib.util.find_spec(module)) is None:
        tqdm.write(f"Skipped: {module} is not installed.")
    return found is not None


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("--turns", type=number, default=7, help="(default: 7)")
    turns = whole("--turns", parser.parse_args().turns, 1, 1000)
    warnings.filterwarnings("ignore", ".*out of date")
    on_cores(1)
    rows = [["ours", "beside", "million/s", "million/s", "ratio", "target", ""]]
    for ours, peer, *works, target in tqdm(comparisons(), leave=False, disable=None):
        one, other = best_rates(works, turns)
        rows.append([ours, peer, f"{one / 1e6:.3g}", f"{other / 1e6:.3g}", f"{one / other:.2f}"])
        met = "met" if one >= (target or 0) * other else "MISSED"
        rows[-1] += [f"{target:.3g}", met] if target else ["", ""]
    print("Rounds (simulate), copies (fork) or steps in a second, on one core unless said.")
    print(f"v0 and v1 are the vector envs of KrigChoose-v0 and {TRAINING}, against top.\n")
    print_table(rows, left=2)
    print(
        f"\nA game with both seats' memory takes {bytes_per_game():,} bytes (target: under 2,048)."
    )
    first, later = start_up(turns)
    print(f"Import, make and step: {first:.1f} s at first (target: 30), then {later:.2f} s (2).")


if __name__ == "__main__":
    sys.exit(guarded("benchmark.py", main))
