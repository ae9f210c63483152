"""From checked rules and a checked deal to the record that compiled code reads."""

from collections import Counter
from dataclasses import fields
from itertools import count

import numpy as np

from krig_env.core.pickups import reads
from krig_env.core.rules import Piles, Rules, beyond_deck, named_cards
from krig_env.engine.compiler.arrays import Records
from krig_env.engine.game.state import CARD_VALUES, PARAMS, PLACES, UNITS, Params
from krig_env.engine.observations.fields import OBSERVATIONS, ObservationSpec, Units, places, table

# A card's worth, for shaping, `counter` and "odds", is its height to this power. Games turn on the
# top ranks: four aces alone beat the other 48 cards four times in five.
WORTH_POWER = 6

# What kernels compile as constants, where that pays. Each set of values compiles anew.
WORDS = Params._fields[: Params._fields.index("face_down")]
WORDS_AND_VIEW = (*WORDS, "ranks", "deck_size", "observation", "sort_hand", *PLACES, *UNITS)
WORDS_AND_SIGHT = (*WORDS_AND_VIEW, "num_agents", "first_agent", "shaped")


def make_params(rules: Rules, deal: Piles | None = None, shuffle: bool = False) -> Records:
    setup = np.zeros(1, PARAMS)
    for rule in fields(rules):
        value, words = getattr(rules, rule.name), rule.metadata.get("words")
        if rule.name not in ("suits", "jokers"):  # those are in `copies`
            setup[rule.name] = words.index(value) if words else value
    setup[["hand", "ranks", "deck_size"]] = rules.slots, rules.all_ranks, rules.deck_size
    setup["peeks"], setup["by_card"] = "card" in (read := reads(rules.pickup)), read == {"card"}
    setup["can_cycle"] = rules.can_cycle
    known = named_cards(deal) if deal is not None and beyond_deck(rules, deal) else rules.deck
    setup["copies"] = np.bincount(known, minlength=CARD_VALUES)
    setup["lowest"], setup["highest"] = min(known), max(known)
    heights = (np.arange(CARD_VALUES) - min(known) + 1).clip(0) / (max(known) - min(known) + 1)
    setup["worth"] = heights**WORTH_POWER
    setup["per_worth"] = 1 / (setup["worth"] * setup["copies"]).sum()
    set_deal(setup, rules, deal, shuffle)
    return setup


def showing(setup: Records, rules: Rules, obs_spec: ObservationSpec) -> Records:
    """A copy of a setup, in which seats are shown this."""
    setup, (kind, sort_hand) = np.frombuffer(bytearray(setup.data), PARAMS), obs_spec
    starts = (at.start for at in places(rules, kind).values())
    units = (1 / table(rules, kind)[name].scale for name in Units._fields)
    values = OBSERVATIONS.index(kind), sort_hand, *starts, *units
    setup[["observation", "sort_hand", *PLACES, *UNITS]] = values
    return setup


def set_deal(setup: Records, rules: Rules, deal: Piles | None, shuffle: bool = False) -> None:
    if deal is None:  # one card at a time, from seat 0
        rest, seats = rules.deck, rules.players
        dealt = len(rest) // seats * seats
        piles = [[-i for i in range(seat, dealt, seats)] for seat in range(seats)]
    else:
        drawn = count(0, -1)
        piles = [[card or next(drawn) for card in pile] for pile in deal]
        left = Counter(rules.deck) - Counter(named_cards(deal))
        rest = sorted(left.elements()) if next(drawn) else []
    cards = [card for pile in piles for card in pile]
    setup["deal"][0, : len(cards)], setup["pile_sizes"][0, : len(piles)] = cards, [*map(len, piles)]
    setup["rest"][0, : len(rest)], setup["rest_size"] = rest, len(rest)
    setup["shuffle"] = shuffle and deal is not None


def is_usual(rules: Rules) -> bool:
    """Whether the fields in `WORDS` have their defaults, in either variant."""
    names = "players", "pickup", "short", "war", "hand", "refill"
    return all(getattr(rules, name) == getattr(Rules, name) for name in names)
