"""`KrigPolicy`: one of our policies as one of OpenSpiel's."""

from __future__ import annotations

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy as SpielPolicy

from krig_env.analysis.solvers.tree import Nodes
from krig_env.core.checks import check_int
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules, rules_from
from krig_env.engine import Floats
from krig_env.openspiel.game import NAME
from krig_env.openspiel.walk import ONLY_ROW, Origin, replay, tree_for
from krig_env.policies.contract import Policy
from krig_env.policies.player import Player
from krig_env.policies.players import player_for


class _Replayed(NamedTuple):
    """A game as far as a seat has followed it."""

    history: list[int]
    nodes: Nodes
    state: Floats | None  # the policy's own memory, if it has one


class KrigPolicy(SpielPolicy):  # type: ignore[misc]
    """One of our policies, in every seat, as OpenSpiel's algorithms take it.

    Args:
        game: "python_krig", bare or in wrappers such as `turn_based_simultaneous_game`.
        policy: Any policy, even one that remembers, but none that sees "full" or searches.

    Examples:
        >>> exploitability.exploitability(game, KrigPolicy(game, "striker"))
    """

    def __init__(self, game: pyspiel.Game, policy: Policy) -> None:
        super().__init__(game, list(range(game.num_players())))
        rules = _rules_of(game)
        player = player_for(policy, rules)
        _check_playable(player)
        self._state_size = player.state_size
        self._player = player
        self._tree = tree_for(rules, memory=player.remembers)
        self._answers: dict[bytes, dict[int, float]] = {}  # by a digest of the information state
        self._last_replayed: dict[int, _Replayed] = {}  # by seat, in games that were really dealt

    def action_probabilities(
        self, state: pyspiel.State, player_id: int | None = None
    ) -> dict[int, float]:
        """Ask the policy what it lays.

        Args:
            state: A state of the game.
            player_id: The seat. By default it is the one to move, so a simultaneous node needs it.

        Returns:
            The probability of each legal action.
        """
        seat = state.current_player() if player_id is None else player_id
        if seat < 0:
            raise KrigValueError("name the player_id: no one seat is to move in this state")
        legal = state.legal_actions(check_int("player_id", seat, 0, len(self.player_ids) - 1))
        if len(legal) < 2:
            return dict.fromkeys(legal, 1.0)
        key = blake2b(state.information_state_string(seat).encode(), digest_size=16).digest()
        if key not in self._answers:
            now = self._replay(state.history(), seat, _origin_of(state))
            probabilities, _ = self._ask(now.nodes, seat, now.state)
            self._answers[key] = {slot: float(probabilities[slot]) for slot in legal}
        return dict(self._answers[key])

    def _replay(self, history: list[int], seat: int, origin: Origin | None) -> _Replayed:
        """Play the game again from its history, which is all that a wrapper's state shows."""
        start = self._starting_point(history, seat, origin)
        done = len(start.history)
        nodes = start.nodes
        state = start.state
        for move, after in replay(self._tree, start.nodes, history[done:]):
            is_layer = len(move) > 1
            if is_layer and state is not None:
                _, state = self._ask(nodes, seat, state)
            nodes = after
            done += len(move)
        replayed = _Replayed(history[:done], nodes, state)
        if origin is None:
            self._last_replayed[seat] = replayed
        return replayed

    def _starting_point(self, history: list[int], seat: int, origin: Origin | None) -> _Replayed:
        """Return where the seat's last replay stopped if the history goes on from there."""
        blank = np.zeros((1, self._state_size), np.float32) if self._state_size else None
        if origin is not None:
            return _Replayed(history[: origin.skip], origin.nodes, blank)
        last = self._last_replayed.get(seat)
        if last is not None and history[: len(last.history)] == last.history:
            return last
        return _Replayed([], self._tree.root, blank)

    def _ask(self, nodes: Nodes, seat: int, state: Floats | None) -> tuple[Floats, Floats | None]:
        """Return the probabilities in a node, and the policy's memory after it as a new array."""
        state = None if state is None else state.copy()
        (probabilities,) = self._tree.probabilities(nodes, ONLY_ROW, seat, self._player, state)
        return probabilities, state


def _check_playable(player: Player) -> None:
    if player.sees_all:
        raise KrigValueError(f"a policy that sees 'full' cannot play {NAME}, which hides cards")
    if player.searches:
        raise KrigValueError(
            "a policy that searches has no fixed probabilities for OpenSpiel's algorithms: "
            "its worlds follow from its random numbers"
        )


def _origin_of(state: pyspiel.State) -> Origin | None:
    """Return where a state's game starts, if it was resampled."""
    if hasattr(state, "simultaneous_game_state"):
        state = state.simultaneous_game_state()
    return getattr(state, "origin", None)


def _rules_of(game: pyspiel.Game) -> Rules:
    """Return the rules of our game, which may be inside wrappers."""
    params = game.get_parameters() | {"name": game.get_type().short_name}
    while "game" in params:
        params = params["game"]
    if params.pop("name", None) != NAME:
        raise KrigTypeError(f"game must be {NAME}, or a wrapper around it, not {game}")
    return rules_from(params)
