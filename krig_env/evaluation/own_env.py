"""Matches of an agent in its own env: one of ours, inside whatever wrappers the agent needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import RULE_NAMES, Rules, check_rules
from krig_env.engine import Bools, ObservationSpec
from krig_env.envs.series import Kind, Member, News, Series
from krig_env.evaluation.agents import Actor, Agent, accepts
from krig_env.evaluation.drivers import Driver, driver_for
from krig_env.evaluation.match import Part, Played, Stretch, deals_for, play_matches, stretch_of
from krig_env.evaluation.model_checks import check_model_fits, check_normalizers
from krig_env.evaluation.workers import Workers
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.wrappers import normalizers_of
from krig_env.policies.player import Player
from krig_env.policies.players import player_for

MakeEnv: TypeAlias = Callable[..., object]
"""Builds an env round one of ours, to which it passes its keywords: opponent, seat and series."""

STEPS_BETWEEN_NEWS = 16  # asking takes about as long as a step
MOST_IDLE_STEPS = 10_000  # in which no card is laid in any game that counts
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
        obs_spec: What our env inside it shows.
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
        opponent = player_for("lowest")
        with self._env(opponent, seat=1, seed=0) as env:
            before_reset = normalizers_of(env.driver.env)
            observation, members = env.first_reset()
            check_normalizers(before_reset, normalizers_of(env.driver.env))
            kind = members[0].kind
            setting = Setting(kind.rules, kind.obs_spec)
            check_model_fits(self._actor.agent, env.driver.env, setting, observation)
        self.rules: Rules = kind.rules
        self.obs_spec: ObservationSpec = kind.obs_spec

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
        opponents: Sequence[Player],
        games: int,
        seed: int,
        progress: Callable[[int, int], None],
    ) -> Iterator[Played]:
        """Play a match against each opponent. The arguments are those of `match.matches`."""
        pairings = [_AgentPairing(self, opponent, seed) for opponent in opponents]
        this_thread = Workers(pool=None, count=1, stop=None)
        deals = deals_for(self.rules, games)
        return play_matches(pairings, self.rules.players, deals, this_thread, progress)

    def play_seat(self, opponent: Player, seat: int, seed: int, deals: int) -> Iterator[Stretch]:
        """Play every deal with the agent in one seat. Yield the results as they come in."""
        self._actor.forget()
        with self._env(opponent, seat, seed) as env:
            _, members = env.first_reset()
            if (members[0].kind.rules, members[0].kind.obs_spec) != (self.rules, self.obs_spec):
                raise KrigValueError(
                    "make_env must give an env with the same rules and observation in every call"
                )
            env.share_out(deals, members)
            observation, episode_starts = env.driver.reset()
            deals_left = deals
            while deals_left:
                for _ in range(STEPS_BETWEEN_NEWS):
                    action = self._actor.act(observation, episode_starts, env.driver)
                    observation, episode_starts = env.driver.step(action)
                results = env.new_results()
                if len(results):
                    deals_left -= len(results)
                    yield stretch_of(results, seat, results["number"])

    @contextmanager
    def _env(self, opponent: Player, seat: int, seed: int) -> Iterator["_ScoredEnv"]:
        with closing(Series(seed)) as series:
            env = self._make_env(opponent=opponent, seat=seat, series=series)
            with closing(driver_for(env)) as driver:
                yield _ScoredEnv(driver, series, opponent, seat)


@dataclass(frozen=True)
class _AgentPairing:
    """The `Pairing` of an agent in its own env and a policy."""

    own_env: OwnEnv
    opponent: Player
    seed: int

    def parts(self, deals: int) -> list[Part]:
        seats = range(self.own_env.rules.players)
        return [Part(range(seat, seat + 1), range(deals)) for seat in seats]

    def play(self, part: Part, stop: Bools | None) -> Iterator[Stretch]:
        return self.own_env.play_seat(self.opponent, part.seats[0], self.seed, len(part.deals))


class _ScoredEnv:
    """An env from `make_env`, and the dealers of our envs inside it, in whichever process.

    Args:
        driver: Steps the env.
        series: What `make_env` was given as that keyword.
        opponent: Likewise.
        seat: Likewise.
    """

    def __init__(self, driver: Driver, series: Series, opponent: Player, seat: int) -> None:
        self.driver = driver
        self._series = series
        self._asked_for = {"seat": seat, "opponent": opponent.name}
        self._ask_workers = driver.in_workers(series.ask_dealers)
        self._layers = 0
        self._idle_steps = 0

    def first_reset(self) -> tuple[Any, list[Member]]:
        """Reset the env, to learn which of ours it plays in. Return its observation, and those."""
        observation, episode_starts = self.driver.reset()
        members: list[Member] = [member for member in self._ask("member") if member.rows]
        if not members:
            raise KrigValueError(
                "make_env drops the keyword series, which names the deals: it must build a new env "
                f"in each call. To pass every keyword on, {PASS_THEM_ON}"
            )
        self._check_kinds({member.kind for member in members})
        rows = sum(member.rows for member in members)
        if rows > len(episode_starts):  # the others would never end, or count without its play
            raise KrigValueError(
                f"the env from make_env shows the agent {len(episode_starts):,} of the {rows:,} "
                "games that its reset deals: give the keyword series only to the envs that the "
                "agent plays in"
            )
        return observation, members

    def _check_kinds(self, kinds: set[Kind]) -> None:
        for name, value in self._asked_for.items():
            if any(getattr(kind, name) != value for kind in kinds):
                raise KrigValueError(
                    f"make_env drops or replaces the keyword {name}, which evaluate sets: to pass "
                    f"every keyword on, {PASS_THEM_ON}. To choose the opponent, give evaluate "
                    "opponent="
                )
        if len(kinds) > 1:
            raise KrigValueError(
                "the envs from make_env must all have the same rules and observation"
            )

    def share_out(self, deals: int, members: Sequence[Member]) -> None:
        """Give each row of some envs an even share of the deals, from their next reset on."""
        rows = sum(member.rows for member in members)
        bounds = np.arange(rows + 1) * deals // rows
        bounds_by_key = {}
        first_row = 0
        for member in members:
            bounds_by_key[member.key] = bounds[first_row : first_row + member.rows + 1]
            first_row += member.rows
        self._ask("assign", bounds_by_key)

    def new_results(self) -> np.ndarray:
        """Return the results that have come in during the last `STEPS_BETWEEN_NEWS` steps."""
        all_news: list[News] = self._ask("news")
        if any(news.is_cut_short for news in all_news):
            raise KrigValueError(
                "a time limit or another wrapper from make_env has ended a game early, which would "
                "count it as a draw whoever was ahead: leave out max_episode_steps and TimeLimit. "
                "To stop long games, set the rule max_rounds"
            )
        results = np.concatenate([news.results for news in all_news])
        layers = sum(news.layers for news in all_news)
        if len(results) or layers != self._layers:
            self._idle_steps = 0
        else:
            self._idle_steps += STEPS_BETWEEN_NEWS
        self._layers = layers
        if self._idle_steps > MOST_IDLE_STEPS:
            raise KrigValueError(
                f"the env from make_env has laid no card of its deals in {MOST_IDLE_STEPS:,} "
                "steps: it must go on playing in the envs that it had at its first reset"
            )
        return results

    def _ask(self, method: str, *arguments: object) -> list[Any]:
        """Call a method of every dealer, and return their answers."""
        by_process = [self._series.ask_dealers(method, *arguments)]
        by_process += self._ask_workers(method, *arguments)
        return [answer for answers in by_process for answer in answers]
