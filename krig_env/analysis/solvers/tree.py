"""`Tree`: the game as nodes and moves, for whoever wants to follow every branch.

At a node either chance draws one card, or the seats lay a layer. The rules are the engine's own:
only the deal and the shuffles are replaced, by draws that the caller chooses.
"""

from typing import NamedTuple

import numpy as np

from krig_env.analysis.solvers.tree_kernels import (
    begin_root,
    list_options,
    list_payoffs,
    make_moves,
)
from krig_env.core.rules import Piles, Rules
from krig_env.engine import Bools, Floats, Ints, ObservationSpec, Records, width
from krig_env.engine.game.state import CARD_VALUES, layout
from krig_env.engine.kernels import observe_games
from krig_env.engine.params import copy_records, make_params, showing
from krig_env.policies.answers import as_probabilities
from krig_env.policies.asking import scripted_probabilities
from krig_env.policies.player import Player
from krig_env.policies.search.worlds import FORK_KEY, OWN_BELIEF, Draw, deal_worlds


class Nodes(NamedTuple):
    """A batch of nodes, which a `Tree` can read.

    Attributes:
        games: The engine's record of each.
        params: The packed rules that they share.
        beliefs: (nodes, seats + 1): what each seat and a spectator remember, if that is kept.
    """

    games: Records
    params: Records
    beliefs: Records | None = None


class Options(NamedTuple):
    """What can happen next in some nodes. In each node, one of the two is all 0.

    Attributes:
        hands: (nodes, seats, slots): the cards that a seat may lay, and 0 in an empty slot.
        copies: (nodes, draws): how many of the cards that chance draws from each draw stands for.
    """

    hands: Ints
    copies: Ints


class Tree:
    """The tree of one game.

    A *move* is a row of whole numbers: each seat's slot, then a draw. A *draw* is a place in
    `cards`, and 0 where the seats lay.

    Args:
        rules: The rules.
        deal: Checked piles, with None for a card that chance draws. None is all deals.
        memory: Whether the nodes hold beliefs, which a policy with a memory needs.

    Attributes:
        root: The node before the deal.
        cards: A 0, and then the different cards of the game in rising order.
    """

    def __init__(self, rules: Rules, deal: Piles | None = None, *, memory: bool = False) -> None:
        params = make_params(rules, deal)
        types = layout(rules.players, max(rules.deck_size, sum(map(len, deal or ()))))
        beliefs = None
        if memory:
            observers = rules.players + 1
            params["remembering"] = 2**observers - 1
            beliefs = np.zeros((1, observers), types.belief)
        self.rules = rules
        self.root = Nodes(np.zeros(1, types.game), params, beliefs)
        self.cards = np.array([0, *np.flatnonzero(params["copies"])], np.int64)
        places = self.cards.searchsorted(range(CARD_VALUES))
        self._draw_of_card = places.clip(max=len(self.cards) - 1)
        begin_root(self.root.games, params, beliefs)

    def blank(self, count: int) -> Nodes:
        """Return so many nodes of zeros, without beliefs, for the caller to fill in."""
        return Nodes(np.zeros(count, self.root.games.dtype), self.root.params)

    def options(self, nodes: Nodes) -> Options:
        """Return the slots and the draws that are open in each of `nodes`."""
        count = len(nodes.games)
        hands = np.zeros((count, self.rules.players, self.rules.slots), np.int8)
        copies = np.zeros((count, len(self.cards)), np.int16)
        list_options(nodes.games, nodes.params, self._draw_of_card, hands, copies)
        return Options(hands, copies)

    def after(self, nodes: Nodes, rows: Ints, moves: Ints) -> Nodes:
        """Make some moves.

        Args:
            nodes: The nodes, which are left as they are.
            rows: The node that each move is made in.
            moves: (rows, seats + 1). Each must be among that node's options, which is not checked.

        Returns:
            The node after each move.
        """
        games = copy_records(nodes.games, rows)
        beliefs = None if nodes.beliefs is None else copy_records(nodes.beliefs, rows)
        make_moves(games, nodes.params, beliefs, self.cards, np.ascontiguousarray(moves, np.int64))
        return Nodes(games, nodes.params, beliefs)

    def payoffs(self, nodes: Nodes) -> Floats:
        """Return (nodes, seats): the payoffs at an end, where the cap is a draw, and else NaN."""
        payoffs = np.full((len(nodes.games), self.rules.players), np.nan)
        list_payoffs(nodes.games, nodes.params, payoffs)
        return payoffs

    def opens_round(self, nodes: Nodes) -> Bools:
        """Return whether the table is empty in each of `nodes`."""
        return nodes.games["layer"] == 0

    def determinized(self, nodes: Nodes, seat: int, seed: int) -> Nodes:
        """Deal anew all that a seat cannot know.

        Args:
            nodes: One node with beliefs, in which the seats are to lay.
            seat: The seat.
            seed: Another number gives another deal.

        Returns:
            One node, in which the other seats remember what a spectator would.
        """
        assert nodes.beliefs is not None
        draw = Draw(
            rows=np.zeros(1, np.int64),
            seeds=np.array([seed], np.uint64),
            seat=seat,
            source=OWN_BELIEF,
            policy_key=FORK_KEY,
        )
        world, _, _ = deal_worlds(nodes.games, nodes.params, nodes.beliefs, draw)
        return Nodes(world.state, nodes.params, world.beliefs)

    def observe(
        self, nodes: Nodes, rows: Ints, seat: int, obs_spec: ObservationSpec
    ) -> tuple[Floats, Bools]:
        """Return the observations and the masks of a seat in some `rows` of `nodes`."""
        observations = np.empty((len(rows), width(self.rules, obs_spec.observation)), np.float32)
        masks = np.empty((len(rows), self.rules.slots), np.int8)
        params = showing(nodes.params, self.rules, obs_spec)
        observe_games(nodes.games, params, nodes.beliefs, rows, seat, observations, masks)
        return observations, masks.view(bool)

    def probabilities(
        self,
        nodes: Nodes,
        rows: Ints,
        seat: int,
        player: Player,
        state: Floats | None = None,
    ) -> Floats:
        """Ask a policy how likely it is to lay each slot.

        Args:
            nodes: The nodes.
            rows: Those of them to ask about.
            seat: The policy's seat.
            player: The player.
            state: The function's memory, if it has one. The function may change it.

        Returns:
            (rows, slots), in the order that the hand is held. An empty slot has 0.
        """
        if player.scripted:
            return scripted_probabilities(nodes, rows, seat, player.scripted)
        observations, masks = self.observe(nodes, rows, seat, player.obs_spec)
        answer = player.ask(observations, masks, state, seat)
        probabilities = as_probabilities(answer, self.rules.slots)
        hands = self.options(nodes).hands[rows, seat]
        is_empty = hands[:, 1:] == 0  # as in any game, choosing an empty slot lays slot 0
        probabilities[:, 0] += (probabilities[:, 1:] * is_empty).sum(axis=1)
        probabilities[:, 1:][is_empty] = 0
        return as_held(probabilities, hands) if player.obs_spec.sort_hand else probabilities

    def dump(self, nodes: Nodes) -> bytes:
        """Return `nodes` without their beliefs, for `load` in this process or one like it."""
        return nodes.games.tobytes()

    def load(self, dumped: bytes) -> Nodes:
        """Return the nodes that `dump` gave these bytes for."""
        return Nodes(np.frombuffer(bytearray(dumped), self.root.games.dtype), self.root.params)


def as_held(by_rank: Floats, hands: Ints) -> Floats:
    """Put numbers for the slots of sorted hands in the order that the hands are held.

    Args:
        by_rank: (rows, slots), from each hand's lowest card to its highest.
        hands: (rows, slots): the cards as held, with 0 in an empty slot.

    Returns:
        The same numbers, each in the slot of its card.
    """
    order = np.where(hands > 0, hands, np.inf).argsort(axis=1, kind="stable")
    return np.take_along_axis(by_rank, order.argsort(axis=1), axis=1)
