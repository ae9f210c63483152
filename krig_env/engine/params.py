"""From checked rules and a checked deal to the record that kernels read as `Params`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache

import numpy as np

from krig_env.core.pickups import reads
from krig_env.core.rules import Piles, Rules, beyond_deck, named_cards
from krig_env.engine.compiler import Records
from krig_env.engine.game.state import CARD_VALUES, Deck, Params, record_fields
from krig_env.engine.observations.fields import (
    OBSERVATIONS,
    OFFSET_FIELDS,
    UNIT_FIELDS,
    ObservationSpec,
    offsets_and_units,
)

# A card's worth, for shaping, `counter` and "odds", is its height to this power. Games turn on the
# top ranks: four aces alone beat the other 48 cards four times in five.
WORTH_POWER = 6

PARAMS = np.dtype(
    [(name, "i8") for name in Params._fields if name != "deck"]
    + [(name, "i8") for name in OFFSET_FIELDS]
    + [(name, "f8") for name in UNIT_FIELDS]
    + record_fields(Deck),
    align=True,
)

# The fields that kernels compile as constants, where that pays. Each set of values compiles anew.
STATIC_RULES = (
    "players",
    "pickup",
    "short",
    "war",
    "variant",
    "hand",
    "refill",
    "can_cycle",
    "pickup_reads_cards",
    "pickup_sorts_cards",
)
STATIC_OBSERVATION = (
    *STATIC_RULES,
    "ranks",
    "deck_size",
    "observation",
    "sort_hand",
    *OFFSET_FIELDS,
    *UNIT_FIELDS,
)
STATIC_FIELDS = (
    *STATIC_OBSERVATION,
    "num_agents",
    "first_agent",
    "shaped",
    "bits_per_slot",
    "word_shift",
)


def make_params(rules: Rules, deal: Piles | None = None, shuffle: bool = False) -> Records:
    """Pack rules and a deal as an array of one record. The fields about agents are left at 0."""
    packed = copy_records(_packed_rules(rules))
    if deal is not None:
        if beyond_deck(rules, deal):
            _set_cards(packed, named_cards(deal))
        set_deal(packed, rules, deal, shuffle)
    return packed


@lru_cache(maxsize=256)
def _packed_rules(rules: Rules) -> Records:
    packed = np.zeros(1, PARAMS)
    for rule in fields(rules):
        value = getattr(rules, rule.name)
        if "words" in rule.metadata:
            packed[rule.name] = rule.metadata["words"].index(value)
        elif rule.name not in ("suits", "jokers"):  # those are in `copies`
            packed[rule.name] = value
    packed["hand"] = rules.slots
    packed["ranks"] = rules.all_ranks
    packed["deck_size"] = rules.deck_size
    packed["can_cycle"] = rules.can_cycle
    packed["pickup_reads_cards"] = "card" in reads(rules.pickup)
    packed["pickup_sorts_cards"] = reads(rules.pickup) == {"card"}
    _set_cards(packed, rules.deck)

    dealt = rules.deck_size // rules.players * rules.players  # one at a time, from seat 0
    piles = [[-i for i in range(seat, dealt, rules.players)] for seat in range(rules.players)]
    _set_piles(packed, piles, rest=rules.deck)
    return packed


def _set_cards(packed: Records, cards: Sequence[int]) -> None:
    """Set the cards that the players know the game to have, and their worth."""
    lowest = min(cards)
    highest = max(cards)
    heights = (np.arange(CARD_VALUES) - lowest + 1).clip(0) / (highest - lowest + 1)
    packed["lowest"] = lowest
    packed["highest"] = highest
    packed["copies"] = np.bincount(cards, minlength=CARD_VALUES)
    packed["worth"] = heights**WORTH_POWER
    packed["per_worth"] = 1 / (packed["worth"] * packed["copies"]).sum()


def set_deal(packed: Records, rules: Rules, deal: Piles, shuffle: bool = False) -> None:
    """Make games start from a given deal, whose open cards are drawn from the rest of the deck."""
    piles: list[list[int]] = []
    open_cards = 0
    for given in deal:
        piles.append([])
        for card in given:
            if card is None:
                piles[-1].append(-open_cards)
                open_cards += 1
            else:
                piles[-1].append(card)
    left = Counter(rules.deck) - Counter(named_cards(deal))
    _set_piles(packed, piles, rest=sorted(left.elements()) if open_cards else [])
    packed["shuffle"] = shuffle


def with_deal(packed: Records, rules: Rules, deal: Piles | None, shuffle: bool) -> Records:
    """Return params whose games start from another deal, or for None the same params."""
    if deal is None:
        return packed
    changed = copy_records(packed)
    set_deal(changed, rules, deal, shuffle)
    return changed


def _set_piles(packed: Records, piles: Sequence[Sequence[int]], rest: Sequence[int]) -> None:
    cards = [card for pile in piles for card in pile]
    packed["deal"][0, : len(cards)] = cards
    packed["pile_sizes"][0, : len(piles)] = [len(pile) for pile in piles]
    packed["rest"][0, : len(rest)] = rest
    packed["rest_size"] = len(rest)


def showing(packed: Records, rules: Rules, obs_spec: ObservationSpec) -> Records:
    """Return a copy of packed params, in which seats are shown `obs_spec`."""
    return np.frombuffer(bytearray(_showing(packed.tobytes(), rules, obs_spec)), PARAMS)


@lru_cache(maxsize=256)  # a search makes a new batch of worlds for each choice
def _showing(packed: bytes, rules: Rules, obs_spec: ObservationSpec) -> bytes:
    shown = np.frombuffer(bytearray(packed), PARAMS)
    shown["observation"] = OBSERVATIONS.index(obs_spec.observation)
    shown["sort_hand"] = obs_spec.sort_hand
    shown[[*OFFSET_FIELDS, *UNIT_FIELDS]] = offsets_and_units(rules, obs_spec.observation)
    return shown.tobytes()


def constants(packed: Records, names: Sequence[str]) -> tuple[tuple[str, float], ...]:
    """Return some fields with their values, as a `Variant` takes them."""
    return _constants(packed.tobytes(), tuple(names)) if names else ()


@lru_cache(maxsize=256)
def _constants(packed: bytes, names: tuple[str, ...]) -> tuple[tuple[str, float], ...]:
    record = np.frombuffer(packed, PARAMS)[0]
    return tuple((name, record[name].item()) for name in names)


def is_usual(rules: Rules) -> bool:
    """Return whether the rules in `STATIC_RULES` have their defaults, in either variant."""
    names = "players", "pickup", "short", "war", "hand", "refill"
    return all(getattr(rules, name) == getattr(Rules, name) for name in names)


def copy_records(records: Records, rows: np.ndarray | None = None) -> Records:
    """Return a copy of some rows, or of all. It copies bytes, as NumPy would go field by field."""
    as_bytes = records.view(f"V{records.itemsize}")
    copied = as_bytes.copy() if rows is None else as_bytes.take(rows, axis=0)
    return copied.view(records.dtype)
