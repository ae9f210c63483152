"""`Seating`: who plays the seats of a batch that are not agents."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.core.checks import check_int
from krig_env.engine import (
    PLAYING,
    SCRIPTED_POLICIES,
    Floats,
    Games,
    Ints,
    Records,
    Stepper,
    features,
    outcomes_of,
)
from krig_env.engine.game.state import FROM_PYTHON
from krig_env.policies import asking
from krig_env.policies.answers import Answer
from krig_env.policies.catching_up import caught_up_state
from krig_env.policies.player import Player
from krig_env.policies.turn import Turn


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
        self._groups: list[tuple[Player, Ints]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickled arrays may be read-only."""
        return _copied_seat, (self.policies, self.state)

    def assign(self, policy: Player, rows: Ints, state: Floats) -> None:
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

    def groups(self) -> list[tuple[Player, Ints]]:
        """Return each distinct policy with its games, so that it is asked once for all of them."""
        if self._groups is None:
            rows_of: dict[object, list[int]] = {}
            for row, policy in enumerate(self.policies.tolist()):
                if policy is not None:
                    key = id(policy.source), policy.obs_spec, policy.state_size, policy.searches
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

    Attributes:
        python_seats: The seats in which some game has a Python policy.
    """

    def __init__(self, games: Games) -> None:
        self.games = games
        self.python_seats: dict[int, PythonSeat] = {}

    def assign(self, players: Sequence[Player | None], rows: Ints | None = None) -> None:
        """Give each seat that is no agent its player, in all games or in `rows`."""
        games = self.games
        games.check_idle()
        rows = np.arange(len(games)) if rows is None else rows
        seats = [seat for seat in range(games.rules.players) if seat not in games.agents]
        for seat, player in zip(seats, players, strict=False):
            self.assign_seat(seat, player, rows)

    def assign_seat(self, seat: int, player: Player | None, rows: Ints | None = None) -> None:
        """Give one seat its player, in all games or in `rows`. The others keep their memories.

        In the middle of a game, the player remembers what it would if it had followed the game.
        """
        games = self.games
        rows = np.arange(len(games)) if rows is None else rows
        if player is not None:
            asking.prepare(games, player, seat)
        if player is None or player.scripted:
            self._vacate(seat, rows)
        else:
            self._seat_python_policy(seat, player, rows)
        with games.lock:  # no step may meet a policy that its kernel lacks
            if player is None or not player.scripted:
                games.state["policy"][rows, seat] = FROM_PYTHON
                return
            if games.rules.variant == "choose":
                games.add_features(features.for_policies([player.scripted]))
            games.state["policy"][rows, seat] = SCRIPTED_POLICIES[player.scripted].number

    def _seat_python_policy(self, seat: int, policy: Player, rows: Ints) -> None:
        state = caught_up_state(policy, self.games, seat, rows)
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
        copy = Seating(games)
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

    def ask_all(self) -> list[Choice]:
        """Have each Python policy choose. If one fails, no card has moved and no memory changed."""
        games = self.games
        with games.lock:
            games.check_idle()
            games.in_turn = True
        try:
            choices = list(self._choices())
        finally:
            games.in_turn = False
        for seat, rows, answer, is_sorted, state in choices:
            asking.set_answer(games, seat, rows, answer, is_sorted)
            if state is not None:
                self.python_seats[seat].state[rows, : state.shape[1]] = state
        return choices

    def _choices(self) -> Iterator[Choice]:
        games = self.games
        asked_together: dict[Player, dict[int, Ints]] = {}
        for seat, python_seat in self.python_seats.items():
            for policy, rows in python_seat.groups():
                if not games.agents:  # then a game that is over stays so
                    rows = rows[games.state["end"][rows] == PLAYING]
                if not len(rows):
                    continue
                if policy.all_seats_at_once:
                    asked_together.setdefault(policy, {})[seat] = rows
                else:
                    yield self._ask(policy, seat, rows)
        for policy, rows_by_seat in asked_together.items():
            answers = asking.ask_seats(games, policy, rows_by_seat)
            for (seat, rows), answer in zip(rows_by_seat.items(), answers, strict=True):
                yield Choice(seat, rows, answer, policy.obs_spec.sort_hand, state=None)

    def _ask(self, policy: Player, seat: int, rows: Ints) -> Choice:
        state = None
        if policy.state_size:
            state = self.python_seats[seat].state[rows, : policy.state_size]
            state[self.games.read("layers", rows) == 0] = 0
        turn = Turn(self.games, seat, rows, policy.obs_spec)
        answer = asking.ask(policy, turn, state)
        return Choice(seat, rows, answer, policy.obs_spec.sort_hand, state)

    def run_to_end(self) -> Iterator[None]:
        """Play games that have no agent to their ends. Yield at the start and after each layer."""
        stepper = Stepper(self.games)
        yield
        while (self.games.state["end"] == PLAYING).any():
            if self.python_seats:
                self.ask_all()
            stepper.step_without_agents()
            yield

    def played_on(self, rows: Ints) -> Records:
        """Return the `OUTCOME` of copies of some games, which the seated players play to the end.

        It is for games whose agents are out. The games themselves do not change.
        """
        games = self.games
        copies = Games(games.rules, deal=games.deal, contents=games.contents(rows))
        for _ in self.copied(copies, rows).run_to_end():
            pass
        return outcomes_of(copies)
