"""One seat's best play against fixed policies: "best", and `exploitability`."""

from dataclasses import asdict, replace

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import csr_array
from solver_checks import ROOT, SIX_CARDS, is_near, precise_exploitability, precise_value, scrambler

from krig_env import Rules, exploitability, solve
from krig_env.analysis.solvers import equations
from krig_env.analysis.solvers.best_response import best_response
from krig_env.analysis.solvers.chain import start_values
from krig_env.analysis.solvers.graph import Graph, no_progress
from krig_env.analysis.solvers.minimax import PAYOFFS

JOKER = replace(SIX_CARDS, jokers=1)
SIDE_PILES = replace(SIX_CARDS, pickup="side_pile", face_down=2, short="last_card")
TWO_RANKS = replace(SIDE_PILES, ranks=2, suits=4, pickup="newest_first")
THREE_SEATS = replace(SIX_CARDS, suits=3, players=3, hand=2, war="tied", pickup="seat")


def test_best_finds_the_winning_order():
    solution = solve(Rules(variant="choose"), policies=["best", "top"], deal=[[2, 6, 4], [5, 3, 1]])
    assert solution.wins[0] == pytest.approx(1)


def test_best_wins_more_than_any_scripted_policy():
    ceiling = solve(SIX_CARDS, policies=["best", "saver"]).wins[0]
    for name in ("top", "striker", "saver"):
        assert solve(SIX_CARDS, policies=[name, "saver"]).wins[0] < ceiling < 1


@pytest.mark.parametrize(
    ("rules", "others"),
    [
        (replace(SIX_CARDS, ranks=4), ["top"]),
        (JOKER, [scrambler(JOKER, "table", sort_hand=True, stochastic=False)]),
        (SIDE_PILES, [scrambler(SIDE_PILES, "full", sort_hand=False, stochastic=True)]),
        (replace(SIX_CARDS, pickup="side_pile", refill="each", hand=2), ["random"]),
        (TWO_RANKS, ["saver"]),
        (THREE_SEATS, ["random", "striker"]),
    ],
)
def test_the_best_policy_earns_its_figure_in_an_env(rules, others):
    games = 3000
    solution = solve(rules, policies=["best", *others])
    envs = gym.make_vec("Krig-v0", games, **asdict(rules), opponent=others, observation="full")
    observations, _ = envs.reset(seed=0)
    in_first_game = np.ones(games, bool)
    slots = np.zeros(games, int)
    wins = 0
    while in_first_game.any():
        slots[in_first_game] = solution.policy(observations[in_first_game])
        observations, rewards, terminated, truncated, _ = envs.step(slots)
        wins += (rewards[in_first_game] == 1).sum()
        in_first_game &= ~(terminated | truncated)
    assert is_near(wins, games, solution.wins[0])


def test_the_best_policy_refuses_what_it_cannot_read():
    deal = [[4, 4], [2]]
    policy = solve(SIX_CARDS, policies=["best", "top"], deal=deal).policy
    full = gym.make("Krig-v0", **asdict(SIX_CARDS), observation="full")
    table = gym.make("Krig-v0", **asdict(SIX_CARDS), observation="table")
    assert policy(full.reset(options={"deal": deal})[0]) == 0
    with pytest.raises(ValueError, match="observation='full'"):
        policy(table.reset(seed=0)[0])
    with pytest.raises(ValueError, match="cannot arise"):
        policy(full.reset(seed=0)[0])


def test_a_response_that_cannot_win_stalls_for_ever():
    rules = Rules(ranks=5, suits=1, variant="choose", pickup="winner_first")
    deal = [[2, 5], [3, 4, 6]]
    assert solve(rules, policies="top", deal=deal).wins == pytest.approx([0, 1])
    assert exploitability(rules, "top", deal) == 0
    assert precise_exploitability(rules, "top", deal) == 0


@pytest.mark.parametrize("soon_factored", [1000, 0])  # with 0, as a large game is solved
@pytest.mark.parametrize("rarely", [0, 1e-3, 1e-6, 1e-9])
def test_a_response_waits_for_a_rare_mistake(rarely, soon_factored, monkeypatch):
    """Random graphs whose every move goes astray that rarely. The only sure ending is a loss.

    Below 1e-3 a move goes astray to an ending, since a wait for three such mistakes in a row is
    past the limit that docs/exact.md states.
    """
    monkeypatch.setattr(equations, "SOON_FACTORED", soon_factored)
    rng = np.random.default_rng(0)
    nodes = 12
    rows = 2 * (nodes - ROOT)
    shapes = np.array([[0, 0]] * ROOT + [[2, 1]] * (nodes - ROOT))
    values = []
    for _ in range(15):
        usual = np.eye(nodes)[rng.choice([1, *range(ROOT, nodes)], rows)]
        astray = np.eye(nodes)[rng.choice(nodes if rarely >= 1e-3 else ROOT, rows)]
        graph = Graph(ROOT, shapes, csr_array((1 - rarely) * usual + rarely * astray))
        value = best_response(graph, start_values(graph, PAYOFFS), no_progress).values[0, ROOT]
        assert value == pytest.approx(precise_value(graph), abs=1e-7)
        values.append(round(value, 1))
    assert (max(values) > 0.3) == (rarely > 0)


def test_the_best_policy_names_sort_hand_if_that_may_be_the_cause():
    deal = [[4, 2, 3], [2, 3, 4]]
    policy = solve(SIX_CARDS, deal=deal, policies=["best", "top"]).policy
    env = gym.make("Krig-v0", **asdict(SIX_CARDS), deal=deal, observation="full", sort_hand=True)
    with pytest.raises(ValueError, match="sort_hand"):
        policy(env.reset(seed=0)[0])
