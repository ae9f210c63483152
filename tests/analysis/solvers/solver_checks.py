"""What the tests of the solvers share: small games, policies, and slow ways to the same answers."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from krig_env import Rules
from krig_env.analysis.solvers.explore import explore
from krig_env.analysis.solvers.graph import no_progress
from krig_env.engine import width

SIX_CARDS = Rules(ranks=3, suits=2, variant="choose")
ROOT = 3  # of a graph for two seats, after its three endings


def is_near(count, games, probability):
    """Within five standard errors, and two games for very small probabilities: 1e-5 to fail."""
    standard_error = (games * probability * abs(1 - probability)) ** 0.5
    return abs(count - games * probability) <= 5 * standard_error + 2


def assert_same_mean_length(sample, exact):
    """Within five standard errors."""
    tolerance = 5 * sample.sd_rounds / sum(sample.lengths) ** 0.5
    assert sample.mean_rounds == pytest.approx(exact.mean_rounds, abs=tolerance + 1e-9)


def scrambler(rules, observation, *, sort_hand, stochastic, seed=0):
    """Return a policy whose choice turns on every number that it is shown, empty slots or not."""
    shape = (rules.slots, width(rules, observation))
    weights = 4 * np.random.default_rng(seed).normal(size=shape)

    def policy(observations, masks):
        odds = np.exp(3 * np.sin(observations.astype(float) @ weights.T))
        return odds / odds.sum(axis=1, keepdims=True) if stochastic else odds.argmax(axis=1)

    policy.observation = observation
    policy.sort_hand = sort_hand
    return policy


def precise_exploitability(rules, policy, deal=None):
    """Return `exploitability` by `precise_value`."""
    return precise_value(explore(rules, deal, [policy], no_progress, sort_hands=True).graph)


def precise_value(graph):
    """Return seat 0's best value in 80 digits, with a discount of 1e-40 that makes it unique."""
    with localcontext(prec=80):
        rows = discounted_rows(graph.moves, keep=1 - Decimal("1e-40"))
        options = {
            node: rows[graph.first_rows[node] : graph.first_rows[node + 1]]
            for node in range(ROOT, graph.nodes)
        }
        chosen = {node: own_rows[0] for node, own_rows in options.items()}
        while True:
            values = values_by_elimination(chosen)
            changes = {}
            for node, own_rows in options.items():
                means = [mean_value(row, values) for row in own_rows]
                if max(means) > values[node] + Decimal("1e-60"):
                    changes[node] = own_rows[means.index(max(means))]
            if not changes:
                return float(values[ROOT])
            chosen |= changes


def discounted_rows(moves, keep):
    """Return each row as {next node: probability}, scaled to sum to `keep`."""
    moves = moves.tolil()
    rows = []
    for targets, data in zip(moves.rows, moves.data, strict=True):
        shares = [Decimal(share) for share in data]
        scale = keep / sum(shares)
        rows.append({target: scale * share for target, share in zip(targets, shares, strict=True)})
    return rows


def mean_value(row, values):
    return sum(share * values[target] for target, share in row.items())


def values_by_elimination(chosen):
    """Return each node's value by Gaussian elimination, from the last node to the first."""
    rows = {node: dict(row) for node, row in chosen.items()}
    for node in sorted(rows, reverse=True):
        leaves = 1 - rows[node].pop(node, 0)
        rows[node] = {target: share / leaves for target, share in rows[node].items()}
        for earlier in range(ROOT, node):
            if to_node := rows[earlier].pop(node, 0):
                for target, share in rows[node].items():
                    rows[earlier][target] = rows[earlier].get(target, 0) + to_node * share
    values = {0: Decimal(1), 1: Decimal(-1), 2: Decimal(0)}
    for node in sorted(rows):
        values[node] = mean_value(rows[node], values)
    return values
