"""The keywords that every env takes, and `EnvConfig`, which holds them once they are checked."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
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
from krig_env.engine import OBSERVATIONS, Contents, Games, ObservationSpec, fields, lows
from krig_env.envs.rendering import check_render_mode

REWARDS = ("win", "shaped")
MAX_THREADS = 1024
MAX_EPISODE_STEPS = 2**62
NO_LIMIT = -1  # as `max_episode_steps`, in Gymnasium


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


DEFAULTS: EnvKeywords = {
    "observation": "table",
    "sort_hand": False,
    "numeric_info": False,
    "reward": "win",
    "gamma": 0.999,
    "deal": None,
    "render_mode": None,
    "reveal": False,
}
KEYWORDS = (*DEFAULTS, "rules", *RULE_NAMES)
# Those that an env has as attributes.
SETTINGS = (*KEYWORDS, "obs_spec", "opponent", "seat", "max_episode_steps", "num_threads")


@dataclass(frozen=True)
class EnvConfig:
    """What an env was made with. `KrigEnv` and `KrigVectorEnv` explain each field.

    `seat` is None where every seat is an agent. `render_mode` and `reveal` are only the values that
    the env starts with: its `Renderer` has the current ones.
    """

    rules: Rules
    observation: str
    sort_hand: bool
    numeric_info: bool
    reward: str
    gamma: float
    deal: Piles | None
    render_mode: str | None
    reveal: bool
    seat: int | None
    max_episode_steps: int | None
    num_threads: int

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
        values: dict[str, Any] = {**DEFAULTS, **keywords}
        deal = values["deal"]
        return cls(
            rules=rules,
            observation=one_of("observation", values["observation"], OBSERVATIONS),
            sort_hand=true_or_false("sort_hand", values["sort_hand"]),
            numeric_info=true_or_false("numeric_info", values["numeric_info"]),
            reward=one_of("reward", values["reward"], REWARDS),
            gamma=_check_gamma(values["gamma"]),
            deal=None if deal is None else check_deal(rules, deal, from_deck=True),
            render_mode=check_render_mode(values["render_mode"]),
            reveal=true_or_false("reveal", values["reveal"]),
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
        return fields(self.rules, self.observation)

    def observation_space(self, observation: str | None = None) -> Space[Any]:
        """Return a new space of one agent's observations, or of those of another kind."""
        low = lows(self.rules, observation or self.observation)
        return Box(low, np.ones_like(low))

    def action_space(self) -> Discrete:
        """Return a new space of one agent's actions."""
        return Discrete(self.rules.slots)

    def make_games(self, size: int, contents: Contents | None = None) -> Games:
        """Return a batch of `size` games, which are undealt unless their `contents` are given."""
        return Games(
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


def _rules_of(keywords: Mapping[str, Any]) -> Rules:
    """Return the keyword `rules` with any single rules put over it. JSON makes it a dict."""
    whole = keywords.get("rules", {})
    if not isinstance(whole, Mapping):
        whole = asdict(check_rules(whole))
    single = {name: keywords[name] for name in RULE_NAMES if name in keywords}
    return rules_from({**whole, **single})


def _check_gamma(gamma: object) -> float:
    if not isinstance(gamma, Real) or isinstance(gamma, bool) or not 0 <= float(gamma) <= 1:
        raise KrigValueError(f"gamma must be a number from 0 to 1, not {short_repr(gamma)}")
    return float(gamma)


def _check_limit(steps: object) -> int | None:
    if steps is None or (isinstance(steps, int | np.integer) and steps == NO_LIMIT):
        return None
    return check_int("max_episode_steps", steps, 1, MAX_EPISODE_STEPS)
