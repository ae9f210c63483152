"""One game, laid layer by layer: for people to play or watch, and to record."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from krig_env.core.files import Where, check_writable
from krig_env.core.interrupts import saving
from krig_env.engine import NO_ACTIONS, PLAYING, Games, Stepper
from krig_env.evaluation.job import Job
from krig_env.evaluation.one_game import play_scripted
from krig_env.evaluation.result import Result, result_of
from krig_env.formats.records import (
    Players,
    Record,
    check_length,
    record_of,
    replay_to_end,
    save_record,
    slots_of,
)
from krig_env.policies.seating import Seating


class LiveGame:
    """One game of a job, in which people may choose the cards of some seats.

    Args:
        job: The rules, the seed and the policies. A person's seat has its stand-in there: the
            scripted policy that takes over if the person asks for that.
        number: Which game of the job this is.
        people: The seats that people play.
        record_path: Where `saved_on_leaving` saves the game.
        players: Who plays. The record of an unfinished game keeps this.
        resume: A record of this game's first layers, which are laid again at once.

    Attributes:
        games: The batch that holds this one game.
        people: The seats that people still play.
        is_saved: Whether the record has been written.
    """

    def __init__(
        self,
        job: Job,
        number: int,
        people: Collection[int] = (),
        record_path: Where | None = None,
        players: Players | None = None,
        resume: Record | None = None,
    ) -> None:
        self.job = job
        self.number = number
        self.people = sorted(people)
        self.record_path = None if record_path is None else check_writable(record_path)
        self.is_saved = False
        self._players = players
        self._cycle = _find_cycle(job, number)

        self.games = Games(job.rules, deal=job.deal, shuffle=job.shuffle)
        self.games.start(job.seed, number)
        if resume is not None:
            self.games.lay_slots(slots_of(resume))
        # A stand-in is not seated until it is asked for, so the first card need not compile it.
        self._seating = Seating(self.games)
        for seat, player in enumerate(job.players):
            self._seating.assign_seat(seat, None if seat in self.people else player)
        self._stepper = Stepper(self.games)

    @property
    def cycle_length(self) -> int | None:
        """The rounds between two equal positions, once the game has come to its first repeat."""
        if self._cycle is not None and self._layers >= self._cycle.layers:
            return self._cycle.length
        return None

    @property
    def is_over(self) -> bool:
        """Whether the game has ended, or has come into a cycle."""
        return self.games.read("end", 0) != PLAYING or self.cycle_length is not None

    @property
    def _layers(self) -> int:
        return int(self.games.read("layers", 0))

    def choose(self, seat: int, slot: int) -> None:
        """Set the slot that a person's seat lays in the next layer."""
        self._seating.set_slot(seat, slot)

    def hand_over(self, seat: int) -> None:
        """Let its stand-in play a person's seat from now on."""
        self.people.remove(seat)
        self._seating.assign_seat(seat, self.job.players[seat])

    def lay(self) -> None:
        """Lay one layer.

        It gathers the slots and lays them as a replay does. That compiles in two thirds of the time
        of the engine's full step, which is what a person waits for before the first card.
        """
        self._seating.ask_all()
        seats = range(self.job.rules.players)
        scripted = [seat for seat in seats if self._has_scripted_policy(seat)]
        if any(self.job.players[seat].scripted != "top" for seat in scripted):
            self._stepper.set_slots(NO_ACTIONS)
        else:
            for seat in scripted:
                self._seating.set_slot(seat, 0)
        self.games.lay_slots(self.games.read("slot")[:, seats])
        self._check_length()

    def play_to_end(self) -> None:
        """Lay all the layers that are left, as quickly as can be. No person is asked for a card."""
        for _ in self._seating.run_to_end():
            self._check_length()
            if self.is_over:
                return

    def _has_scripted_policy(self, seat: int) -> bool:
        return seat not in self.people and bool(self.job.players[seat].scripted)

    def _check_length(self) -> None:
        if self.record_path is not None:
            check_length(self._layers)

    def result(self) -> Result:
        """Return how the game stands."""
        return result_of(self.games, self.cycle_length)

    def replayed(self) -> Games:
        """Return the game so far in a batch of its own, so that nothing done there changes it."""
        return replay_to_end(record_of(self.games))

    @contextmanager
    def saved_on_leaving(self) -> Iterator[None]:
        """Save the record when a `with` block ends, also if that is by Ctrl-C or an error."""
        try:
            yield
        finally:
            if self.record_path is not None:
                with saving():
                    save_record(self.record_path, record_of(self.games, players=self._players))
                    self.is_saved = True


class _Cycle(NamedTuple):
    """Where a game first repeats a position: after so many layers, and so many rounds apart."""

    layers: int
    length: int


def _find_cycle(job: Job, number: int) -> _Cycle | None:
    """Play the game ahead to see whether it is endless, which cannot be told layer by layer."""
    if not job.rules.can_cycle:
        return None
    outcomes, games = play_scripted(job, number)
    length = int(outcomes["cycle_length"][0])
    return _Cycle(int(games.read("layers", 0)), length) if length else None
