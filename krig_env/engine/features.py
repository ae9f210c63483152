"""The features of a kernel: the parts of the engine that are compiled only where they are used."""

from collections.abc import Iterable

from krig_env.core.pickups import BY_CHANCE
from krig_env.core.rules import Rules

HANDS = "hands"  # all that the classic game has no use for
SHAPING = "shaping"
SCRIPTED = "scripted policies"
ORDERED_PICKUP = "ordered pickup"
CYCLES = "cycles"


def of_pickup(name: str) -> str:
    """Return the feature that holds one pickup's order."""
    return f"pickup {name}"


def of_policy(name: str) -> str:
    """Return the feature that holds one scripted policy."""
    return f"policy {name}"


def of_observation(name: str) -> str:
    """Return the feature that writes what one kind of observation adds to "table"."""
    return f"observation {name}"


def for_rules(rules: Rules, shaped: bool) -> frozenset[str]:
    """Return what it takes to deal and lay a game."""
    features = set()
    if rules.variant == "choose":
        features.add(HANDS)
    if rules.pickup not in BY_CHANCE:
        features |= {ORDERED_PICKUP, of_pickup(rules.pickup)}
    if shaped:
        features.add(SHAPING)
    return frozenset(features)


def for_observation(observation: str) -> frozenset[str]:
    """Return what it takes to write a kind of observation."""
    features = {of_observation(observation)}
    if observation == "outlook":
        features.add(of_observation("odds"))
    return frozenset(features)


def for_policies(names: Iterable[str]) -> frozenset[str]:
    """Return what it takes to let some scripted policies choose."""
    features = frozenset(of_policy(name) for name in names)
    return features | {SCRIPTED} if features else features
