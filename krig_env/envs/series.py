"""The env keyword `series=`, through which `evaluate` names the deals and learns the results.

An agent's own env may be wrapped in any way, and may be many envs in several processes. So neither
seeds nor rewards can be trusted to pass through the wrappers. Instead each of our envs that is
given a `Series` takes the numbers of its games from it, and writes there how they ended. A series
lives in files, which makes it the same series in every process.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from krig_env.core.files import naming
from krig_env.core.rules import Rules
from krig_env.engine import CAP, PLAYING, Ints, Records, Seating, played_on

RESULT = np.dtype([("number", np.int64), ("end", np.uint8), ("alive", np.uint8)])
UNSCORED = -1  # in place of a game's number, in a row whose game does not count


class Member(NamedTuple):
    """What an env says of itself when it joins a series.

    Attributes:
        rules: Its rules.
        seat: The seat of its agent.
        opponent: The name of its opponent, or None if that was given as an object.
        sees_all: Whether its observation shows the hidden cards.
    """

    rules: Rules
    seat: int
    opponent: str | None
    sees_all: bool


@dataclass(frozen=True)
class Series:
    """Games 0 to `size - 1` of a seed, each to be played once by whichever env is free.

    Attributes:
        folder: An empty folder for its files, which outlives the envs.
        seed: Names the deals.
        size: The number of games.
    """

    folder: Path
    seed: int
    size: int

    def join(self, seating: Seating, opponent: object) -> "Dealer":
        """Let an env take part.

        Args:
            seating: The env's games, which have one agent, and who else plays them.
            opponent: Its keyword `opponent`, as it was given.

        Returns:
            The dealer through which that env must deal and finish all its games.
        """
        games = seating.games
        member = Member(
            rules=games.rules,
            seat=games.agents[0],
            opponent=opponent if isinstance(opponent, str) else None,
            sees_all=games.obs_spec.observation == "full",
        )
        ledger = Ledger(self)
        ledger.add_member(member)
        return Dealer(ledger, seating)


class Ledger:
    """The shared files of a series: who has joined, what has been dealt, and the results.

    No file stays open between two calls, since Windows could not delete it then.

    Args:
        series: The series whose files these are.
    """

    def __init__(self, series: Series) -> None:
        self.series = series
        self._members = series.folder / "members"  # a line of JSON for each env
        self._dealt = series.folder / "dealt"  # a count, from when the series is opened
        self._results = series.folder / "results"  # a RESULT for each game, as they finish
        self._lock = FileLock(series.folder / "lock")

    @property
    def dealt(self) -> int:
        """How many of the games have been handed out."""
        with self._lock:
            return int(self._dealt.read_bytes())

    @property
    def finished(self) -> int:
        """How many of the games have a result."""
        return self._results.stat().st_size // RESULT.itemsize

    def open(self) -> None:
        """Begin to hand out games. What an env has played until now does not count."""
        with self._lock, naming(self._dealt):
            self._members.touch()
            self._results.touch()
            self._dealt.write_bytes(b"0")

    def add_member(self, member: Member) -> None:
        """Note that an env has joined.

        Args:
            member: What it says of itself.
        """
        line = json.dumps(member._asdict(), default=asdict)
        with self._lock, naming(self._members), self._members.open("a", encoding="utf-8") as file:
            print(line, file=file)

    def members(self) -> set[Member]:
        """Return the different kinds of env that have joined."""
        with self._lock:
            lines = self._members.read_text(encoding="utf-8").splitlines()
        members = set()
        for line in set(lines):
            fields = json.loads(line)
            fields["rules"] = Rules(**fields["rules"])
            members.add(Member(**fields))
        return members

    def claim(self, count: int) -> Ints:
        """Hand out games that nobody has had.

        Args:
            count: How many are wanted.

        Returns:
            `count` numbers of games. They are `UNSCORED` where there is no game to hand out.
        """
        numbers = np.full(count, UNSCORED)
        with self._lock, naming(self._dealt):
            if self._dealt.exists():
                first = self.dealt
                given = min(count, self.series.size - first)
                self._dealt.write_bytes(b"%d" % (first + given))
                numbers[:given] = np.arange(first, first + given)
        return numbers

    def record(self, numbers: Ints, ends: Ints, alive: Ints) -> None:
        """Store the results of some games.

        Args:
            numbers: The numbers of the games.
            ends: How each ended.
            alive: For each, a bit for every seat that was still in.
        """
        results = np.rec.fromarrays([numbers, ends, alive], dtype=RESULT)
        with self._lock, naming(self._results), self._results.open("ab") as file:
            file.write(results.tobytes())

    def results(self) -> Records:
        """Return the `RESULT` of every finished game, in the order of their numbers."""
        with self._lock:
            return np.sort(np.fromfile(self._results, RESULT), order="number")


class Dealer:
    """Deals the games of a series in one env, and records how they end.

    Args:
        ledger: The files of the series.
        seating: The env's games, and who else plays them.
    """

    def __init__(self, ledger: Ledger, seating: Seating) -> None:
        self._ledger = ledger
        self._seating = seating
        self._games = seating.games
        # The number of the game in each row, until it has a result.
        self._numbers = np.full(len(seating.games), UNSCORED)

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Make a copy None: the games that an agent imagines in a copy of its env do not count."""
        return type(None), ()

    def deal(self, rows: Ints) -> None:
        """Start the next games of the series in some rows.

        A game that is given up half-way counts as capped. One in which no card has been laid is
        dealt again, since wrappers may reset twice. Rows that the series has no game for get one
        that does not count.

        Args:
            rows: The rows that begin an episode.
        """
        self.finish(rows[self._games.read("layers", rows) > 0])
        free = rows[self._numbers[rows] == UNSCORED]
        self._numbers[free] = self._ledger.claim(len(free))

        series = self._ledger.series
        numbers = self._numbers[rows]
        spares = series.size + rows
        self._games.start(series.seed, np.where(numbers == UNSCORED, spares, numbers), rows)

    def finish(self, rows: Ints) -> None:
        """Record the results in rows whose episodes are over.

        A game that the agent is out of is played to its end without it. One that a time limit has
        stopped counts as capped. The env's own games stay as they are.

        Args:
            rows: The rows whose episodes have ended, and which have not been dealt anew yet.
        """
        rows = rows[self._numbers[rows] != UNSCORED]
        if len(rows) == 0:
            return
        ends = self._games.read("end", rows)
        alive = self._games.read("alive", rows)
        agent_is_out = (alive & (1 << self._games.agents[0])) == 0
        goes_on = (ends == PLAYING) & agent_is_out
        if goes_on.any():
            outcomes = played_on(self._seating, rows[goes_on])
            ends[goes_on] = outcomes["end"]
            alive[goes_on] = outcomes["alive"]
        ends[ends == PLAYING] = CAP
        self._ledger.record(self._numbers[rows], ends, alive)
        self._numbers[rows] = UNSCORED
