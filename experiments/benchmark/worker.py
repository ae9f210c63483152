"""One side of the benchmark: a process that does the work that `run.py` asks of it.

It reads a line of JSON for each turn, with the name of a workload and its keywords, and answers
with a rate. Which krig_env it imports depends on its PYTHONPATH.
"""

import json
import sys
import time
import tracemalloc
import warnings
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
import workloads
from threadpoolctl import threadpool_limits


def bytes_per_game(name: str, **keywords: Any) -> float:
    """Return the memory of a vector env, for each game, once its games are of every age."""
    actions = np.random.default_rng(0).integers(3, size=(2000, workloads.BATCH))
    for is_measured in (False, True):  # the first pass loads the kernels
        if is_measured:
            tracemalloc.start()
        env = gym.make_vec(name, workloads.BATCH, **keywords)
        del env.observation_space, env.action_space  # Gymnasium's, with bounds for every number
        env.reset(seed=0)
        for batch in actions if is_measured else actions[:1]:
            env.step(batch)
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size / workloads.BATCH


@lru_cache(maxsize=2)
def prepared(request: str) -> workloads.Work:
    """Return the work that a request names, after one turn in which it may compile."""
    name, keywords = json.loads(request)
    work: workloads.Work = getattr(workloads, name)(**keywords)
    work()
    return work


def answer(request: str) -> float:
    """Return the rate of one turn, or for `bytes_per_game` its result."""
    name, keywords = json.loads(request)
    if name == "bytes_per_game":
        return bytes_per_game(**keywords)
    work = prepared(request)
    started = time.perf_counter()
    done = work()
    return done / (time.perf_counter() - started)


def main() -> None:
    """Answer requests until standard input ends."""
    warnings.simplefilter("ignore")
    with workloads.on_cores(1), threadpool_limits(1):
        for request in sys.stdin:
            with redirect_stdout(sys.stderr):
                result = answer(request)
            print(result, flush=True)


if __name__ == "__main__":
    main()
