"""Measure krig-env and its peers in turn, and print the ratios.

Each figure is the best of several turns, and the two sides of a ratio alternate, since timings
are noisy. Peers that are not installed are skipped: pip install ".[train,peers]" brings them all.
"""

import importlib.util
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm
from workloads import (
    TRAINING,
    Work,
    bytes_per_game,
    choices,
    copying,
    envpool_blackjack,
    on_cores,
    on_threads,
    pgx_leduc,
    ppo,
    process,
    python_loop,
    seats,
    simulator,
    single,
    vector,
)

from krig_env import Search, load_policy
from krig_env.cli import Parser, check_int, guarded, number, print_table

Row = tuple[str, str, Callable[[], Work], Callable[[], Work], float | None]
V0 = "KrigChoose-v0"
AVX2: Any = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
KRIG = "from krig_env.cli import main; main('{}'.split())"
FIRST_STEP = "import gymnasium as g; e = g.make_vec('krig_env:{}', 64); e.reset(); e.step([0] * 64)"
FIRST_CARD = "import io, sys; sys.stdin = io.StringIO('1'); " + KRIG.format("play --seed 1")
LOOKAHEAD = (
    "import krig_env as k; k.train(k.TrainConfig(opponent='self', lookahead=True, steps=10**6))"
)


def comparisons() -> Iterator[Row]:
    """The names of both sides, what makes their work, and the ratio to reach."""
    shaped = partial(vector, TRAINING, steps=1_000_000, reward="shaped")
    cartpole, batch = partial(vector, "CartPole-v1"), partial(vector, V0)
    yield "v1, shaped", "vector CartPole", shaped, cartpole, 0.5
    yield (
        "v1, shaped, outlook",
        "vector CartPole",
        partial(shaped, observation="outlook"),
        cartpole,
        0.2,
    )
    for name, target in (("counter", 0.06), ("champion", 0.05)):
        against = partial(shaped, steps=300_000, opponent=name)
        yield f"v1, shaped, against {name}", "vector CartPole", against, cartpole, target
    yield "seats_env, v1, shaped", "vector CartPole", seats, cartpole, 0.4
    yield (
        "v1, shaped, 100,000 games",
        "1,000 games",
        partial(shaped, 100_000, steps=4_000_000),
        partial(shaped, 1000),
        0.5,
    )
    yield (
        "two of v1, on 2 threads",
        "on 1 thread",
        partial(on_threads, 2),
        partial(on_threads, 1),
        1.7,
    )
    yield "fork(1000)", "deepcopy, resample", partial(copying, True), partial(copying, False), 100
    plain = partial(choices, load_policy("champion"))
    reply = Search("champion", against="champion", worlds=32)
    yield "choices of a reply, 32 worlds", "of champion", partial(choices, reply), plain, 1 / 100
    yield (
        "choices of master",
        "of champion",
        partial(choices, load_policy("master")),
        plain,
        1 / 200,
    )
    yield "v0, shaped", "v0", partial(batch, reward="shaped"), batch, 0.8
    yield "simulate", "plain Python", simulator, lambda: python_loop, 24
    yield "simulate, 2 threads", "1 thread", partial(simulator, 200_000, 2), simulator, 1.7
    yield (
        "simulate, 400,000 games",
        "40,000",
        partial(simulator, 400_000),
        partial(simulator, 40_000),
        10 / 11,
    )
    yield "simulate, face_down=3", "default rules", partial(simulator, face_down=3), simulator, 0.8
    yield (
        "simulate, 4 players",
        "default rules",
        partial(simulator, 20_000, players=4),
        simulator,
        None,
    )
    yield "v0", "vector CartPole", batch, cartpole, 1.7
    if installed("pgx"):
        yield "v0", "Pgx Leduc hold'em", batch, pgx_leduc, 10
    if installed("envpool"):
        yield "v0", "EnvPool Blackjack", batch, envpool_blackjack, 10
    yield "v0, 100,000 games", "1,000 games", partial(batch, 100_000), partial(batch, 1000), 0.5
    yield "v0, memory", "v0", partial(batch, observation="memory"), batch, None
    yield "single v0", "CartPole", partial(single, V0), partial(single, "CartPole-v1"), 4.5
    yield "single v1", "CartPole", partial(single, TRAINING), partial(single, "CartPole-v1"), None
    if installed("stable_baselines3"):
        yield "PPO on sb3_env", "on an idle env", partial(ppo, False), partial(ppo, True), 0.9


def waits(release: str | None) -> Iterator[Row]:
    """Whole commands, each in a new process."""
    held = partial(process, LOOKAHEAD, **AVX2)
    if installed("torch"):
        import torch

        if torch.cpu._is_avx512_bf16_supported():
            yield (
                "lookahead, held to AVX2",
                "with bfloat16",
                held,
                partial(process, LOOKAHEAD),
                0.55,
            )
        else:
            tqdm.write("Skipped: lookahead beside bfloat16, which this processor lacks.")
        if release:
            yield (
                "lookahead, held to AVX2",
                "the release",
                held,
                partial(held, release),
                0.55 / 0.34,
            )
    for name, code, cold, target in (
        ("krig evaluate champion", KRIG.format("evaluate champion"), False, 2),
        ("first card, no cache", FIRST_CARD, True, 1 / 0.6),
        ("first vector step, no cache", FIRST_STEP.format(TRAINING), True, 1 / 0.6),
        ("first vector step", FIRST_STEP.format(TRAINING), False, None),
    ):
        if release:
            ours = partial(process, code, cold=cold)
            yield name, "the release", ours, partial(ours, release), target


def installed(module: str) -> bool:
    if (found := importlib.util.find_spec(module)) is None:
        tqdm.write(f"Skipped: {module} is not installed.")
    return found is not None


def best_rates(works: list[Work], turns: int) -> list[float]:
    rates = [0.0] * len(works)
    for _ in range(turns + 1):  # the first may compile
        for i, work in enumerate(works):
            started = time.perf_counter()
            rates[i] = max(rates[i], work() / (time.perf_counter() - started))
    return rates


def measure(rows: Iterator[Row], turns: int, only: list[str], unit: str) -> None:
    table = [["ours", "beside", unit, unit, "ratio", "target", ""]]
    for ours, peer, *makers, target in tqdm([*rows], leave=False, disable=None):
        if any(word in ours for word in only):
            one, other = best_rates([make() for make in makers], turns)
            shown = (1 / rate if unit == "seconds" else rate / 1e6 for rate in (one, other))
            met = "met" if one >= (target or 0) * other else "MISSED"
            verdict = [f"{target:.3g}", met] if target else ["", ""]
            table.append([ours, peer, *(f"{x:.3g}" for x in (*shown, one / other)), *verdict])
    if table[1:]:
        print_table(table, left=2)


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("--turns", type=number, default=7, help="(default: 7)")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="rows with this in their name"
    )
    parser.add_argument(
        "--release", metavar="FOLDER", help="has an earlier krig_env, to time whole commands beside"
    )
    flags = parser.parse_args()
    turns = check_int("--turns", flags.turns, 1, 1000)
    warnings.filterwarnings("ignore", ".*out of date")
    on_cores(1)
    print("Rounds, copies, choices or steps in a second, on one core unless said.")
    print(f"v0 and v1 are the vector envs of {V0} and {TRAINING}, against top.\n")
    with threadpool_limits(1):
        measure(comparisons(), turns, flags.only, "million/s")
    print(f"\nA game with both seats' memory takes {bytes_per_game():,} bytes (target: 2,048).\n")
    measure(waits(flags.release), 1, flags.only, "seconds")


if __name__ == "__main__":
    sys.exit(guarded("benchmark.py", main))
