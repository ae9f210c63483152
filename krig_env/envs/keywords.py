"""The registered ids, and the keywords that every env takes."""

from collections.abc import Mapping
from dataclasses import asdict
from difflib import get_close_matches
from numbers import Real
from typing import Any

from krig_env.core.checks import one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import RULE_NAMES, Deal, RuleKeywords, Rules, check_deal, check_keywords
from krig_env.engine import OBSERVATIONS
from krig_env.envs.ids import IDS

RENDER_MODES = ("human", "ansi", "rgb_array")


class EnvKeywords(RuleKeywords, total=False):
    """The rules, and these. docs/environments.md explains each."""

    observation: str  # "table", "memory", "odds", "outlook" or "full"
    sort_hand: bool
    numeric_info: bool
    reward: str  # "win" or "shaped"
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
KEYWORDS = (*DEFAULTS, *RULE_NAMES)
SETTINGS = (*KEYWORDS, "rules", "obs_spec", "max_episode_steps", "opponent")  # an env's attributes


def with_id(id: str, keywords: EnvKeywords) -> EnvKeywords:
    return IDS[one_of("id", id, IDS)] | keywords


def checked(given: Mapping[str, Any], others: tuple[str, ...]) -> tuple[Rules, dict[str, Any]]:
    """The rules, and every keyword's value. `others` are the env's own, for the error message."""
    check_keywords(given, (*others, *KEYWORDS))
    rules = Rules(**{name: given[name] for name in RULE_NAMES if name in given})
    values: dict[str, Any] = {**DEFAULTS, **given, **asdict(rules)}
    for name, words in {"observation": OBSERVATIONS, "reward": ("win", "shaped")}.items():
        values[name] = one_of(name, values[name], words)
    for name in ("sort_hand", "numeric_info", "reveal"):
        values[name] = true_or_false(name, values[name])
    values["render_mode"], gamma = check_mode(values["render_mode"]), values["gamma"]
    if not isinstance(gamma, Real) or isinstance(gamma, bool) or not 0 <= float(gamma) <= 1:
        raise KrigValueError(f"gamma must be a number from 0 to 1, not {short_repr(gamma)}")
    if values["deal"] is not None:
        values["deal"] = check_deal(rules, values["deal"], from_deck=True)
    return rules, values


def check_mode(mode: object) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def near_miss(name: object, ours: tuple[str, ...]) -> str | None:
    """The name of ours that another is likely a slip for."""
    close = get_close_matches(str(name).lower(), ours, 1, 0.75)
    return close[0] if close and name not in ours else None


def check_options(options: object, ours: tuple[str, ...]) -> Mapping[str, Any]:
    """Reset's options. Those of other libraries pass, but not one that seems meant for us."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise KrigTypeError(
            f"options must be a dict, like {{'deal': ...}}, not {short_repr(options)}"
        )
    for name in options:
        if meant := near_miss(name, ours):
            raise KrigValueError(
                f"there is no reset option {short_repr(name)}: did you mean {meant!r}?"
            )
        if name not in ours and name in (*SETTINGS, "opponents", "policies", "seed", "shuffle"):
            raise KrigValueError(
                f"{name} is no reset option, and would do nothing: use {', '.join(ours)}"
            )
    return options
