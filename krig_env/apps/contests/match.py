"""A match as a referee plays it: the same games as in `matches`, with fewer messages."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from krig_env.apps.contests.tasks import KeptGame, Settings
from krig_env.core.errors import KrigError
from krig_env.engine import (
    PLAYING,
    Bools,
    Choice,
    Games,
    Ints,
    PythonPolicy,
    Seating,
    Stepper,
    outcomes_of,
)
from krig_env.envs.seats import position_of
from krig_env.evaluation.job import Job
from krig_env.evaluation.match import Played, deals_for, match_of
from krig_env.formats.records import record_of

KEPT_DEALS = 2  # of each match, from every seat

Players: TypeAlias = dict[str, str | PythonPolicy]
Lineup: TypeAlias = list[str]
"""The name of the entrant in each seat."""


def play_match(
    settings: Settings, players: Players, *, all_seats_at_once: bool
) -> tuple[Played, list[KeptGame]]:
    """Play every deal with the first entrant in each seat, and the second in all the others.

    Args:
        settings: The contest's settings.
        players: The two entrants, by name.
        all_seats_at_once: Whether to ask an entrant for all its seats in one call. That halves the
            messages, which take most of a match's time, but suits only a policy that is shown
            one game at a time. Any other gets the very batches that `matches` would give it.

    Returns:
        The match, and a few of its games if the settings ask for them.
    """
    first, other = players
    seats = range(settings.rules.players)
    lineups = [[first if seat == own else other for seat in seats] for own in seats]
    groups = [lineups] if all_seats_at_once else [[lineup] for lineup in lineups]
    deals = deals_for(settings.rules, settings.games)
    seated = [players[name] for name in lineups[0]]
    chunk = Job(settings.rules, settings.seed, seated, deal=None, shuffle=False).chunk

    outcomes = []
    kept = []
    for group in groups:
        batches = []
        for start in range(0, deals, chunk):
            numbers = np.arange(start, min(start + chunk, deals))
            keeps_log = settings.keeps_games and start == 0
            games = Games(settings.rules, len(group) * len(numbers), keeps_log=keeps_log)
            seating = _AllSeatsAtOnce(games) if all_seats_at_once else Seating(games, position_of)
            for lineup, rows in zip(group, _rows_by_lineup(games, group), strict=True):
                seating.assign([players[name] for name in lineup], rows)
            games.start(settings.seed, np.tile(numbers, len(group)))
            for _ in Stepper(seating).run_to_end():
                pass
            batches.append(outcomes_of(games).reshape(len(group), -1))
            if keeps_log:
                kept += _games_to_keep(games, group)
        outcomes += list(np.concatenate(batches, axis=1))
    return match_of(outcomes), kept


def _rows_by_lineup(games: Games, lineups: Sequence[Lineup]) -> Ints:
    return np.arange(len(games)).reshape(len(lineups), -1)


def _games_to_keep(games: Games, lineups: Sequence[Lineup]) -> list[KeptGame]:
    kept = []
    for lineup, rows in zip(lineups, _rows_by_lineup(games, lineups), strict=True):
        for deal, row in enumerate(rows[:KEPT_DEALS].tolist()):
            with suppress(KrigError):  # a game may be too long for a record
                kept.append(KeptGame(lineup, deal, record_of(games, row)))
    return kept


class _Place(NamedTuple):
    """A seat, and the games in which a policy has it."""

    seat: int
    rows: Ints


class _AllSeatsAtOnce(Seating):
    """Asks each policy once for all its seats, and not at all where it has no choice.

    Its policies have no state and do not search.
    """

    def __init__(self, games: Games) -> None:
        super().__init__(games)
        self._places: dict[PythonPolicy, list[_Place]] = {}
        self._games_playing = 0

    def ask_all(self) -> list[Choice]:
        """Set the slots of every Python policy. Nobody needs the choices, so none is returned."""
        is_playing = self.games.read("end") == PLAYING
        games_playing = int(np.count_nonzero(is_playing))
        if games_playing != self._games_playing:
            self._games_playing = games_playing
            self._places = self._places_in(is_playing)
        for policy, places in self._places.items():
            self._ask_once(policy, places)
        return []

    def _places_in(self, is_playing: Bools) -> dict[PythonPolicy, list[_Place]]:
        places: dict[PythonPolicy, list[_Place]] = {}
        for seat, python_seat in self.python_seats.items():
            for policy, rows in python_seat.groups():
                playing = rows[is_playing[rows]]
                if len(playing):
                    places.setdefault(policy, []).append(_Place(seat, playing))
        return places

    def _ask_once(self, policy: PythonPolicy, places: list[_Place]) -> None:
        shown = [self.games.observe(seat, policy.obs_spec, rows) for seat, rows in places]
        observations = np.concatenate([observations for observations, _ in shown])
        masks = np.concatenate([masks for _, masks in shown])
        if np.count_nonzero(masks[:, 1:]):
            with policy.around():
                answer = policy.ask(observations, masks.view(bool), state=None, seat=places[0].seat)
        else:
            answer = np.zeros(len(masks), np.int64)
        start = 0
        for seat, rows in places:
            part = answer[start : start + len(rows)]
            self.set_answer(seat, rows, part, policy.obs_spec.sort_hand)
            start += len(rows)
