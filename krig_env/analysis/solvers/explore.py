"""From a game's tree to its graph: follow every move until no node is new."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from krig_env.analysis.solvers import size
from krig_env.analysis.solvers.graph import Graph, Progress
from krig_env.analysis.solvers.lookup import SolvedPolicy
from krig_env.analysis.solvers.numbering import Detail, Numbering
from krig_env.analysis.solvers.tree import Nodes, Tree
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Deal, Rules, check_deal
from krig_env.engine import SCRIPTED_POLICIES, Bools, Floats, Ints
from krig_env.policies.contract import Policy
from krig_env.policies.player import Player
from krig_env.policies.players import player_for

BATCH = 8192  # nodes or moves at a time: they fit the processor's cache, and Ctrl-C is soon heard
ASKED_TWICE = 64  # nodes of each batch in which a function must repeat its answer
# What a policy may depend on. Anything else holds a memory.
DETAILS = {"hand": Detail.HAND, "table": Detail.TABLE, "cards": Detail.TABLE, "full": Detail.FULL}


class Explored(NamedTuple):
    """A game's graph, and what its nodes and rows stand for.

    Attributes:
        graph: The graph.
        numbering: Finds the number of any position in it.
        slots: (rows, 2): the slot that each row stands for, for seats 0 and 1 if they are free.
        lays: For each node, whether the seats lay a layer there, and chance draws no card.
        opens_round: For each node, whether that layer is the first of a round.
    """

    graph: Graph
    numbering: Numbering
    slots: Ints
    lays: Bools
    opens_round: Bools


def explore(
    rules: Rules,
    deal: Deal | None,
    policies: Sequence[Policy],
    progress: Progress,
    *,
    sort_hands: bool,
) -> Explored:
    """Find the graph of a game.

    Args:
        rules: The rules.
        deal: The deal as the user gave it, or None for all deals.
        policies: The policies of the last seats. The one or two seats before them are free: the
            graph has a row for each of their choices.
        progress: Is told how many nodes have been found.
        sort_hands: Whether to sort each hand whose order matters to no policy. That makes fewer
            nodes, and the free seats' slots are then those of their sorted hands.

    Returns:
        The graph.

    Raises:
        KrigValueError: If the game is too large, or a policy cannot be solved.
    """
    fixed = [player_for(policy, rules) for policy in policies]
    players: list[Player | None] = [None] * (rules.players - len(fixed))
    players += fixed
    is_observed = not all(player.scripted for player in fixed)
    piles = None if deal is None else check_deal(rules, deal, from_deck=is_observed)
    detail, sortable_seats = needs_of(players)
    max_nodes = size.node_limit(rules, piles, detail)
    tree = Tree(rules, piles)
    numbering = Numbering(tree, detail, sortable_seats if sort_hands else ())
    max_nodes = min(max_nodes, size.MAX_KEY_BYTES // numbering.key_bytes)

    builder = _GraphBuilder(numbering, players)
    while builder.nodes < numbering.size:
        progress(f"found {numbering.size:,} nodes")
        nodes = numbering.nodes(builder.nodes, builder.nodes + BATCH)
        factors = _option_probabilities(tree, nodes, players)
        builder.add_nodes(factors, tree.opens_round(nodes))
        if builder.moves > size.MAX_MOVES:
            raise size.too_large(rules, piles, detail)
        for moves in _all_moves(factors):
            builder.add_moves(moves, numbering.add(tree.after(nodes, moves.rows, moves.options)))
            if numbering.size > max_nodes:
                raise size.too_large(rules, piles, detail)
    return builder.build()


def needs_of(players: Sequence[Player | None]) -> tuple[Detail, list[int]]:
    """Work out which positions the players can tell apart.

    Args:
        players: Each seat's, with None for a free seat.

    Returns:
        The most that any of them depends on, and the seats whose hand's order matters to nobody.

    Raises:
        KrigValueError: If one depends on the game's history.
    """
    detail = max(_detail_of(player, seat) for seat, player in enumerate(players))
    if detail == Detail.FULL:  # that shows every hand as it is held
        return detail, []
    return detail, [seat for seat, player in enumerate(players) if _ignores_hand_order(player)]


def _detail_of(player: Player | None, seat: int) -> Detail:
    if player is None or _is_equilibrium(player):
        return Detail.HAND
    if player.scripted:
        if not player.remembers:
            return DETAILS[SCRIPTED_POLICIES[player.scripted].depends_on]
        why = f"{player.scripted!r} remembers the game so far"
    elif player.searches:
        why = "it searches, and its worlds follow from its memory and its random numbers"
    elif player.state_size:
        why = "its state_size gives it a memory"
    elif player.obs_spec.observation not in DETAILS:
        why = f"its observation {player.obs_spec.observation!r} remembers the game so far"
    else:
        return DETAILS[player.obs_spec.observation]
    raise KrigValueError(
        f"the policy of seat {seat} cannot be solved: {why}, and a state of the solver holds no "
        "history; use simulate, or a policy that sees 'table', 'cards' or 'full'"
    )


def _is_equilibrium(player: Player) -> bool:
    """Return whether it is an equilibrium's policy, which reads less than it is shown."""
    return isinstance(player.function, SolvedPolicy) and player.function.sorts


def _ignores_hand_order(player: Player | None) -> bool:
    if player is None or _is_equilibrium(player):
        return True
    # "cards" shows the order in which even a sorted hand was drawn.
    return player.obs_spec.sort_hand and player.obs_spec.observation == "table"


def _option_probabilities(
    tree: Tree, nodes: Nodes, players: Sequence[Player | None]
) -> list[Floats]:
    """Return the factors of a move: (nodes, options) for each seat, and then for the draw.

    Each holds the probability of each option, but a free seat has a 1 for every one that is open.
    """
    hands, copies = tree.options(nodes)
    factors = [
        _slot_probabilities(tree, nodes, hands[:, seat], seat, player)
        for seat, player in enumerate(players)
    ]
    copies[~copies.any(axis=1), 0] = 1  # where the seats lay, the draw is surely 0
    return [*factors, copies / copies.sum(axis=1, keepdims=True)]


def _slot_probabilities(
    tree: Tree, nodes: Nodes, hands: Ints, seat: int, player: Player | None
) -> Floats:
    """Return a seat's factor. Equal cards side by side are one option, in the first's slot."""
    is_option = np.ones(hands.shape, bool)
    is_option[:, 1:] = (hands[:, 1:] > 0) & (hands[:, 1:] != hands[:, :-1])
    factor = is_option.astype(float)
    rows = np.flatnonzero(is_option[:, 1:].any(axis=1))
    if player is None or not len(rows):
        return factor
    if not player.scripted:
        _check_repeatable(tree, nodes, rows[:ASKED_TWICE], seat, player)
    probabilities = tree.probabilities(nodes, rows, seat, player)
    for slot in range(hands.shape[1] - 1, 0, -1):
        probabilities[:, slot - 1] += np.where(is_option[rows, slot], 0, probabilities[:, slot])
    factor[rows] *= probabilities
    return factor


def _check_repeatable(tree: Tree, nodes: Nodes, rows: Ints, seat: int, player: Player) -> None:
    once = tree.probabilities(nodes, rows, seat, player)
    again = tree.probabilities(nodes, rows, seat, player)
    if not np.allclose(once, again, rtol=0, atol=1e-6):
        raise KrigValueError(
            f"the policy of seat {seat} gave two answers to one observation, so it cannot be "
            "solved; have it return its probabilities, and not a slot that it has drawn"
        )


class _Moves(NamedTuple):
    """Moves, or their beginnings."""

    rows: Ints  # the node of each, within its batch
    options: Ints  # (moves, factors so far)
    probabilities: Floats


def _all_moves(factors: list[Floats]) -> Iterator[_Moves]:
    """Yield every move of every node, in order and a batch at a time."""
    nodes = len(factors[0])
    return _extend(_Moves(np.arange(nodes), np.zeros((nodes, 0), np.int8), np.ones(nodes)), factors)


def _extend(begun: _Moves, factors: list[Floats]) -> Iterator[_Moves]:
    """Yield every way to go on from some beginnings, with an option from each factor."""
    for start in range(0, len(begun.rows), BATCH):
        batch = _Moves._make(part[start : start + BATCH] for part in begun)
        if not factors:
            yield batch
            continue
        factor = factors[0][batch.rows]
        kept, options = factor.nonzero()
        longer = _Moves(
            rows=batch.rows[kept],
            options=np.column_stack([batch.options[kept], options.astype(np.int8)]),
            probabilities=batch.probabilities[kept] * factor[kept, options],
        )
        yield from _extend(longer, factors[1:])


class _GraphBuilder:
    """Collects the graph in pieces: a batch of nodes, then all their moves, and so on.

    Attributes:
        nodes: How many nodes have been added, with the endings.
        moves: How many moves those have.
    """

    def __init__(self, numbering: Numbering, players: Sequence[Player | None]) -> None:
        self.nodes = numbering.endings
        self.moves = 0
        self._numbering = numbering
        self._is_free = np.array([player is None for player in players[:2]])
        # By node:
        self._shapes = [np.zeros((self.nodes, 2), np.int8)]
        self._lays = [np.zeros(self.nodes, bool)]
        self._opens_round = [np.zeros(self.nodes, bool)]
        # By row:
        self._row_sizes: list[Ints] = []
        # By move:
        self._targets: list[Ints] = []
        self._probabilities: list[Floats] = []
        self._slots: list[Ints] = []

    def add_nodes(self, factors: list[Floats], table_is_empty: Bools) -> None:
        option_counts = np.column_stack([(factor > 0).sum(axis=1) for factor in factors])
        move_counts = option_counts.prod(axis=1)
        shapes = np.where(self._is_free, option_counts[:, :2], 1)
        row_counts = shapes.prod(axis=1)
        lays = factors[-1][:, 0] > 0
        self._shapes.append(shapes.astype(np.int8))
        self._lays.append(lays)
        self._opens_round.append(lays & table_is_empty)
        self._row_sizes.append((move_counts // row_counts).astype(np.int32).repeat(row_counts))
        self.nodes += len(shapes)
        self.moves += int(move_counts.sum())

    def add_moves(self, moves: _Moves, targets: Ints) -> None:
        self._targets.append(targets)
        self._probabilities.append(moves.probabilities)
        self._slots.append(moves.options[:, :2].copy())

    def build(self) -> Explored:
        row_starts = np.concatenate([[0], *self._row_sizes]).cumsum().astype(np.int32)
        moves = sparse.csr_array(
            (np.concatenate(self._probabilities), np.concatenate(self._targets), row_starts),
            shape=(len(row_starts) - 1, self.nodes),
        )
        return Explored(
            graph=Graph(self._numbering.endings, np.concatenate(self._shapes), moves),
            numbering=self._numbering,
            slots=np.concatenate(self._slots)[row_starts[:-1]],
            lays=np.concatenate(self._lays),
            opens_round=np.concatenate(self._opens_round),
        )
