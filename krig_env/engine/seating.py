"""`Seating`: who plays the seats of a batch that are not agents."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.core.checks import check_int
from krig_env.engine import asking, features
from krig_env.engine.asking import PositionMaker, Turn
from krig_env.engine.catching_up import caught_up_state
from krig_env.engine.compiler import Floats, Ints
from krig_env.engine.game.state import FROM_PYTHON, PLAYING
from krig_env.engine.games import Games
from krig_env.engine.python_policy import Answer, Player, PythonPolicy
from krig_env.engine.scripted.policies import SCRIPTED_POLICIES


class Choice(NamedTuple):
    """What one Python policy answered for one seat.

    Attributes:
        seat: The seat.
        rows: The games that it was asked in.
        answer: Its slots or probabilities.
        is_sorted: Whether those are for the sorted hand.
        state: Its memory afterwards, or None if it has none.
    """

    seat: int
    rows: Ints
    answer: Answer
    is_sorted: bool
    state: Floats | None


class PythonSeat:
    """One seat of every game of a batch: the Python policy in it, or None, and its memory.

    Args:
        policies: An array of objects, with one for each game.
        state: Their memories, as wide as the widest.
    """

    def __init__(self, policies: np.ndarray, state: Floats) -> None:
        self.policies = policies
        self.state = state
        self._groups: list[tuple[PythonPolicy, Ints]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickled arrays may be read-only."""
        return _copied_seat, (self.policies, self.state)

    def assign(self, policy: PythonPolicy, rows: Ints, state: Floats) -> None:
        """Seat a policy in some games, with its memory in each."""
        if policy.state_size > self.state.shape[1]:
            self.state = np.pad(self.state, [(0, 0), (0, policy.state_size - self.state.shape[1])])
        self.policies[rows] = policy
        self.state[rows, : policy.state_size] = state
        self._groups = None

    def vacate(self, rows: Ints) -> None:
        """Leave the seat to a player that is no Python policy, in some games."""
        self.policies[rows] = None
        self._groups = None

    def groups(self) -> list[tuple[PythonPolicy, Ints]]:
        """Return each distinct policy with its games, so that it is asked once for all of them."""
        if self._groups is None:
            rows_of: dict[object, list[int]] = {}
            for row, policy in enumerate(self.policies.tolist()):
                if policy is not None:
                    source = policy.function if policy.source is None else policy.source
                    key = id(source), policy.obs_spec, policy.state_size, policy.searches
                    rows_of.setdefault(key, []).append(row)
            self._groups = [(self.policies[rows[0]], np.array(rows)) for rows in rows_of.values()]
        return self._groups


def _copied_seat(policies: np.ndarray, state: Floats) -> PythonSeat:
    return PythonSeat(policies.copy(), state.copy())


class Seating:
    """The players of a batch. A scripted policy runs inside the step, and a function before it.

    A seat with no player lays the slot that `set_slot` last gave it, at first slot 0.

    Args:
        games: The batch.
        make_position: Makes the `position` of a policy that searches, if any is to sit here.

    Attributes:
        python_seats: The seats in which some game has a Python policy.
    """

    def __init__(self, games: Games, make_position: PositionMaker | None = None) -> None:
        self.games = games
        self.make_position = make_position
        self.python_seats: dict[int, PythonSeat] = {}

    def assign(self, players: Sequence[Player], rows: Ints | None = None) -> None:
        """Give each seat that is no agent its player, in all games or in `rows`."""
        games = self.games
        games.check_idle()
        rows = np.arange(len(games)) if rows is None else rows
        seats = [seat for seat in range(games.rules.players) if seat not in games.agents]
        for seat, player in zip(seats, players, strict=False):
            self.assign_seat(seat, player, rows)

    def assign_seat(self, seat: int, player: Player, rows: Ints | None = None) -> None:
        """Give one seat its player, in all games or in `rows`. The others keep their memories.

        In the middle of a game, the player remembers what it would if it had followed the game.
        """
        games = self.games
        rows = np.arange(len(games)) if rows is None else rows
        if player is not None:
            asking.prepare(games, player, seat)
        if isinstance(player, PythonPolicy):
            self._seat_python_policy(seat, player, rows)
        else:
            self._vacate(seat, rows)
        with games.lock:  # no step may meet a policy that its kernel lacks
            if isinstance(player, str):
                if games.rules.variant == "choose":
                    games.add_features(features.for_policies([player]))
                games.state["policy"][rows, seat] = SCRIPTED_POLICIES[player].number
            else:
                games.state["policy"][rows, seat] = FROM_PYTHON

    def _seat_python_policy(self, seat: int, policy: PythonPolicy, rows: Ints) -> None:
        state = caught_up_state(policy, self.games, seat, rows, self.make_position)
        if seat not in self.python_seats:
            nobody = np.full(len(self.games), None)
            self.python_seats[seat] = PythonSeat(nobody, np.zeros((len(nobody), 0), np.float32))
        self.python_seats[seat].assign(policy, rows, state)

    def _vacate(self, seat: int, rows: Ints) -> None:
        if seat in self.python_seats:
            self.python_seats[seat].vacate(rows)
            if not self.python_seats[seat].groups():
                del self.python_seats[seat]

    def copied(self, games: Games, rows: Ints) -> "Seating":
        """Return the seating of a batch whose game i is a copy of game `rows[i]`, with memories."""
        copy = Seating(games, self.make_position)
        games.state["policy"] = self.games.state["policy"][rows]
        seated = set(games.state["policy"].ravel().tolist())
        names = [name for name, policy in SCRIPTED_POLICIES.items() if policy.number in seated]
        games.add_features(features.for_policies(names))
        for seat, python_seat in self.python_seats.items():
            copy.python_seats[seat] = PythonSeat(
                python_seat.policies[rows], python_seat.state[rows]
            )
        return copy

    def clear_memories(self) -> None:
        """Zero the state of every Python policy, which in a world would give away real cards."""
        for python_seat in self.python_seats.values():
            python_seat.state[:] = 0

    def set_slot(self, seat: int, slot: int) -> None:
        """Set the slot of a seat that has no player, in every game."""
        self.games.state["slot"][:, seat] = check_int("slot", slot, 0, self.games.rules.slots - 1)

    def set_answer(self, seat: int, rows: Ints, answer: Answer, is_sorted: bool) -> None:
        """Set a seat's slots in some games from a policy's answer, as `held_slots` reads it."""
        slots = asking.held_slots(self.games, seat, rows, answer, is_sorted)
        self.games.state["slot"][rows, seat] = slots

    def ask_all(self) -> list[Choice]:
        """Have each Python policy choose. If one fails, no card has moved and no memory changed."""
        games = self.games
        with games.lock:
            games.check_idle()
            games.in_turn = True
        try:
            choices = []
            for seat, python_seat in self.python_seats.items():
                for policy, rows in python_seat.groups():
                    if not games.agents:  # then a game that is over stays so
                        rows = rows[games.state["end"][rows] == PLAYING]
                    if len(rows):
                        choices.append(self._ask(policy, seat, rows))
        finally:
            games.in_turn = False
        for seat, rows, answer, is_sorted, state in choices:
            self.set_answer(seat, rows, answer, is_sorted)
            if state is not None:
                self.python_seats[seat].state[rows, : state.shape[1]] = state
        return choices

    def _ask(self, policy: PythonPolicy, seat: int, rows: Ints) -> Choice:
        state = None
        if policy.state_size:
            state = self.python_seats[seat].state[rows, : policy.state_size]
            state[self.games.read("layers", rows) == 0] = 0
        turn = Turn(self.games, seat, rows, policy.obs_spec)
        answer = asking.ask(policy, turn, self.make_position, state)
        return Choice(seat, rows, answer, policy.obs_spec.sort_hand, state)

    def suggest(self, player: str | PythonPolicy) -> Ints:
        """Return the action that a player would take for each agent: (games, agents)."""
        return asking.suggest(self.games, player, self.make_position)

    def probabilities(
        self, player: str | PythonPolicy, seat: int, policy_key: int | None = None
    ) -> tuple[Floats, bool]:
        """Return how likely a player is to lay each slot, and whether those are sorted."""
        return asking.probabilities(self.games, player, seat, self.make_position, policy_key)
