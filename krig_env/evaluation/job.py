"""`Job`: a series of games, checked once, any stretch of which can be played anywhere."""

from collections.abc import Collection, Sequence

import cloudpickle
import numpy as np

from krig_env.core.checks import seed_or_random, true_or_false
from krig_env.core.errors import KrigRuntimeError
from krig_env.core.rules import Deal, Rules, check_deal, check_rules
from krig_env.engine import (
    FINGERPRINT,
    SERIES_ROWS,
    Bools,
    Games,
    Ints,
    Records,
    deals_of,
    features,
    outcomes_of,
    play_series,
)
from krig_env.policies.players import players_for
from krig_env.policies.seating import Seating
from krig_env.version import __version__

BUILD = f"{__version__} (engine {FINGERPRINT})"
BLOCK = 16_384  # games whose outcomes are in memory at once
# These two are fixed, so that a Python policy gets the same batches however the work is spread.
PYTHON_CHUNK = 2000
SEARCH_CHUNK = 500
WORTH_FIXING = 20_000_000  # games that pay for compiling their rules as constants


class Job:
    """A series of games, in which game i depends on the seed and on i alone.

    A job can be pickled, and so sent to a worker.

    Args:
        rules: The rules of every game.
        seed: Names the games. None draws a fresh one.
        policies: One policy for all seats, or one for each. None is "top".
        deal: The piles that every game starts with, or None for a shuffled deck.
        shuffle: Whether to shuffle each pile of `deal` anew for each game.
        size: How many of the games will be played. A very long series gets faster machine code.
        compile_with: Scripted policies that other jobs will seat. One kernel for all of them
            compiles sooner than one for each.

    Attributes:
        players: The checked policy of each seat.
    """

    def __init__(
        self,
        rules: Rules,
        seed: int | None,
        policies: object,
        deal: Deal | None,
        shuffle: bool,
        *,
        size: int = 1,
        compile_with: Collection[str] = (),
    ) -> None:
        self.rules = check_rules(rules)
        self.seed = seed_or_random(seed)
        self.players = players_for(policies, rules.players, rules)
        # An observation has room for the deck's cards only.
        self.deal = None if deal is None else check_deal(rules, deal, from_deck=self.calls_python)
        self.shuffle = true_or_false("shuffle", shuffle)
        self.size = size
        self.compile_with = compile_with
        self.build = BUILD

    def __getstate__(self) -> bytes:
        # A policy from a file or a notebook has no module that another process could import.
        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    @property
    def calls_python(self) -> bool:
        """Whether any policy is a Python function, which the compiled code cannot run."""
        return not all(player.scripted for player in self.players)

    @property
    def searches(self) -> bool:
        """Whether any policy searches."""
        return any(player.searches for player in self.players)

    @property
    def thread_safe(self) -> bool:
        """Whether several threads may ask the policies at once."""
        return all(player.thread_safe for player in self.players)

    @property
    def chunk(self) -> int:
        """How many games to play in one batch."""
        if self.searches:
            return SEARCH_CHUNK
        return PYTHON_CHUNK if self.calls_python else BLOCK

    @property
    def largest_pile(self) -> int:
        """The most cards that any seat is dealt."""
        if self.deal is None:
            return self.rules.deck_size // self.rules.players
        return max(len(pile) for pile in self.deal)

    def seating(self, size: int, keeps_log: bool = False) -> Seating:
        """Seat the policies at a new batch of games. Nothing is dealt yet.

        Args:
            size: The number of games in the batch.
            keeps_log: Whether the slots that are laid are kept, as a record needs.

        Returns:
            The seating, which holds the batch as `games`.
        """
        games = Games(self.rules, size, deal=self.deal, shuffle=self.shuffle, keeps_log=keeps_log)
        if self.rules.variant == "choose":
            games.add_features(features.for_policies(self.compile_with))
        seating = Seating(games)
        seating.assign(self.players)
        return seating

    def deals(self, first: int, count: int) -> Ints:
        """Deal some games without playing them.

        Args:
            first: The number of the first game.
            count: How many to deal.

        Returns:
            Their piles in the shape (count, seats, `largest_pile`), top card first, filled with 0.
        """
        return deals_of(self.seating(1).games, self.seed, first, count)

    def outcomes(self, first: int, count: int, stop: Bools | None) -> Records:
        """Play some games. This is what a worker does.

        Args:
            first: The number of the first game.
            count: How many to play.
            stop: An array whose one element another thread may set, to make this give up.

        Returns:
            The engine's outcome of each game. There are fewer than `count` if it gave up.

        Raises:
            KrigRuntimeError: If the job was made by another release or engine than this one.
        """
        self.check_build()
        if stop is None:
            stop = np.zeros(1, bool)
        if self.calls_python:
            games = play_side_by_side([self], first, count, stop)
            return outcomes_of(games)[: 0 if stop[0] else count]
        outcomes, _ = self.play_scripted(first, count, stop)
        return outcomes

    def check_build(self) -> None:
        """Refuse a job that was made by another release or engine than this one."""
        if self.build != BUILD:
            raise KrigRuntimeError(
                f"a worker has krig-env {BUILD}, but the driver has {self.build}"
            )

    def play_scripted(self, first: int, count: int, stop: Bools) -> tuple[Records, Games]:
        """Play games between scripted policies, one after the other, in compiled code.

        Args:
            first: The number of the first game.
            count: How many to play.
            stop: As for `outcomes`.

        Returns:
            The outcomes, and a batch whose row 0 holds the last game as it ended.
        """
        games = self.seating(SERIES_ROWS).games
        long = self.size >= WORTH_FIXING
        return play_series(games, self.seed, first, count, stop, long=long), games


def play_side_by_side(
    jobs: Sequence[Job], first: int, count: int, stop: Bools | None, keeps_log: bool = False
) -> Games:
    """Play games layer by layer in one batch, so that a Python policy is asked once for them all.

    Args:
        jobs: Jobs that differ only in who sits where.
        first: The number of the first game.
        count: How many of each job's games to play.
        stop: As for `Job.outcomes`.
        keeps_log: Whether the slots that are laid are kept, as a record needs.

    Returns:
        The games as they ended, with all of one job's before the next's.
    """
    first_job, *other_jobs = jobs
    seating = first_job.seating(len(jobs) * count, keeps_log)
    for place, job in enumerate(other_jobs, 1):
        seating.assign(job.players, np.arange(place * count, (place + 1) * count))
    seating.games.start(first_job.seed, np.tile(np.arange(first, first + count), len(jobs)))
    for _ in seating.run_to_end():
        if stop is not None and stop[0]:
            break
    return seating.games
