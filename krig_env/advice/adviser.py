"""Advice: how an adviser would lay a seat's next card, and what each slot is worth."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import (
    Floats,
    Games,
    Ints,
    ObservationSpec,
    PythonPolicy,
    Seating,
    Stepper,
    Turn,
    decode,
)
from krig_env.networks.network import Forward, Network
from krig_env.policies.contract import Policy, player_for, sees_all
from krig_env.policies.names import Search, champion_for, name_of
from krig_env.search.branches import branch_plainly
from krig_env.search.position import Position
from krig_env.view.table import Rows, Tabulated

WORLDS = 128
# The values have worlds of their own, or the slots that those happen to favour would seem better.
FOR_CHANCES, FOR_VALUES = range(2)
HOW_TO_TRAIN = (
    "train one with krig train --opponent self --lookahead and the flags of these rules, and pass "
    "its folder as the adviser"
)


@dataclass(frozen=True, eq=False)
class Advice(Tabulated):
    """For each slot; from a batch of games, with its leading axes. An empty slot has 0 and NaN."""

    chances: Floats  # that the adviser lays it
    values: (
        Floats  # the expected score after it, from 0 to 1, if all seats then play as the adviser
    )
    hand: Ints = field(repr=False)

    def __getitem__(self, index: Any) -> "Advice":
        return Advice(self.chances[index], self.values[index], self.hand[index])

    def _title(self) -> str:
        return "Advice" + " for the first hand" * (self.hand.ndim > 1)

    def _rows(self) -> Rows:
        one = self[(0,) * (self.hand.ndim - 1)]
        each = enumerate(zip(one.hand, one.chances, one.values, strict=True))
        rows = [
            [f"slot {i}", str(card), f"{p:.0%}", f"{v:.1%}"] for i, (card, p, v) in each if card
        ]
        return [["", "card", "chance to lay", "expected score"], *rows]


class Adviser:
    """A trained network or a `Search`. None is the strongest that we ship for the rules."""

    def __init__(self, policy: Policy | None, rules: Rules) -> None:
        if rules.variant == "classic":
            raise KrigValueError("there is nothing to choose in the classic game, and so no advice")
        if policy is None and not champion_for(rules):
            raise KrigValueError(f"no adviser comes with these rules: {HOW_TO_TRAIN}")
        if policy is None:
            policy = "master" if rules.players == 2 else "champion"
        self.name, self.rules, player = name_of(policy), rules, player_for(policy, rules, "adviser")
        own = getattr(player, "function", None)
        network = own.network if isinstance(own, Search) else own
        if not (isinstance(network, Network) and (network.critic or network.seeing_critic)):
            raise KrigValueError(
                f"{self.name} has no critic to value positions with: {HOW_TO_TRAIN}"
            )
        assert isinstance(player, PythonPolicy)
        if sees_all(player):
            raise KrigValueError(f"{self.name} sees all cards, and advice must not")
        self.make_position = partial(Position.of_turn, make_env=None)
        self.player, self.network = player, network
        self.search = Search(network, worlds=WORLDS) if network.seeing_critic else None
        self.critic = Forward(network.critic, network.activation)

    def __call__(self, games: Games, seat: int, sort_hand: bool = False) -> Advice:
        """For a seat of each game, with its slots sorted or as they are held."""
        games.remember(spectator=True)
        chances, sorts = Seating(games, self.make_position).probabilities(
            self.player, seat, FOR_CHANCES
        )
        seen, masks = games.observe(seat, ObservationSpec())
        hand, pays = decode(self.rules, "table", seen, "hand"), np.full(chances.shape, np.nan)
        rows = np.flatnonzero((games.read("end") == 0) & (games.read("alive") >> seat & 1 == 1))
        position = self.make_position(Turn(games, seat, rows, self.player.obs_spec, FOR_VALUES))
        for part in np.array_split(np.arange(len(rows)), len(rows) // 32 + 1) if len(rows) else ():
            some = position.part(part)
            pays[rows[part]] = (
                self.search.values(some, self.player) if self.search else self._plainly(some)
            )
        seats = self.rules.players
        values = ((pays * (seats - 1) + 1) / seats).clip(0, 1)
        order = np.where(hand > 0, hand, 999).argsort(axis=1, kind="stable")
        if sorts != sort_hand:
            places = order if sort_hand else order.argsort(axis=1)
            chances, values = (np.take_along_axis(one, places, 1) for one in (chances, values))
            chances = np.where(masks[:, 1:].any(axis=1, keepdims=True), chances, masks)
        shown = np.take_along_axis(hand, order, 1) if sort_hand else hand
        return Advice(chances, np.where(masks, values, np.nan), shown)

    def _plainly(self, position: Position) -> Floats:
        """One layer in each world, and then the critic that gets the seat's own observation."""
        worlds = position.worlds(WORLDS, 0, False, self.player.obs_spec, gamma=1.0).games
        seating = position.seating_in(worlds)
        Stepper(seating).set_slots(seating.suggest(self.player))
        branches = branch_plainly(worlds, np.arange(len(worlds)), position.seat)
        pays = branches.table(self.critic(self.network.inputs(branches.after)))
        return pays.reshape(len(position), WORLDS, -1).mean(axis=1)
