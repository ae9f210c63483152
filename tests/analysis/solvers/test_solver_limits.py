"""What the solvers refuse, and why."""

import re
from dataclasses import replace

import numpy as np
import pytest
from solver_checks import SIX_CARDS

from krig_env import Rules, equilibrium, exploitability, solve
from krig_env.analysis.solvers import explore, size
from krig_env.analysis.solvers.tree import Tree

SHUFFLED_DECK = np.random.default_rng(0).permutation(Rules().deck)


@pytest.mark.parametrize(
    "policies", [["counter", "top"], ["top", "best"], "best", [7, "top"], ["top"]]
)
def test_policies_that_cannot_be_solved_are_refused(policies):
    with pytest.raises((ValueError, TypeError), match="polic"):
        solve(SIX_CARDS, policies=policies)


@pytest.mark.parametrize(
    ("attributes", "why"),
    [
        ({"observation": "memory"}, "its observation 'memory' remembers"),
        ({"observation": "odds", "sort_hand": True}, "its observation 'odds' remembers"),
        ({"state_size": 2}, "its state_size gives it a memory"),
        ({"searches": True}, "it searches"),
        ({}, "two answers to one observation"),
    ],
)
def test_a_function_that_remembers_or_draws_its_own_slots_is_told_why(attributes, why):
    rng = np.random.default_rng(0)

    def policy(observations, masks, *state, position=None):
        return rng.integers(3, size=len(masks))

    vars(policy).update(attributes)
    with pytest.raises(ValueError, match=f"seat 1 .*{why}"):
        solve(SIX_CARDS, policies=["top", policy])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: equilibrium(replace(SIX_CARDS, players=3)), "for 2 players"),
        (lambda: exploitability(replace(SIX_CARDS, players=3), "top"), "for 2 players"),
        (lambda: equilibrium(replace(SIX_CARDS, pickup="seat")), "who sits where"),
        (lambda: exploitability(SIX_CARDS, "counter"), "seat 1 .* remembers"),
        (lambda: equilibrium(Rules(variant="choose")), "too large"),
        (lambda: exploitability(Rules(variant="choose"), "top", [[14, ...], [...]]), "too large"),
    ],
)
def test_what_has_no_equilibrium_that_we_can_find_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize(
    ("rules", "deal"),
    [(Rules(players=3), None), (Rules(), [SHUFFLED_DECK[:26], SHUFFLED_DECK[26:]])],
    ids=["all deals", "a given deal"],
)
def test_a_large_game_is_refused_with_its_size_and_a_deck_that_fits(rules, deal, monkeypatch):
    monkeypatch.setattr(size, "MAX_STATES", 200_000)
    with pytest.raises(ValueError, match=r"52 cards.*e\+5\d states.*would fit") as refusal:
        solve(rules, deal=deal)
    ranks, suits = re.search(r"ranks=(\d+), suits=(\d+)", str(refusal.value)).groups()
    assert solve(replace(rules, ranks=int(ranks), suits=int(suits))).states < 200_000


def test_equal_cards_in_a_hand_make_one_move():
    """Eight hands of eight would otherwise make 16 million."""
    rules = Rules(players=8, variant="choose", hand=8)
    assert solve(rules, policies="random", deal=[[2] * 8] * 8).draws == pytest.approx(1)


def test_a_node_with_millions_of_moves_is_followed_a_batch_at_a_time(monkeypatch):
    """So Ctrl-C is heard."""
    batch_sizes = []
    real_after = Tree.after

    def interrupted_after(tree, nodes, rows, moves):
        batch_sizes.append(len(rows))
        if len(batch_sizes) == 3:
            raise KeyboardInterrupt
        return real_after(tree, nodes, rows, moves)

    monkeypatch.setattr(Tree, "after", interrupted_after)
    with pytest.raises(KeyboardInterrupt):
        solve(
            Rules(players=8, variant="choose", hand=8), policies="random", deal=[range(2, 10)] * 8
        )
    assert batch_sizes == [explore.BATCH] * 3
