"""`EnvConfig`: the one declaration of the keywords that every env takes, and their checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from krig_env.core.checks import check_int, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import (
    RULE_NAMES,
    Deal,
    Piles,
    RuleKeywords,
    Rules,
    check_deal,
    check_keywords,
    check_rules,
    rules_from,
)
from krig_env.engine import OBSERVATIONS, Contents, Games, ObservationSpec, lows
from krig_env.engine import fields as observation_fields
from krig_env.envs.rendering import check_render_mode

REWARDS = ("win", "shaped")
MAX_THREADS = 1024
MAX_EPISODE_STEPS = 2**62
NO_LIMIT = -1  # as `max_episode_steps`, in Gymnasium


def _keyword(default: object, check: Callable[[str, Any], object]) -> Any:
    """Declare a keyword of every env. `check(name, value)` returns what to keep."""
    return field(default=default, metadata={"check": check})


def _from_0_to_1(name: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise KrigValueError(f"{name} must be a number from 0 to 1, not {short_repr(value)}")
    return float(value)


def _as_given(name: str, value: object) -> object:
    """Stand in for a check that needs the rules, and so is in `__post_init__`."""
    return value


@dataclass(frozen=True)
class EnvConfig:
    """What an env was made with. `KrigEnv` and `KrigVectorEnv` explain each field.

    Each `_keyword` here is a keyword and an attribute of every env. `render_mode` and `reveal` are
    only the values that an env starts with: its `Renderer` has the current ones.
    """

    rules: Rules
    observation: str = _keyword("table", partial(one_of, allowed=OBSERVATIONS))
    sort_hand: bool = _keyword(False, true_or_false)
    numeric_info: bool = _keyword(False, true_or_false)
    reward: str = _keyword("win", partial(one_of, allowed=REWARDS))
    gamma: float = _keyword(0.999, _from_0_to_1)
    deal: Piles | None = _keyword(None, _as_given)  # noqa: RUF009 (it is a field)
    render_mode: str | None = _keyword(None, lambda _, mode: check_render_mode(mode))
    reveal: bool = _keyword(False, true_or_false)

    # Only some envs take these.
    seat: int | None = 0  # None where every seat is an agent
    max_episode_steps: int | None = None
    num_threads: int = 1

    def __post_init__(self) -> None:
        for name, check in CHECKS.items():
            object.__setattr__(self, name, check(name, getattr(self, name)))
        if self.deal is not None:
            object.__setattr__(self, "deal", check_deal(self.rules, self.deal, from_deck=True))

    @classmethod
    def checked(
        cls,
        keywords: Mapping[str, Any],
        others: Sequence[str] = (),
        *,
        seat: int = 0,
        every_seat: bool = False,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
    ) -> "EnvConfig":
        """Check what a user gave an env.

        Args:
            keywords: Some of `EnvKeywords`.
            others: The names of the env's other keywords, which an error lists too.
            seat: The agent's seat.
            every_seat: Whether every seat is an agent instead.
            max_episode_steps: The limit on an episode's steps; None or -1 for none.
            num_threads: How many threads share a step.

        Returns:
            The configuration, with a default for each keyword that was not given.
        """
        check_keywords(keywords, (*others, *KEYWORDS))
        rules = _rules_of(keywords)
        return cls(
            rules,
            **{name: keywords[name] for name in DEFAULTS if name in keywords},
            seat=None if every_seat else check_int("seat", seat, 0, rules.players - 1),
            max_episode_steps=_check_limit(max_episode_steps),
            num_threads=check_int("num_threads", num_threads, 1, MAX_THREADS),
        )

    @property
    def agents(self) -> range:
        """The seats that the env takes actions for."""
        if self.seat is None:
            return range(self.rules.players)
        return range(self.seat, self.seat + 1)

    @property
    def obs_spec(self) -> ObservationSpec:
        """What the agents are shown."""
        return ObservationSpec(self.observation, self.sort_hand)

    @property
    def shaping_gamma(self) -> float | None:
        """The discount that the reward is shaped for, or None if it is not shaped."""
        return self.gamma if self.reward == "shaped" else None

    @cached_property
    def observation_fields(self) -> dict[str, slice]:
        """Where each part of an observation lies."""
        return observation_fields(self.rules, self.observation)

    def observation_space(self, observation: str | None = None) -> Space[Any]:
        """Return a new space of one agent's observations, or of those of another kind."""
        low = lows(self.rules, observation or self.observation)
        return Box(low, np.ones_like(low))

    def action_space(self) -> Discrete:
        """Return a new space of one agent's actions."""
        return Discrete(self.rules.slots)

    def make_games(
        self, size: int, contents: Contents | None = None, kind: Callable[..., Games] = Games
    ) -> Games:
        """Return a batch of `size` games, which are undealt unless their `contents` are given."""
        return kind(
            self.rules,
            size,
            deal=self.deal,
            agents=self.agents,
            obs_spec=self.obs_spec,
            gamma=self.shaping_gamma,
            max_layers=self.max_episode_steps or 0,
            contents=contents,
        )

    def as_keywords(self) -> dict[str, Any]:
        """Return the keywords that make one Gymnasium env like this, but for its opponent."""
        keywords = {name: getattr(self, name) for name in DEFAULTS}
        return {"rules": asdict(self.rules), "seat": self.seat or 0, **keywords}


_DECLARED = [one for one in fields(EnvConfig) if one.metadata]
DEFAULTS = {one.name: one.default for one in _DECLARED}
CHECKS = {one.name: one.metadata["check"] for one in _DECLARED}
KEYWORDS = (*DEFAULTS, "rules", *RULE_NAMES)
# Those that an env has as attributes.
SETTINGS = (*(one.name for one in fields(EnvConfig)), *RULE_NAMES, "obs_spec", "opponent")


class EnvKeywords(RuleKeywords, total=False):
    """The keywords that every env takes: the fields of `Rules`, and these. See `KrigEnv`."""

    rules: Rules | RuleKeywords
    observation: str
    sort_hand: bool
    numeric_info: bool
    reward: str
    gamma: float
    deal: Deal | None
    render_mode: str | None
    reveal: bool


def _rules_of(keywords: Mapping[str, Any]) -> Rules:
    """Return the keyword `rules` with any single rules put over it. JSON makes it a dict."""
    single = {name: keywords[name] for name in RULE_NAMES if keywords.get(name) is not None}
    if "rules" not in keywords:
        return Rules(**single)
    whole = keywords["rules"]  # None is refused too: Gymnasium has dropped the id's rules for it
    if not isinstance(whole, Mapping):
        whole = asdict(check_rules(whole))
    given = {**whole, **single}
    rules = rules_from(given)
    if "variant" not in given:
        raise KrigValueError(
            f"rules={short_repr(whole)} replaces all the id's rules, and does not say which game "
            'it is: add "variant": "choose" or "classic". To change only some of the id\'s rules, '
            "give those as keywords, such as ranks=6"
        )
    return rules


def _check_limit(steps: object) -> int | None:
    if steps is None or (isinstance(steps, int | np.integer) and steps == NO_LIMIT):
        return None
    return check_int("max_episode_steps", steps, 1, MAX_EPISODE_STEPS)
