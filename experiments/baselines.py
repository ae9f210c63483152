"""Run the baselines of the memory tasks, print their tables, and draw them.

    python experiments/baselines.py                                    # show the shipped results
    python experiments/baselines.py --tasks easy --policies lstm       # add a row beside them
    python experiments/baselines.py --results mine.jsonl               # train every row anew
    python experiments/baselines.py --results mine.jsonl --full --workers 8   # the whole benchmark

Each result is added to the results file as soon as it is known, and is used again for the same code
and settings. So the same command goes on where it was stopped. docs/memory.md has the protocol,
baseline_runs.py the learners, and baseline_tables.py the gap and the horizon.
"""

import argparse
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import as_completed
from itertools import product
from pathlib import Path

import baseline_runs
import baseline_tables as tables
import loky
import recurrent
from baseline_runs import (
    BUDGET,
    GAMES,
    LEARNERS,
    MAIN_TASKS,
    SCRIPTED,
    SHIPPED,
    SIZES,
    TASKS,
    Job,
    Result,
    add_result,
    fingerprint_of,
    read_results,
    with_forecast,
)
from memory_models import MEMORIES
from tqdm import tqdm

from krig_env import KrigError
from krig_env.cli import Parser, check_int, number, plots_for, run_main

SEEDS = 3
PARTS = ("tuning", "table", "horizon", "longer")  # of the whole benchmark
TUNING_TASK = "easy"
TUNING_SEED = 100
TUNING_FACTORS = (0.2, 0.4, 1)  # of the learning rate in recurrent.py
SB3_ROWS = ("ppo", "dqn", "frames", "odds", "full")
CONTROLS = ("none-forecast", "none-odds")
LONGER_TASKS = ("hard", "long")
LONGER_FACTOR = 10  # the second budget, in budgets


def parse_args() -> argparse.Namespace:
    """Read and check the flags."""
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--tasks", nargs="+", choices=TASKS, help="(default: the four ids)")
    add("--policies", nargs="+", choices=tables.POLICIES, help="the rows to run")
    add("--full", nargs="*", choices=PARTS, help="the whole benchmark, or these parts of it")
    add("--seeds", type=number, default=SEEDS, help="runs of each learner (default: 3)")
    add("--steps", type=number, default=BUDGET, help="of each run (default: 3,000,000)")
    add("--games", type=number, default=GAMES, help="to score each run (default: 10,000)")
    add("--workers", type=number, default=1, help="runs at once, each on one core (default: 1)")
    add("--device", default="cpu", help="for the rows of recurrent.py (default: cpu)")
    add("--results", type=Path, help="run what this lacks, even if shipped (default: in --out)")
    add("--out", type=Path, default="runs/baselines", help="for models (default: %(default)s)")
    add("--plot", default="baselines.png", help="(default: %(default)s)")
    add("--publish", action="store_true", help="then put your rows in the shipped results")
    args = parser.parse_args()
    if args.full == []:
        args.full = PARTS
    check_int("--seeds", args.seeds, 1, TUNING_SEED)
    check_int("--steps", args.steps, recurrent.BATCH_SIZE, 10**11)
    check_int("--games", args.games, 2, 10**7)
    check_int("--workers", args.workers, 1, 1024)
    if args.full and (args.tasks or args.policies):
        parser.error("--full chooses its own rows: leave out --tasks and --policies")
    if args.results is not None and args.results.exists() and args.results.samefile(SHIPPED):
        parser.error("--results is your own file: to change the shipped one, add --publish")
    if args.publish and args.games < GAMES:
        parser.error(f"--publish needs --games of at least {GAMES:,}")
    asks_for_rows = args.full or args.policies or args.results
    if not asks_for_rows and (args.seeds, args.steps, args.games) != (SEEDS, BUDGET, GAMES):
        parser.error("say which rows to run, with --policies, --results or --full")
    return args


def jobs_for(
    args: argparse.Namespace,
    tasks: Iterable[str],
    policies: Iterable[str],
    seeds: int,
    rates: dict[str, float],
) -> list[Job]:
    """Return a job for each task, policy and seed. `rates` has the tuned learning rates."""
    jobs = []
    for seed, task, policy in product(range(seeds), tasks, policies):
        if policy in SCRIPTED:
            jobs.append(Job(task, policy, 0, BUDGET, args.games))
        else:
            rate = rates.get(LEARNERS[policy].tuned_as or policy)
            jobs.append(Job(task, policy, seed, args.steps, args.games, rate, device=args.device))
    return list(dict.fromkeys(jobs))


def start_worker() -> None:
    """Make a worker process ready to be killed by its parent, which alone takes Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # its usual lock is a semaphore, which a kill would leak


def run_all(args: argparse.Namespace, jobs: dict[Job, str]) -> Iterator[Result]:
    """Do some jobs, which come with their fingerprints, and yield each result when it is known."""
    if args.workers == 1:
        for index, (job, fingerprint) in enumerate(jobs.items(), start=1):
            print(f"{index} of {len(jobs)}: {job}", file=sys.stderr)
            yield baseline_runs.run(job, fingerprint, args.out)
        return
    pool = loky.ProcessPoolExecutor(
        args.workers,
        initializer=start_worker,
        env={"TQDM_DISABLE": "1", "OMP_NUM_THREADS": "1"},
    )
    try:
        futures = {pool.submit(baseline_runs.run, job, jobs[job], args.out): job for job in jobs}
        for index, future in enumerate(as_completed(futures), start=1):
            yield future.result()
            print(f"{index} of {len(jobs)}: {futures[future]}", file=sys.stderr)
    finally:
        pool.shutdown(kill_workers=True)


def complete(args: argparse.Namespace, jobs: list[Job]) -> list[Result]:
    """Return the result of each job, running those that the results file lacks."""
    path = args.results or args.out / "results.jsonl"
    known = {(one.fingerprint, one.games, one.tuning): one for one in read_results(path)}
    keys = {job: (fingerprint_of(job), job.games, job.tuning) for job in jobs}
    missing = {job: key[0] for job, key in keys.items() if key not in known}
    if missing:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # so that a bad path fails before the training
        for result in run_all(args, missing):
            add_result(path, result)
            known[result.fingerprint, result.games, result.tuning] = result
    return [known[key] for key in keys.values()]


def some_rows(args: argparse.Namespace, shipped: list[Result]) -> list[Result]:
    """Return the results for `--tasks` and `--policies`, with the scripts' own settings."""
    if args.results is None and args.policies is None:
        return []
    policies = args.policies or tables.POLICIES
    jobs = jobs_for(args, args.tasks or MAIN_TASKS, policies, args.seeds, rates={})
    if args.results is None:
        have = {(one.task, one.policy, one.seed, one.steps, one.games) for one in shipped}
        # A row is run whole or not at all, since its seeds must come from the same code.
        lacking = {job[:2] for job in jobs if job[:5] not in have}
        jobs = [job for job in jobs if job[:2] in lacking]
    return complete(args, jobs)


def tune(args: argparse.Namespace) -> list[Result]:
    """Try each learning rate for each memory model, without the forecast."""
    rates = [factor * recurrent.LEARNING_RATE for factor in TUNING_FACTORS]
    jobs = [
        Job(TUNING_TASK, memory, TUNING_SEED, args.steps, args.games, rate, True, args.device)
        for memory, rate in product(MEMORIES, rates)
    ]
    return complete(args, jobs)


def whole_benchmark(args: argparse.Namespace, shipped: list[Result]) -> list[Result]:
    """Return the results of the parts in `--full`. Without a tuning, the shipped one counts."""
    results = tune(args) if "tuning" in args.full else []
    scores = tables.tuning_scores(results or shipped)
    untuned = [memory for memory in MEMORIES if memory not in scores]
    if untuned:
        raise KrigError(f"{untuned[0]} has no shipped tuning: add the part tuning to --full")
    rates = {policy: max(by_rate, key=by_rate.__getitem__) for policy, by_rate in scores.items()}
    models = [memory for memory in MEMORIES if LEARNERS[memory].sets is None]
    best = max(models, key=lambda memory: max(scores[memory].values()))
    usual = [*MEMORIES, with_forecast(best), *CONTROLS]

    if "table" in args.full:
        policies = [*SCRIPTED, *SB3_ROWS, *usual, with_forecast("gru"), "gru-odds"]
        results += complete(args, jobs_for(args, MAIN_TASKS, policies, args.seeds, rates))
    if "horizon" in args.full:
        other_sizes = [task for task in SIZES.values() if task not in MAIN_TASKS]
        results += complete(args, jobs_for(args, other_sizes, ["ppo", "odds", *usual], 1, rates))
    if "longer" in args.full:
        table = tables.make_table(shipped, results)
        jobs = []
        for task in LONGER_TASKS:
            ends = [tables.end_of_gap(table.get(task, []), end) for end in ("floor", "ceiling")]
            policies = [best, with_forecast(best), *(row.policy for row in ends if row is not None)]
            jobs += jobs_for(args, [task], policies, 1, rates)
        results += complete(args, [job._replace(steps=LONGER_FACTOR * job.steps) for job in jobs])
    return results


def publish(shipped: list[Result], own: list[Result]) -> list[Result]:
    """Put a user's rows in the shipped results, in place of their like, and return all of those."""
    new = {(one.task, one.policy, one.steps, one.tuning) for one in own}
    results = [one for one in shipped if (one.task, one.policy, one.steps, one.tuning) not in new]
    results += own
    draft = SHIPPED.with_suffix(".draft")
    draft.write_bytes(b"")
    for result in results:
        add_result(draft, result)
    draft.replace(SHIPPED)
    return results


def main() -> None:
    """Run what is missing, and show the tables."""
    args = parse_args()
    plots = plots_for(args)
    shipped = read_results(SHIPPED)
    own = whole_benchmark(args, shipped) if args.full else some_rows(args, shipped)
    if args.publish:
        shipped = publish(shipped, own)

    table = tables.make_table(shipped, own)
    shown = {task: table[task] for task in args.tasks or MAIN_TASKS if task in table}
    if not shown:
        raise FileNotFoundError("no results are shipped for that task: run some, with --policies")
    for task, rows in shown.items():
        print(f"{tables.title_of(task)}\n\n{tables.task_markdown(rows)}\n")
    if len(shown) > 1:
        print(f"{tables.overview_markdown(shown)}\n")
    tuning = tables.tuning_scores(own) or tables.tuning_scores(shipped)
    if tuning:
        print(f"{tables.tuning_markdown(tuning)}\n")
    if tables.shares_by_ranks(table):
        print(f"{tables.horizon_markdown(table)}\n")
        path = Path(args.plot).with_stem(f"{Path(args.plot).stem}-horizon")
        plots.save(tables.draw_horizons(plots, table), path)
        print(f"Wrote {path}")
    plots.save(tables.draw(plots, shown), args.plot)
    print(f"Wrote {args.plot}")


if __name__ == "__main__":
    run_main("baselines.py", main)
