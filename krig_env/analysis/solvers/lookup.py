"""A solver's policy: it finds the node that a "full" observation shows, and looks up its answer."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import ArrayLike

from krig_env.analysis.solvers.numbering import Numbering
from krig_env.analysis.solvers.tree import Nodes, Tree, as_held
from krig_env.analysis.solvers.tree_kernels import ready_games
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules, check_same_game
from krig_env.engine import Bools, Floats, Ints, decode, width
from krig_env.engine.game.state import entry


class SolvedPolicy:
    """The policy that `solve` or `equilibrium` has found. It reads "full" observations.

    An observation does not tell its seat, so seat 0's table is tried first. Play never leaves that
    table once it is in it, so each node's value holds whoever sits there.

    Args:
        numbering: Finds the number of a position.
        answers: A table for seat 0, and maybe one for seat 1. By node, it holds a slot or the
            probabilities for the sorted hand.
        sorts: Whether the numbering sorts both hands, as an equilibrium's does. The policy then
            depends on less than it is shown.

    Attributes:
        rules: The rules that it is solved for.
    """

    observation = "full"
    thread_safe = True

    def __init__(self, numbering: Numbering, answers: Sequence[Ints | Floats], sorts: bool) -> None:
        self.rules = numbering.tree.rules
        self.numbering = numbering
        self.answers = answers
        self.sorts = sorts

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(deepcopy(state))  # a cluster's unpickled arrays may be read-only

    def __repr__(self) -> str:
        return f"<a policy solved for {self.rules}>"

    def check_rules(self, rules: Rules) -> None:
        """Raise a `KrigValueError` unless `rules` are the game that it is solved for."""
        check_same_game(self.rules, rules, "this policy is solved for")

    def __call__(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Ints | Floats:
        """Look up what to lay.

        Args:
            observations: One "full" observation or a batch, with the hand as it is held.
            masks: Not needed.

        Returns:
            For each observation, a slot from `solve`, or probabilities from `equilibrium`.

        Raises:
            KrigValueError: For a position that cannot arise in the solved game.
        """
        given = self._checked(observations)
        batch = np.atleast_2d(given)
        answers = self.answers[0][np.zeros(len(batch), int)]  # as at an ending, which is slot 0
        rows: Ints = np.arange(len(batch))
        for seat in range(len(self.answers)):
            rows = self._answer_as(seat, batch, rows, answers)
            if not len(rows):
                return answers if given.ndim == 2 else answers[0]
        raise KrigValueError(
            "this position cannot arise from the solved deal and opponents. If the env sorts its "
            "hand, make it with sort_hand=False: a solved policy reads the hand as it is held"
        )

    def _checked(self, observations: ArrayLike) -> Floats:
        array = np.asarray(observations, np.float32)
        if array.ndim not in (1, 2) or array.shape[-1] != width(self.rules, "full"):
            raise KrigValueError("a solved policy needs observation='full', under the solved rules")
        if not (np.abs(array) <= 1).all():
            raise KrigValueError("a solved policy needs raw observations, which lie from -1 to 1")
        return array

    def _answer_as(self, seat: int, batch: Floats, rows: Ints, answers: Ints | Floats) -> Ints:
        """Fill in `answers[rows]` from one seat's table, and return the rows that it lacks."""
        tree = self.numbering.tree
        nodes, goes_on = _nodes_shown(tree, batch[rows], seat)
        hands = tree.options(nodes).hands[:, seat]
        numbers = self.numbering.find(nodes)
        has_choice = goes_on & hands[:, 1:].any(axis=1)
        is_found = has_choice & (numbers >= 0)
        found = self.answers[seat][numbers[is_found]]
        if found.ndim == 2:
            found = as_held(found.astype(float), hands[is_found])
        answers[rows[is_found]] = found
        return rows[has_choice & ~is_found]


def _nodes_shown(tree: Tree, observations: Floats, seat: int) -> tuple[Nodes, Bools]:
    """Return the nodes that "full" observations show to `seat`, and whether each game goes on."""
    rules = tree.rules
    seats = rules.players
    deck = rules.deck_size
    observations = observations.clip(min=0)

    def field(name: str) -> Ints:
        return decode(rules, "full", observations, name)

    def by_seat(name: str) -> Ints:
        """Return a field that starts with the observer from seat 0, or 0 if the rules lack it."""
        numbers = field(name)
        return np.roll(numbers, seat, axis=1) if numbers.size else np.array(0)

    cards = np.roll(field("cards").reshape(-1, seats, deck), seat, axis=1)
    counts = (cards > 0).sum(axis=2)
    table = field("table")
    table_sizes = (table > 0).sum(axis=1)
    if (counts.sum(axis=1) + table_sizes > deck).any():
        raise KrigValueError("this observation shows more cards than the deck has")
    layers = field("table_layers")
    laid_by = (field("table_seats") - 1 + seat) % seats
    entries = entry(layers - 1, laid_by, table)  # type: ignore[arg-type]
    fights = by_seat("in_fight") if seats > 2 else counts > 0
    layers_per_war = rules.face_down + 1
    seat_bits = 1 << np.arange(seats)

    nodes = tree.blank(len(observations))
    games = nodes.games
    games["cards"][:, :seats, :deck] = cards
    games["count"][:, :seats] = counts
    games["hand"][:, :seats] = np.minimum(counts, by_seat("hand_sizes"))
    games["side"][:, :seats] = np.minimum(counts, by_seat("side_sizes"))
    games["up"][:, :seats] = by_seat("last_up")
    games["alive"] = (counts > 0) @ seat_bits
    games["fight"] = fights @ seat_bits
    games["table"][:, :deck] = np.sort(np.where(table > 0, entries, 2**31 - 1))  # as they were laid
    games["table_size"] = table_sizes
    games["downs"] = field("downs_left" if rules.face_down > 1 else "face_down")[:, 0]
    games["depth"] = np.ceil(layers.max(axis=1) / layers_per_war)  # the up layers on the table
    games["layer"] = games["depth"] * layers_per_war - games["downs"]
    ready_games(games, nodes.params)
    goes_on = (fights.sum(axis=1) > 1) & (fights <= counts).all(axis=1)
    return nodes, goes_on
