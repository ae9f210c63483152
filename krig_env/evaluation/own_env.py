"""Matches of an agent in its own env: one of ours, inside whatever wrappers the agent needs."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import RULE_NAMES, Rules, check_rules
from krig_env.engine import PythonPolicy, Records
from krig_env.envs.series import Ledger, Member, Series
from krig_env.evaluation.agents import Actor, Agent, Driver, accepts, driver_for
from krig_env.evaluation.match import Played, deals_for, match_of
from krig_env.policies.contract import Policy
from krig_env.policies.players import player_for

MakeEnv: TypeAlias = Callable[..., object]
"""Builds an env round one of ours, to which it passes its keywords: opponent, seat and series."""

PLENTY = 10**12  # deals: more than any env can take at one reset
PASS_THEM_ON = 'write def make_env(**keywords), and in it gym.make("KrigChoose-v1", **keywords)'


class OwnEnv:
    """An agent, and the function that builds its env.

    One env is built at once, to read its rules and to refuse a `make_env` that would give a wrong
    score. After that, each seat of each match gets a new one.

    Args:
        agent: A model with `predict`, or a function from the env's observation to its action.
        make_env: Builds the env.
        deterministic: What `predict` is asked for. None means True.

    Attributes:
        rules: The rules of the env.
        sees_all: Whether its observation shows the hidden cards.
    """

    def __init__(self, agent: Agent, make_env: MakeEnv, deterministic: bool | None) -> None:
        if not callable(make_env):
            raise KrigTypeError(
                f"make_env must be a function that builds an env, not {short_repr(make_env)}: "
                + PASS_THEM_ON
            )
        if not accepts(make_env, opponent=None, seat=None, series=None):
            raise KrigTypeError(
                f"make_env must take the keywords opponent, seat and series: {PASS_THEM_ON}"
            )
        self._actor = Actor(agent, deterministic)
        self._make_env = make_env

        # No id has this opponent or this seat by default, so a keyword that is dropped shows.
        with self._env("lowest", seat=1, seed=0, deals=PLENTY) as (driver, ledger):
            samples = _samples_in_normalizers(driver)
            _, episode_starts = driver.reset()
            member = _checked_member(ledger, "lowest", seat=1)
            _check_all_are_shown(ledger, shown=len(episode_starts))
            _check_normalizers(samples, _samples_in_normalizers(driver))
        self.rules = member.rules
        self.sees_all = member.sees_all

    def checked_rules(self, rules: Rules | None) -> Rules:
        """Return the env's rules.

        Args:
            rules: The rules that the caller expects, or None.

        Returns:
            The rules of the env.

        Raises:
            KrigValueError: If the env has other rules than those expected.
        """
        if rules is not None and check_rules(rules) != self.rules:
            name = next(n for n in RULE_NAMES if getattr(rules, n) != getattr(self.rules, n))
            raise KrigValueError(
                f"rules has {name}={getattr(rules, name)}, but the env from make_env has "
                f"{name}={getattr(self.rules, name)}: set the rules there, and leave them out here"
            )
        return self.rules

    def matches(
        self,
        opponents: Sequence[Policy],
        games: int,
        seed: int,
        progress: Callable[[int, int], None],
    ) -> Iterator[Played]:
        """Play a match against each opponent, on the deals that `match.matches` would play.

        Args:
            opponents: The policy in all other seats, for each match.
            games: The games in each match, rounded up as by `deals_for`.
            seed: Names the deals.
            progress: Is called with the games that are done, and the games in all.

        Yields:
            Each match and the agent's points on each deal, in the order of `opponents`.
        """
        deals = deals_for(self.rules, games)
        total = len(opponents) * self.rules.players * deals
        done = 0

        def advance(games: int) -> None:
            nonlocal done
            done += games
            progress(done, total)

        for opponent in opponents:
            # Checked here, or else the env would show it the observation of the agent.
            player = player_for(opponent, self.rules, "opponent")
            seats = range(self.rules.players)
            yield match_of([self._play_seat(player, seat, seed, deals, advance) for seat in seats])

    def _play_seat(
        self,
        opponent: str | PythonPolicy,
        seat: int,
        seed: int,
        deals: int,
        advance: Callable[[int], None],
    ) -> Records:
        """Play every deal with the agent in one seat, and return the games' results."""
        self._actor.forget()
        with self._env(opponent, seat, seed, deals) as (driver, ledger):
            observation, episode_starts = driver.reset()
            if _checked_member(ledger, opponent, seat).rules != self.rules:
                raise KrigValueError("make_env must give an env with the same rules in every call")

            finished = 0
            while finished < deals:
                action = self._actor.act(observation, episode_starts, driver)
                observation, episode_starts = driver.step(action)
                newly_finished = ledger.finished - finished
                if newly_finished:
                    finished += newly_finished
                    advance(newly_finished)
            return ledger.results()

    @contextmanager
    def _env(
        self, opponent: str | PythonPolicy, seat: int, seed: int, deals: int
    ) -> Iterator[tuple[Driver, Ledger]]:
        """Build an env for a new series of games, whose first deals come at its next reset."""
        with tempfile.TemporaryDirectory(prefix="krig-", ignore_cleanup_errors=True) as folder:
            series = Series(Path(folder), seed, size=deals)
            env = self._make_env(opponent=opponent, seat=seat, series=series)
            with closing(driver_for(env)) as driver:
                ledger = Ledger(series)
                ledger.open()
                yield driver, ledger


def _checked_member(ledger: Ledger, opponent: str | PythonPolicy, seat: int) -> Member:
    """Return what the envs inside say of themselves, if a reset has shown all keywords to work."""
    if ledger.dealt == 0:
        raise KrigValueError(
            "make_env drops the keyword series, which names the deals: it must build a new env in "
            f"each call. To pass every keyword on, {PASS_THEM_ON}"
        )
    members = ledger.members()
    asked_for = {"seat": seat, "opponent": opponent if isinstance(opponent, str) else None}
    for name, value in asked_for.items():
        if any(getattr(member, name) != value for member in members):
            raise KrigValueError(
                f"make_env drops or replaces the keyword {name}, which evaluate sets: to pass "
                f"every keyword on, {PASS_THEM_ON}. To choose the opponent, give evaluate opponent="
            )
    if len(members) > 1:
        raise KrigValueError("the envs from make_env must all have the same rules and observation")
    return members.pop()


def _check_all_are_shown(ledger: Ledger, shown: int) -> None:
    """Refuse games that the agent is not shown: they would never end, or count without its play."""
    under_way = ledger.dealt - ledger.finished
    if under_way > shown:
        raise KrigValueError(
            f"the env from make_env shows the agent {shown:,} of the {under_way:,} games that its "
            "reset deals: give the keyword series only to the envs that the agent plays in"
        )


def _samples_in_normalizers(driver: Driver) -> list[float]:
    """Return how many observations each normalizing wrapper has learned from.

    Those of Gymnasium and of Stable-Baselines3 all keep their statistics as `obs_rms`.
    """
    samples = []
    for statistics in driver.attributes("obs_rms"):
        by_key = statistics if isinstance(statistics, dict) else {"": statistics}
        samples += [float(running.count) for running in by_key.values()]
    return samples


def _check_normalizers(before_reset: list[float], after_reset: list[float]) -> None:
    """Refuse a normalizing wrapper that would not show the agent what it saw in training."""
    if any(samples < 1 for samples in before_reset):
        raise KrigValueError(
            "a wrapper from make_env normalizes observations, but is new, and lacks the statistics "
            "that the agent learned with: use VecNormalize.load(path, env) and set training = "
            "False, or give NormalizeObservation the saved obs_rms and update_running_mean = False"
        )
    if after_reset != before_reset:
        raise KrigValueError(
            "a wrapper from make_env normalizes observations and is still learning, so the agent "
            "would change while it is scored: set training = False on VecNormalize, or "
            "update_running_mean = False on NormalizeObservation"
        )
