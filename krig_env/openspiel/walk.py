"""Walking the solvers' `Tree` one node at a time, as OpenSpiel does.

A *move* is a tuple of OpenSpiel's actions: the one card that chance draws, or a slot for each seat.
The tree is made for large batches, so what it says of a node is cached here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from krig_env.analysis.solvers.tree import Nodes, Tree
from krig_env.core.rules import Rules
from krig_env.engine import ObservationSpec

Move = tuple[int, ...]
ONLY_ROW = np.zeros(1, np.int64)  # the rows of a batch of one node


@dataclass(frozen=True)
class Node:
    """All that a state needs of a node of the tree. States share these, so a clone is cheap.

    Attributes:
        dumped: The node, for `Tree.load`.
        draws: The cards that chance may draw, each with its probability. Empty at other nodes.
        action_counts: How many actions each seat has.
        observations: Each seat's "table" observation, as bytes. Empty while chance draws.
        returns: Each seat's payoff. Empty before the end.
    """

    dumped: bytes
    draws: tuple[tuple[int, float], ...]
    action_counts: tuple[int, ...]
    observations: tuple[bytes, ...]
    returns: tuple[float, ...]

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a resampled state's game starts, in place of the deal.

    Attributes:
        nodes: One node, with every seat's beliefs.
        skip: How many actions at the head of the state's history came before that node.
    """

    nodes: Nodes
    skip: int = 0

    def __deepcopy__(self, memo: object) -> Self:
        return self


@lru_cache(maxsize=64)
def tree_for(rules: Rules, memory: bool = False) -> Tree:
    """Return the tree of these rules. With `memory`, its nodes hold every seat's beliefs."""
    return Tree(rules, memory=memory)


@lru_cache(maxsize=64)
def root_node(rules: Rules) -> Node:
    """Return the node before the deal."""
    tree = tree_for(rules)
    return describe(tree, tree.root)


@lru_cache(maxsize=100_000)
def node_after(rules: Rules, dumped: bytes, move: Move) -> Node:
    """Return the node that a legal move leads to from the node `dumped`."""
    tree = tree_for(rules)
    return describe(tree, _make_move(tree, tree.load(dumped), move))


def describe(tree: Tree, nodes: Nodes) -> Node:
    """Return what OpenSpiel may ask of the one node in `nodes`."""
    (hands,), (copies,) = tree.options(nodes)
    (payoffs,) = tree.payoffs(nodes)
    is_over = not np.isnan(payoffs).any()
    draws = []
    observations = []
    if copies.any() and not is_over:
        total = int(copies.sum())
        draws = [(int(tree.cards[i]), int(copies[i]) / total) for i in np.flatnonzero(copies)]
    else:
        for seat in range(tree.rules.players):
            observation, _ = tree.observe(nodes, ONLY_ROW, seat, ObservationSpec("table"))
            observations.append(observation.tobytes())
    return Node(
        dumped=tree.dump(nodes),
        draws=tuple(draws),
        action_counts=tuple((hands > 0).sum(axis=1).clip(min=1).tolist()),
        observations=tuple(observations),
        returns=tuple(payoffs.tolist()) if is_over else (),
    )


def _make_move(tree: Tree, nodes: Nodes, move: Move) -> Nodes:
    if len(move) == 1:
        slots = (0,) * tree.rules.players
        draw = int(tree.cards.searchsorted(move[0]))
    else:
        slots = move
        draw = 0
    return tree.after(nodes, ONLY_ROW, np.array([[*slots, draw]]))


def replay(tree: Tree, nodes: Nodes, history: Sequence[int]) -> Iterator[tuple[Move, Nodes]]:
    """Play a history of actions from a node.

    Args:
        tree: The tree.
        nodes: The one node to start from.
        history: The actions. It may end halfway through a layer, as in a turn-based wrapper.

    Yields:
        Each whole move, and the node after it.
    """
    done = 0
    while True:
        chance_draws = tree.options(nodes).copies.any()
        size = 1 if chance_draws else tree.rules.players
        move = tuple(history[done : done + size])
        if len(move) < size:
            return
        nodes = _make_move(tree, nodes, move)
        done += size
        yield move, nodes


@lru_cache(maxsize=8)
def remembered(rules: Rules, origin: Origin | None, history: tuple[int, ...]) -> Nodes:
    """Return the node that a history leads to, with every seat's beliefs."""
    tree = tree_for(rules, memory=True)
    start = origin or Origin(tree.root)
    last = start.nodes
    for _, nodes in replay(tree, start.nodes, history[start.skip :]):
        last = nodes
    return last
