"""The env keyword `series=`, through which `evaluate` names the deals and learns the results.

An agent's own env may be wrapped in any way, and may be many envs in several processes. So neither
seeds nor rewards can be trusted to pass through the wrappers. Instead each of our envs that is
given a `Series` has a `Dealer`, to which `evaluate` speaks past the wrappers. It gives each row a
run of the series' games in advance, and asks now and then for their results.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from krig_env.core.rules import Rules
from krig_env.engine import PLAYING, Ints, ObservationSpec, Records
from krig_env.policies.player import Player
from krig_env.policies.seating import Seating

RESULT = np.dtype([("number", np.int64), ("end", np.uint8), ("alive", np.uint8)])


class Kind(NamedTuple):
    """What an env was made as.

    Attributes:
        rules: Its rules.
        obs_spec: What it shows its agent.
        seat: The seat of that agent.
        opponent: The name of its opponent if that came from `evaluate`, or else None.
    """

    rules: Rules
    obs_spec: ObservationSpec
    seat: int
    opponent: str | None


class Member(NamedTuple):
    """What an env that has a series says of itself.

    Attributes:
        key: Tells it from every other, in any process.
        kind: What it was made as.
        rows: How many games it has in progress.
    """

    key: str
    kind: Kind
    rows: int


class News(NamedTuple):
    """What has happened in an env since its dealer was last asked.

    Attributes:
        results: A `RESULT` for each of its games that has ended.
        is_cut_short: Whether an episode has been ended while the agent was still in its game.
        layers: How many layers its unfinished games have, which tells whether it is being played.
    """

    results: Records
    is_cut_short: bool
    layers: int


class Series:
    """The games of one seed, which some envs are to play between them.

    A process has one object for each series, however often that is copied or sent there. So it
    knows all the envs in that process that were given it, whatever holds them.

    Args:
        seed: Names the deals.
        key: Names the series; by default a new one.
    """

    def __init__(self, seed: int, key: str | None = None) -> None:
        self.seed = seed
        self._key = key or uuid.uuid4().hex
        self._dealers: dict[int, list[Dealer]] = {}  # by process, as a fork has its parent's too
        _IN_THIS_PROCESS[self._key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _series_with_key, (self.seed, self._key)

    def ask_dealers(self, method: str, *arguments: object) -> list[Any]:
        """Call a method of each dealer in this process, and return their answers."""
        dealers = self._dealers.get(os.getpid(), [])
        return [getattr(dealer, method)(*arguments) for dealer in dealers]

    def close(self) -> None:
        """Let go of the envs."""
        self._dealers = {}

    def join(self, seating: Seating, opponent: object) -> Dealer:
        """Let an env take part.

        Args:
            seating: The env's games, which have one agent, and who else plays them.
            opponent: Its keyword `opponent`, as it was given.

        Returns:
            The dealer through which that env must reset its games, and report their ends.
        """
        games = seating.games
        name = opponent.name if isinstance(opponent, Player) else None
        dealer = Dealer(self, seating, Kind(games.rules, games.obs_spec, games.agents[0], name))
        self._dealers.setdefault(os.getpid(), []).append(dealer)
        return dealer


_IN_THIS_PROCESS: WeakValueDictionary[str, Series] = WeakValueDictionary()


def _series_with_key(seed: int, key: str) -> Series:
    return _IN_THIS_PROCESS.get(key) or Series(seed, key)


class Dealer:
    """Deals the games of a series in one env, and keeps how they end.

    A row plays games with consecutive numbers, as it does in any env. Those beyond its run do not
    count, and nor does any that is played before `assign`.

    Args:
        series: The series.
        seating: The env's games, and who else plays them.
        kind: What the env was made as.
    """

    def __init__(self, series: Series, seating: Seating, kind: Kind) -> None:
        self._series = series
        self._seating = seating
        self._games = seating.games
        self._kind = kind
        self._key = uuid.uuid4().hex
        # For each row, the number of its game that has no result yet, and the end of its run.
        self._next: Ints = np.zeros(len(seating.games), np.int64)
        self._stop: Ints = np.zeros(len(seating.games), np.int64)
        self._results: list[Records] = []
        self._is_cut_short = False

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Make a copy None: the games that an agent imagines in a copy of its env do not count."""
        return type(None), ()

    # What `evaluate` calls

    def member(self) -> Member:
        """Describe the env."""
        return Member(self._key, self._kind, int(np.count_nonzero(self._games.read("alive"))))

    def assign(self, bounds_by_key: Mapping[str, Ints]) -> None:
        """Give row i the games from `bounds[i]` up to `bounds[i + 1]`, if this env has bounds."""
        if self._key in bounds_by_key:
            bounds = bounds_by_key[self._key]
            self._next = bounds[:-1].copy()
            self._stop = bounds[1:].copy()
            self._games.start(self._series.seed, self._next)

    def news(self) -> News:
        """Return what has happened since the last call."""
        rows = np.flatnonzero(self._next < self._stop)
        self.finish(rows[self._is_over_for_agent(rows)])
        results = np.concatenate([np.empty(0, RESULT), *self._results])
        self._results = []
        layers = self._games.read("layers")[self._next < self._stop]
        return News(results, self._is_cut_short, int(layers.sum()))

    # What the env calls

    def deal(self, rows: Ints) -> None:
        """Start the next game in some rows, whatever seed a wrapper has asked for.

        One in which no card has been laid is dealt again, since wrappers may reset twice.
        """
        self.finish(rows[self._games.read("layers", rows) > 0])
        self._games.start(self._series.seed, self._next[rows], rows)

    def finish(self, rows: Ints) -> None:
        """Keep the results in rows whose episodes are over, unless they are kept already.

        A game that the agent is out of is played to its end without it, in a copy.
        """
        rows = rows[self._games.read("number", rows).astype(np.int64) == self._next[rows]]
        counted = rows[self._next[rows] < self._stop[rows]]
        if not self._is_over_for_agent(counted).all():
            self._is_cut_short = True
        elif len(counted):
            self._results.append(self._results_in(counted))
        self._next[rows] += 1

    def _is_over_for_agent(self, rows: Ints) -> np.ndarray:
        is_out = (self._games.read("alive", rows) >> self._kind.seat) & 1 == 0
        return is_out | (self._games.read("end", rows) != PLAYING)

    def _results_in(self, rows: Ints) -> Records:
        results = np.empty(len(rows), RESULT)
        results["number"] = self._next[rows]
        results["end"] = self._games.read("end", rows)
        results["alive"] = self._games.read("alive", rows)
        goes_on = results["end"] == PLAYING
        if goes_on.any():
            outcomes = self._seating.played_on(rows[goes_on])
            results["end"][goes_on] = outcomes["end"]
            results["alive"][goes_on] = outcomes["alive"]
        return results
