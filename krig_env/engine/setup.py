"""From checked Python values to the record that compiled code reads."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from krig_env.checks import brief, is_list, one_of
from krig_env.engine.observe import OBSERVATIONS
from krig_env.engine.policies import POLICIES
from krig_env.engine.state import AS_GIVEN, CARD_VALUES, SETUP, SHUFFLE_GIVEN, Array
from krig_env.errors import KrigTypeError, KrigValueError
from krig_env.rules import PICKUPS, REFILLS, SHORTS, VARIANTS, WARS, Deal, Rules, beyond_deck

Policy: TypeAlias = str | Callable[[Array, Array], Any]
"""A scripted policy's name, or a function from a batch of observations and masks to slots."""

# A card's worth, for shaping and for `counter`, is its height to this power. Games turn on the top
# ranks: four aces alone beat the other 48 cards four times in five.
WORTH_POWER = 6


def make_setup(rules: Rules, deal: Deal | None, shuffle: bool = False) -> Array:
    setup = np.zeros(1, SETUP)
    for name in ("players", "ranks", "suits", "face_down", "max_rounds", "can_cycle"):
        setup[name] = getattr(rules, name)
    words = {
        "pickup": PICKUPS,
        "short": SHORTS,
        "war": WARS,
        "variant": VARIANTS,
        "refill": REFILLS,
    }
    for name, allowed in words.items():
        setup[name] = allowed.index(getattr(rules, name))
    setup["hand"] = rules.slots
    cards = known = rules.deck
    if deal is not None:
        cards = [card for pile in deal for card in pile]
        known = cards if beyond_deck(rules, deal) else known
        setup["dealing"] = SHUFFLE_GIVEN if shuffle else AS_GIVEN
        setup["pile_sizes"][0, : len(deal)] = [len(pile) for pile in deal]
    setup["deal"][0, : len(cards)] = cards
    setup["copies"] = np.bincount(known, minlength=CARD_VALUES)
    heights = (np.arange(CARD_VALUES) - min(known) + 1).clip(0) / (max(known) - min(known) + 1)
    setup["worth"] = heights**WORTH_POWER
    return setup


def is_default(setup: Array) -> bool:
    """Whether a setup is that of a registered id as it comes: worth a compilation of its own."""
    return setup.tobytes() in _DEFAULTS


_DEFAULTS = [make_setup(Rules(variant=variant), None).tobytes() for variant in VARIANTS]


def check_policy(policy: Any, name: str = "policy") -> Policy:
    """Return a scripted policy's name or a callable, or say what is wrong with it."""
    if isinstance(policy, str):
        return one_of(name, policy, POLICIES)
    is_model = hasattr(policy, "predict") and (not callable(policy) or hasattr(policy, "forward"))
    if is_model or (inspect.ismethod(policy) and policy.__name__ == "predict"):
        raise KrigTypeError(
            f"{name} cannot be a model or its predict method, which takes no masks and returns a "
            "pair; use krig_env.load_policy(run) for a saved run"
        )
    if not callable(policy):
        raise KrigTypeError(
            f"{name} must be one of {', '.join(POLICIES)} or a function of (observations, masks), "
            f"not {brief(policy)}"
        )
    if (wanted := getattr(policy, "observation", None)) is not None:
        one_of(f"{name}.observation", wanted, OBSERVATIONS)
    return policy


def per_seat(policies: Any, seats: int, name: str = "policies") -> Sequence[Any]:
    """Return one policy for each of `seats` seats, from one for all or a list. None is "top"."""
    if not is_list(policies):
        return ["top" if policies is None else policies] * seats
    if len(policies) != seats:
        raise KrigValueError(
            f"{name} must be one policy or a list of {seats}, not of {len(policies)}"
        )
    return policies


def check_policies(policies: Any, seats: int, rules: Rules, name: str = "policies") -> list[Policy]:
    """`per_seat`, with each policy checked, also against the rules that it was trained on."""
    checked = [check_policy(policy, name) for policy in per_seat(policies, seats, name)]
    for policy in checked:
        if hasattr(policy, "check_rules"):
            policy.check_rules(rules)
    return checked
