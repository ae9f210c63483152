"""One game, layer by layer: for people to play or watch, and to record."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from krig_env.advice.adviser import Adviser
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where, check_writable
from krig_env.core.interrupts import saving
from krig_env.core.rules import check_deal
from krig_env.core.scene import Scene
from krig_env.engine import CYCLE, PLAYING, Games, Records, Stepper, outcomes_of
from krig_env.formats.records import Recorder, check_length, replay
from krig_env.interactive.warming import Warming
from krig_env.policies.contract import Policy
from krig_env.simulation.job import Job
from krig_env.simulation.workers import worker_pool
from krig_env.view.cards import listed
from krig_env.view.screen import AUTO, GO_ON, QUIT, Screen


class LiveGame:
    """Game `number` of a job. `people` choose for their seats until they leave that to the job.

    With a `record`, the game is saved there when it ends, and also when it is left or fails.
    """

    def __init__(
        self,
        job: Job,
        number: int,
        people: Collection[int] = (),
        record: Where | None = None,
        adviser: Policy | None = None,
    ) -> None:
        self._adviser = None if adviser is None else Adviser(adviser, job.rules)
        self.job, self.people = job, sorted(people)
        self.saved = False
        self._warming: Warming | None = None
        self.record = None if record is None else check_writable(record)
        self.seating = job.seating(1, keeps_log=True)
        self.games = self.seating.games
        self.games.start(job.seed, number)
        self.recorder, self._course = Recorder(self.games), Stepper(self.seating).run_to_end()
        next(self._course)
        self._cycle: Records | None = None  # only play between scripts finds one
        if job.rules.can_cycle and (found := play_scripted(job, number))[0]["end"][0] == CYCLE:
            self._cycle, self._last_layer = found[0], found[1].read("layers", 0)

    @property
    def outcome(self) -> Records:
        return self._cycle if self._cycle is not None and self.over else outcomes_of(self.games)

    @property
    def over(self) -> bool:
        if self._cycle is not None:
            return self.games.read("layers", 0) >= self._last_layer
        return self.games.read("end", 0) != PLAYING

    def catch_up(self, layers: int, slots: Sequence[str]) -> None:
        """Lay a record's layers again, so that the players remember them."""
        self.seating.assign([None] * self.job.rules.players)
        for layer in range(layers):
            for seat, chosen in enumerate(slots):
                self.seating.set_slot(seat, int(chosen[layer]))
            self._lay()

    def play(
        self, screen: Screen | None = None, names: Sequence[str] | None = None, reveal: bool = False
    ) -> None:
        """Play until the game is over or somebody quits. Without people, a screen is watched."""
        players = enumerate(self.job.players)
        self.seating.assign([None if seat in self.people else player for seat, player in players])
        self._asked, self._names, self._reveal = [*self.people], names, reveal
        self._warming = Warming(self.job) if self.people else None
        try:
            key: str | None = GO_ON
            while screen and not self.over and key == GO_ON:
                key = self._ask_people(screen) if self.people else self._watch(screen)
                if key == GO_ON:
                    self._lay()
            while key != QUIT and not self.over:
                self._lay()
        finally:
            if self.record is not None:
                with saving():
                    self.recorder.save(self.record, trusted=True)
                    self.saved = True
        if screen and self.over:
            screen.show(self._scene(), names)
            screen.finish("" if self._cycle is None else endless(self._cycle["cycle_length"][0]))

    def _lay(self) -> None:
        if self._warming:
            self._warming.wait()
        next(self._course)
        self.recorder.add_layer()
        if self.record is not None:
            check_length(self.recorder.layers)

    def _scene(self, seat: int | None = None) -> Scene:
        """What a seat sees, or by default what all who look at the screen may see."""
        if seat is None and len(self.people) > 1 and not self._reveal:
            return _public(self.games.scene())
        viewer = min(self.people, default=0) if seat is None else seat
        return self.games.scene(seat=viewer, reveal=self._reveal)

    def _watch(self, screen: Screen) -> str:
        screen.show(self._scene(), self._names)
        key = screen.pause()
        return key if key is not None else QUIT if self.record is None else AUTO

    def _ask_people(self, screen: Screen) -> str:
        """Get their slots for the next layer. AUTO means that there is nobody left to ask."""
        scene = self._scene()
        if not (present := [seat for seat in self._asked if not scene.seats[seat].out]):
            return AUTO
        choosing = [i for i in present if scene.seats[i].lays and len(scene.seats[i].hand) > 1]
        way = "down" if scene.next_is_down else "up"
        for seat in present:
            self.seating.set_slot(seat, 0)
        if not choosing:
            screen.show(scene, self._names)
            lays = any(scene.seats[seat].lays for seat in present)
            return self._heed(screen.ask(f"lay face {way}" if lays else "go on"), present)
        for seat in choosing:
            if self._heed(self._ask_one(screen, seat, way), [seat]) == QUIT:
                return QUIT
        return GO_ON

    def _ask_one(self, screen: Screen, seat: int, way: str) -> str | None:
        scene, several = self._scene(seat), len(self.people) > 1
        name = self._names[seat] if self._names else f"Seat {seat}"
        if secret := several and screen.can_hide and not self._reveal:
            screen.show(self._scene(), self._names)
            if (key := screen.ask(f"show the hand of {name}")) in (AUTO, QUIT, None):
                return key
        screen.show(scene, self._names, keys_for=seat)
        question = f"{f'{name}: lay' if several else 'Lay'} which card face {way}?"
        key = screen.ask(question, len(scene.seats[seat].hand), partial(self._tip, seat))
        if secret:
            screen.hide()
        return key

    def _tip(self, seat: int) -> list[str]:
        """Advice from a replay, so that the game itself is not touched."""
        try:
            ask = self._adviser or Adviser(None, self.job.rules)
            if self.job.deal is not None:
                check_deal(self.job.rules, self.job.deal, from_deck=True)
        except KrigValueError as error:
            return [f"No tip: {error}."]
        *_, games = replay(self.recorder.record(), remember=True)
        advice, scene = ask(games, seat)[0], self._scene(seat)
        each = zip(
            listed(scene, scene.seats[seat].hand), advice.chances, advice.values, strict=False
        )
        return [
            f"Key {key}, the {card}: {ask.name} lays it {chance:.0%} of the time; "
            f"chance to win {value:.1%}"
            for key, (card, chance, value) in enumerate(each, 1)
        ]

    def _heed(self, key: str | None, seats: Sequence[int]) -> str:
        if key is None or key == QUIT:
            return QUIT
        for seat in seats:
            if key == AUTO:
                self._asked.remove(seat)
                self.seating.assign_seat(seat, str(self.job.players[seat]))
            elif key != GO_ON:
                self.seating.set_slot(seat, int(key) - 1)
        return GO_ON


def endless(cycle_length: int) -> str:
    return f"Endless: these piles come back every {cycle_length:,} rounds."


def _public(scene: Scene) -> Scene:
    seats = tuple(replace(seat, hand=(None,) * len(seat.hand)) for seat in scene.seats)
    table = tuple(laid if laid.face_up else replace(laid, card=None) for laid in scene.table)
    return replace(scene, seats=seats, table=table)


def play_scripted(job: Job, number: int) -> tuple[Records, Games]:
    """A whole game between scripts. One that may take long leaves this thread to hear Ctrl-C."""
    if job.rules.max_rounds <= 10**4:
        return job.play_scripted(number, 1, np.zeros(1, bool))
    with worker_pool([job], 1, None) as pool:
        return next(pool.results(job.play_scripted, [(number, 1)]))
