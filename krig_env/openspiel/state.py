"""`KrigState`: a position of the OpenSpiel game."""

import math
from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2b

import numpy as np
import pyspiel

from krig_env.core.checks import check_int
from krig_env.core.errors import KrigValueError
from krig_env.openspiel.walk import Origin, describe, node_after, remembered, root_node, tree_for

Sampler = Callable[[], float]  # returns a random number from 0 up to 1


class KrigState(pyspiel.State):  # type: ignore[misc]
    """A position of "python_krig". Its methods are those of OpenSpiel's `State`.

    Args:
        game: The `KrigGame`. The state begins before the deal.

    Attributes:
        node: The position in the tree.
        recall: For each seat, as bytes of floats: its observation before each layer so far, each
            followed by the slot that it laid, one-hot.
        origin: Where the game starts if this state was resampled, and else None.
    """

    def __init__(self, game: pyspiel.Game) -> None:
        super().__init__(game)
        self.node = root_node(game.rules)
        self.recall = (b"",) * game.rules.players
        self.origin: Origin | None = None

    def current_player(self) -> int:
        """Return OpenSpiel's id for the end, for chance, or for all seats at once."""
        if self.node.returns:
            return pyspiel.PlayerId.TERMINAL
        if self.node.draws:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.SIMULTANEOUS

    def is_terminal(self) -> bool:
        """Return whether the game is over."""
        return bool(self.node.returns)

    def returns(self) -> list[float]:
        """Return each seat's payoff, which is 0 before the end."""
        return list(self.node.returns) or [0.0] * self.num_players()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Return the cards that chance may draw, each with its probability."""
        return list(self.node.draws)

    def apply_action(self, action: int) -> None:
        """Draw the card `action`, or lay that joint action. The history gets each seat's slot."""
        if self.is_simultaneous_node():
            self.apply_actions(self._slots(action))
        else:
            super().apply_action(action)

    def child(self, action: int) -> "KrigState":
        """Return a copy of this state in which `action` has been applied."""
        child = self.clone()
        child.apply_action(action)
        return child

    def known_to(self, player: int, perfect_recall: bool) -> bytes:
        """Return what a seat knows.

        Args:
            player: The seat.
            perfect_recall: Whether to begin with its `recall`.

        Returns:
            The bytes of some floats, which end with its observation unless chance is drawing.
        """
        seat = self._check_seat(player)
        now = self.node.observations[seat] if self.node.observations else b""
        return self.recall[seat] + now if perfect_recall else now

    def resample_from_infostate(self, player: int, sampler: Sampler) -> "KrigState":
        """Draw a determinization: a state that a seat cannot tell from this one.

        Args:
            player: The seat.
            sampler: Returns a random number from 0 up to 1.

        Returns:
            A new state. Its history and the other seats' information states begin there.

        Raises:
            KrigValueError: Unless the seats are about to lay a layer.
        """
        seat = self._check_seat(player)
        if not self.is_simultaneous_node():
            raise KrigValueError("only a state in which the seats are to lay can be resampled")
        game = self.get_game()
        tree = tree_for(game.rules, memory=True)
        real = remembered(game.rules, self.origin, tuple(self.history()))
        drawn = tree.determinized(real, seat, seed=int(sampler() * 2**53))
        world = KrigState(game)
        world.node = describe(tree, drawn)
        world.recall = tuple(own if other == seat else b"" for other, own in enumerate(self.recall))
        world.origin = Origin(drawn)
        return world

    def go_on_as(self, world: "KrigState") -> None:
        """Take the position of the resampled state `world`, and keep this history.

        A wrapper owns its inner state, so that cannot be replaced by another object.
        """
        assert world.origin is not None
        self.node = world.node
        self.recall = world.recall
        self.origin = replace(world.origin, skip=len(self.history()))

    def _legal_actions(self, player: int) -> list[int]:
        if player == pyspiel.PlayerId.SIMULTANEOUS:
            return list(range(math.prod(self.node.action_counts)))
        return list(range(self.node.action_counts[self._check_seat(player)]))

    def _apply_action(self, action: int) -> None:
        if action not in dict(self.node.draws):
            raise KrigValueError(f"chance cannot draw a {action} here")
        self.node = node_after(self.get_game().rules, self.node.dumped, (action,))

    def _apply_actions(self, actions: list[int]) -> None:
        if not self._can_lay(actions):
            raise KrigValueError(f"the seats cannot lay the slots {actions} here")
        rules = self.get_game().rules
        one_hot = np.eye(rules.slots, dtype=np.float32)
        self.recall = tuple(
            self.recall[seat] + self.node.observations[seat] + one_hot[slot].tobytes()
            for seat, slot in enumerate(actions)
        )
        self.node = node_after(rules, self.node.dumped, tuple(actions))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.SIMULTANEOUS:
            return f"slots {self._slots(action)}"
        if player == pyspiel.PlayerId.CHANCE:
            return f"card {action}"
        return f"slot {action}"

    def __str__(self) -> str:
        if self.origin is None:
            return self.history_str()
        world = blake2b(self.origin.nodes.games.tobytes(), digest_size=6).hexdigest()
        return f"world {world}: {self.history_str()}"

    def _check_seat(self, player: int) -> int:
        return check_int("player", player, 0, len(self.recall) - 1)

    def _can_lay(self, slots: list[int]) -> bool:
        counts = self.node.action_counts
        if self.node.draws or self.node.returns or len(slots) != len(counts):
            return False
        return all(0 <= slot < count for slot, count in zip(slots, counts, strict=True))

    def _slots(self, joint_action: int) -> list[int]:
        """Return each seat's slot. Seat 0's is the lowest digit, as in OpenSpiel's own games."""
        counts = self.node.action_counts
        joint_action = check_int("a joint action", joint_action, 0, math.prod(counts) - 1)
        return [int(slot) for slot in np.unravel_index(joint_action, counts, order="F")]
