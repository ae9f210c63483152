"""Checks that the parts of this package agree: simulator, solvers, `play` and the environments.

Each check takes a seed and yields claims.
"""

import math
from collections.abc import Iterator
from itertools import product

import gymnasium
import numpy as np

from krig_env.analysis.simulation.simulate import simulate
from krig_env.analysis.solvers.equilibrium import equilibrium, exploitability
from krig_env.analysis.solvers.solve import solve
from krig_env.analysis.verification.claims import GAMES, Claim, Z, mean_rounds, share, within
from krig_env.core.rules import Rules
from krig_env.evaluation.job import Job
from krig_env.evaluation.one_game import scripted_result
from krig_env.policies.contract import Policy

SMALL_GAMES = ((2, 4, 2), (3, 3, 3), (4, 4, 2))  # players, ranks and suits
SINGLE_GAMES = 200
VECTOR_GAMES = 8192


def simulator_and_solver(seed: int) -> Iterator[Claim]:
    """Check sampled wins, draws and lengths of small games against the exact ones."""
    for (players, ranks, suits), war in product(SMALL_GAMES, ("all", "tied")):
        rules = Rules(players=players, ranks=ranks, suits=suits, war=war)
        exact = solve(rules)
        sample = simulate(rules, games=GAMES, seed=seed)
        game = f"{players} seats, {ranks}x{suits} cards, war={war}"
        yield share(f"{game}: seat 0 wins", "solver", expected=exact.wins[0], count=sample.wins[0])
        yield share(f"{game}: draws", "solver", expected=exact.draws, count=sample.draws)
        yield mean_rounds(
            f"{game}: rounds", "solver", expected=exact.mean_rounds or 0, sample=sample
        )


def perfect_play(seed: int) -> Iterator[Claim]:
    """Check the equilibrium of six open cards against a second solver's seven decimals."""
    rules = Rules(ranks=3, suits=2, variant="choose")
    perfect = equilibrium(rules)
    claim = "3x2 cards, open: value of perfect play"
    yield within(claim, "our own", expected=0, measured=perfect.value, tolerance=1e-7)

    policies: list[tuple[str, Policy, float]] = [
        ("that play", perfect.policy, 0),
        ("random", "random", 0.3655498),
        ("striker", "striker", 0.6),
    ]
    for name, policy, expected in policies:
        measured = exploitability(rules, policy)
        claim = f"  exploitability of {name}"
        yield within(claim, "our own", expected=expected, measured=measured, tolerance=1e-7)


def single_env(seed: int) -> Iterator[Claim]:
    """Check that `Krig-v0` and `play` give the same games."""
    env = gymnasium.make("Krig-v0")
    different = 0
    for game_seed in range(seed, seed + SINGLE_GAMES):
        _, info = env.reset(seed=game_seed)
        while "end" not in info:
            *_, info = env.step(0)
        job = Job(Rules(), game_seed, policies=None, deal=None, shuffle=False)
        result = scripted_result(job, 0)  # as `play` does
        end = "lost" if result.winner == 1 else result.end
        if (info["end"], info["rounds"], info["wars"]) != (end, result.rounds, result.wars):
            different += 1
    claim = f"games of {SINGLE_GAMES} where Krig-v0 and play differ"
    yield within(claim, "play", expected=0, measured=different, tolerance=0)


def vector_env(seed: int) -> Iterator[Claim]:
    """Check that the vector env has the simulator's statistics."""
    sample = simulate(Rules(), games=GAMES, seed=seed)
    expected = {
        "seat 0 wins": sample.wins[0] / GAMES,
        "rounds": sample.mean_rounds or 0,
        "wars": sample.mean_wars or 0,
    }
    for name, values in _first_games(seed + 1).items():
        error = values.std() * math.sqrt(1 / len(values) + 1 / GAMES)
        yield within(
            f"vector env: {name}",
            "simulator",
            expected=expected[name],
            measured=values.mean(),
            tolerance=Z * error,
        )


def _first_games(seed: int) -> dict[str, np.ndarray]:
    """Play each env's first game. Taking all that end in some time would favour short ones."""
    envs = gymnasium.make_vec("Krig-v0", VECTOR_GAMES)
    envs.reset(seed=seed)
    actions = np.zeros(VECTOR_GAMES, np.int64)
    playing = np.ones(VECTOR_GAMES, bool)
    wins: list[bool] = []
    rounds: list[int] = []
    wars: list[int] = []
    while playing.any():
        _, rewards, terminated, truncated, infos = envs.step(actions)
        ended = playing & terminated
        wins.extend(rewards[ended] > 0)
        rounds.extend(infos["rounds"][ended])
        wars.extend(infos["wars"][ended])
        playing &= ~(terminated | truncated)
    return {"seat 0 wins": np.array(wins), "rounds": np.array(rounds), "wars": np.array(wars)}
