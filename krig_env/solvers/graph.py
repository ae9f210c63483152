"""A small game as a graph, found by following its tree until no node is new."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Piles, Rules
from krig_env.engine import SCRIPTS, Bools, Floats, Ints, Player, PythonPolicy
from krig_env.solvers import size
from krig_env.solvers.lookup import SolvedPolicy
from krig_env.solvers.numbering import Numbering
from krig_env.solvers.tree import Nodes, Tree

Progress: TypeAlias = Callable[[str], object]
SIGHTS = ("hand", "table", "full")  # from the least to the most, as `Numbering` takes them
BATCH = 8192  # nodes or moves at a time: they fit the processor's cache, and Ctrl-C is soon heard


class Graph:
    """Each node has a row of `moves` for each choice of the free seats: the next node's chances.

    `shapes` says how many choices seats 0 and 1 have in each node; seat 1's vary fastest. The first
    nodes are the endings, which have no rows: a win for each seat, then a draw. The root is next.
    """

    def __init__(self, endings: int, shapes: Ints, moves: sparse.csr_array) -> None:
        self.endings, self.shapes, self.moves, self.nodes = endings, shapes, moves, len(shapes)
        self.first_rows = np.append(0, shapes.prod(axis=1).cumsum())

    @cached_property
    def owners(self) -> Ints:
        """The node of each row."""
        return np.repeat(np.arange(self.nodes, dtype=np.int32), np.diff(self.first_rows))


class Explored(NamedTuple):
    graph: Graph
    numbering: Numbering
    slots: Ints  # of seats 0 and 1 in each row, if they are free
    lays: Bools  # for each node: whether the seats lay a layer, and chance draws no card
    opens_round: Bools


def explore(
    rules: Rules, deal: Piles | None, players: Sequence[Player], progress: Progress, *, sort: bool
) -> Explored:
    """The graph, where the first seats may be free (None). `sort` lets it sort hands."""
    obs_spec, any_order = needs_of(players)
    room, tree = size.room(rules, deal, obs_spec), Tree(rules, deal)
    numbering = Numbering(tree, obs_spec, any_order if sort else ())
    room, done = min(room, size.MAX_KEY_BYTES // numbering.bytes_each), numbering.endings
    free = np.array([player is None for player in players[:2]])
    shapes, flags = [np.zeros((done, 2), np.int8)], [np.zeros((2, done), bool)]
    row_sizes, slots, targets, chances, moves_left = [], [], [], [], size.MAX_MOVES
    while done < numbering.size:
        progress(f"found {numbering.size:,} nodes")
        nodes = numbering.nodes(done, done + BATCH)
        parts = _parts(tree, nodes, players)
        counts = np.column_stack([(part > 0).sum(axis=1) for part in parts])
        if (moves_left := moves_left - counts.prod(axis=1).sum()) < 0:
            raise size.too_large(rules, deal, obs_spec)
        shape, lays, done = counts[:, :2] ** free, parts[-1][:, 0] > 0, done + len(counts)
        shapes.append(shape.astype(np.int8))
        flags.append(np.stack([lays, lays & tree.opens_round(nodes)]))
        row_counts = shape.prod(axis=1)
        row_sizes.append((counts.prod(axis=1) // row_counts).astype(np.int32).repeat(row_counts))
        start = np.arange(len(counts)), np.zeros((len(counts), 0), np.int8), np.ones(len(counts))
        for rows, moves, chance in _combine(parts, *start):
            targets.append(numbering.add(tree.after(nodes, rows, moves)))
            chances.append(chance)
            slots.append(moves[:, :2].copy())
            if numbering.size > room:
                raise size.too_large(rules, deal, obs_spec)
    ends = np.concatenate([[0], *row_sizes]).cumsum().astype(np.int32)
    entries = np.concatenate(chances), np.concatenate(targets), ends
    graph = Graph(
        numbering.endings, np.concatenate(shapes), sparse.csr_array(entries, (len(ends) - 1, done))
    )
    return Explored(graph, numbering, np.concatenate(slots)[ends[:-1]], *np.hstack(flags))


def needs_of(players: Sequence[Player]) -> tuple[str, list[int]]:
    """The most that any player depends on, and the seats whose hand's order matters to nobody."""
    sights, any_order = ["hand"], []
    for seat, player in enumerate(players):
        if player is None:
            any_order.append(seat)
            continue
        if isinstance(player, PythonPolicy) and player.searches:
            obs_spec, why = (
                "memory",
                "it searches, and its worlds follow from its memory and its dice",
            )
        elif isinstance(player, str):
            obs_spec, why = SCRIPTS[player].obs_spec, f"{player!r} remembers the game so far"
        elif isinstance(player.function, SolvedPolicy) and player.function.sorts:
            obs_spec = "hand"
            any_order.append(seat)
        else:
            obs_spec, sorts = player.obs_spec
            why = f"its observation {obs_spec!r} remembers the game so far"
            any_order += [seat] * sorts
            if player.state_size:
                obs_spec, why = "memory", "its state_size gives it a memory"
        if obs_spec not in SIGHTS:
            raise KrigValueError(
                f"the policy of seat {seat} cannot be solved: {why}, and a state of the solver "
                "holds no history; use simulate, or a policy that sees 'table' or 'full'"
            )
        sights.append(obs_spec)
    return max(sights, key=SIGHTS.index), [] if "full" in sights else any_order


def _parts(tree: Tree, nodes: Nodes, players: Sequence[Player]) -> list[Floats]:
    """For each seat and then for the draw, the chance of each option. A free seat's are all 1."""
    hands, copies = tree.options(nodes)
    copies[:, 0] = ~copies.any(axis=1)
    parts = []
    for seat, player in enumerate(players):
        hand = hands[:, seat]
        differs = (hand[:, 1:] > 0) & (hand[:, 1:] != hand[:, :-1])  # twins side by side are one
        part = np.column_stack([np.ones(len(hand)), differs])
        if player is not None and len(rows := np.flatnonzero(differs.any(axis=1))):
            if isinstance(player, PythonPolicy):
                _check_steady(tree, nodes, rows[:64], seat, player)
            chances = tree.chances(nodes, rows, seat, player)
            for slot in range(hand.shape[1] - 1, 0, -1):
                chances[:, slot - 1] += chances[:, slot] * ~differs[rows, slot - 1]
            part[rows] *= chances
        parts.append(part)
    return [*parts, copies / copies.sum(axis=1, keepdims=True)]


def _check_steady(tree: Tree, nodes: Nodes, rows: Ints, seat: int, player: PythonPolicy) -> None:
    once, again = (tree.chances(nodes, rows, seat, player) for _ in range(2))
    if not np.allclose(once, again, rtol=0, atol=1e-6):
        raise KrigValueError(
            f"the policy of seat {seat} gave two answers to one observation, so it cannot be "
            "solved; have it return its probabilities, and not a slot that it has drawn"
        )


def _combine(
    parts: list[Floats], rows: Ints, moves: Ints, chances: Floats
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Every way to go on with `moves` in the nodes `rows`, in order and a batch at a time."""
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH], moves[start : start + BATCH]
        if not parts:
            yield *batch, chances[start : start + BATCH]
            continue
        part = parts[0][batch[0]]
        i, option = part.nonzero()
        longer = np.column_stack([batch[1][i], option.astype(np.int8)])
        yield from _combine(parts[1:], batch[0][i], longer, chances[start + i] * part[i, option])
