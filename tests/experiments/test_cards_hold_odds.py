"""The stream of "cards" observations, with the agent's actions, holds all that "odds" is made from.

`Memory` is shown nothing else. It uses no code of the engine, and must give the same numbers.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import gymnasium as gym
import numpy as np
import pytest

import krig_env  # noqa: F401 - registers the ids

OWN = 0
OTHER = 1
UNKNOWN = 0
HAND = 3


@dataclass
class Place:
    """What is known of one place in a seat's cards."""

    card: int
    lot: object  # places with the same lot were shuffled together


class Reading:
    """A "cards" observation, read back into whole numbers."""

    def __init__(self, observation, fields, rules):
        def field(name):
            return observation[fields[name]].astype(float)

        def cards(name):
            one_hot = field(name).reshape(-1, rules.ranks)
            return [int(row.argmax()) + 2 for row in one_hot if row.any()]

        def counts(name, scale):
            return np.rint(field(name) * scale).astype(int).tolist()

        self.hand = cards("hand_cards")  # sorted
        self.places = [place - 1 for place in counts("drawn_order", HAND) if place]
        self.drawn = [card for _, card in sorted(zip(self.places, self.hand, strict=True))]
        self.last_up = cards("last_up_cards")
        self.pile_sizes = counts("pile_sizes", rules.deck_size)
        self.other_hand_size = counts("hand_sizes", HAND)[OTHER]
        self.face_down = bool(field("face_down")[0])
        self.table_size = counts("table_size", rules.deck_size)[0]


class Memory:
    """A seat's memory of a game for two, kept from what "cards" shows."""

    def __init__(self, rules, reading):
        self.rules = rules
        self.piles = [[Place(UNKNOWN, object()) for _ in range(n)] for n in reading.pile_sizes]
        self.table = []  # a pair of cards for each layer
        self.violations = np.full((2, 3), 0.1)  # of always laying the top, highest and lowest
        self.look(reading)

    def look(self, reading):
        """Note the own hand. A card that is drawn from a lot leaves the others behind."""
        self.reading = reading
        pile = self.piles[OWN]
        for slot, card in enumerate(reading.drawn):
            lot = [place for place in pile[slot:] if place.lot is pile[slot].lot]
            find(lot, card).card = pile[slot].card
            pile[slot] = Place(card, object())

    def step(self, action, reading):
        """Follow the layer in which the agent chose `action`, and after which it sees `reading`."""
        before = self.reading
        slot = before.places[action if action < len(before.hand) else 0]
        own_card = before.drawn[slot]
        other_card = UNKNOWN if before.face_down else reading.last_up[OTHER]
        if not self.table:
            self.note_habits(OWN, own_card, len(before.hand))
            self.note_habits(OTHER, other_card, before.other_hand_size)
        del self.piles[OWN][slot]
        self.remove_other_card(other_card, before.other_hand_size)
        self.table.append((own_card, other_card))
        if reading.table_size == 0:
            self.pick_up(OWN if own_card > other_card else OTHER)
        self.look(reading)

    def reach(self, seat, size):
        """The places that are surely among a seat's top `size`, and all those that may be."""
        pile = self.piles[seat]
        lots_below = {place.lot for place in pile[size:]}
        lots_above = {place.lot for place in pile[:size]}
        sure = [place for place in pile[:size] if place.lot not in lots_below]
        return sure, [place for place in pile if place.lot in lots_above]

    def note_habits(self, seat, card, hand_size):
        if hand_size == 1:
            return
        _, maybe_top = self.reach(seat, 1)
        sure, _ = self.reach(seat, hand_size)
        known = [place.card for place in sure if place.card]
        broken = [
            all(place.card not in (card, UNKNOWN) for place in maybe_top),
            any(other > card for other in known),
            any(other < card for other in known),
        ]
        self.violations[seat] += 0.06 * (np.array(broken) - self.violations[seat])

    def remove_other_card(self, card, hand_size):
        pile = self.piles[OTHER]
        sure, possible = self.reach(OTHER, hand_size)
        if card == UNKNOWN:  # any of them may have gone face down
            for place in possible:
                place.card = UNKNOWN
        laid = find(possible, card)
        index = next(i for i, place in enumerate(pile) if place is laid)
        if index >= len(sure) and any(place.card == UNKNOWN for place in sure):
            for place in possible:  # it may as well have been an unknown twin in the hand
                place.lot = laid.lot
        del pile[index]

    def pick_up(self, winner):
        cards = [layer[seat] for layer in self.table for seat in (winner, 1 - winner)]
        shuffled = object()
        for card in cards:
            lot = shuffled if self.rules.pickup == "shuffled" else object()
            self.piles[winner].append(Place(card, lot))
        self.table = []

    def odds(self):
        """The fields that "odds" adds to "table"."""
        ranks = self.rules.ranks
        cards = np.arange(2, ranks + 2)
        heights = (cards - 1) / ranks
        placed = [place.card for pile in self.piles for place in pile]
        placed += [card for layer in self.table for card in layer]
        unseen = Counter(self.rules.deck) - Counter(placed)
        unknown = np.array([unseen[card] for card in cards]) / max(1, unseen.total())

        def distribution(place):
            return (cards == place.card).astype(float) if place.card else unknown

        # For each seat and place, the probability of each rank.
        beliefs = [[], []]
        for seat, pile in enumerate(self.piles):
            for _, places in groupby(pile, lambda place: place.lot):
                lot = [distribution(place) for place in places]
                beliefs[seat] += [np.mean(lot, axis=0)] * len(lot)
        hand = self.reading.hand
        size = self.reading.other_hand_size
        beliefs[OWN][: len(hand)] = [(cards == card).astype(float) for card in hand]
        own, other = (np.array(rows) for rows in beliefs)

        # `edges` takes the cards that are surely in the hand as they are, and the rest as draws.
        sure, _ = self.reach(OTHER, size)
        draws = np.array([*map(distribution, sure), *other[len(sure) : size]])
        matchups = np.zeros((HAND, HAND))
        edges = np.zeros((HAND, 3))
        for slot, card in enumerate(hand):
            matchups[slot, :size] = other[:size] @ np.sign(card - cards)
            wins = draws @ (card > cards)
            losses = draws @ (card < cards)
            edges[slot, 0] = 1 - np.prod(1 - wins) - np.prod(losses)
            edges[slot, 1] = matchups[slot].sum() / size
            edges[slot, 2] = np.prod(wins) - (1 - np.prod(1 - losses))

        worths = heights**6
        deck_worth = self.rules.suits * worths.sum()
        return {
            "shares": [(own @ worths).sum() / deck_worth, (other @ worths).sum() / deck_worth],
            "worths": [padded(own[: len(hand)] @ worths), padded(other[:size] @ worths)],
            "next_cards": [padded(own @ heights, 2 * HAND), padded(other @ heights, 2 * HAND)],
            "habits": 1 - self.violations,
            "matchups": matchups,
            "edges": edges,
        }


def find(places, card):
    """The first place that is known to hold `card`, or else the first unknown one."""
    matches = [place for place in places if place.card == card]
    return (matches or [place for place in places if place.card == UNKNOWN])[0]


def padded(values, size=HAND):
    return np.pad(values[:size], (0, max(0, size - len(values))))


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("task", ["KrigMemoryEasy-v0", "KrigMemoryMedium-v0", "KrigMemoryHard-v0"])
def test_odds_can_be_rebuilt_from_the_cards_and_the_actions(task, seat):
    """To float32's precision. Actions are random, and include slots that hold no card."""
    cards_env = gym.make(task, seat=seat).unwrapped
    odds_env = gym.make(task, seat=seat, observation="odds").unwrapped
    rules = cards_env.rules
    cards_fields = cards_env.observation_fields
    rng = np.random.default_rng(0)

    for seed in range(25):
        observation, _ = cards_env.reset(seed=seed)
        expected, _ = odds_env.reset(seed=seed)
        memory = Memory(rules, Reading(observation, cards_fields, rules))
        for _ in range(120):  # even the whole deck has gone round several times by then
            rebuilt = {name: observation[place] for name, place in cards_fields.items()}
            rebuilt |= memory.odds()
            parts = [np.ravel(rebuilt[name]) for name in odds_env.observation_fields]
            np.testing.assert_allclose(np.concatenate(parts), expected, atol=1e-5)

            action = int(rng.integers(HAND))
            observation, _, terminated, truncated, _ = cards_env.step(action)
            expected = odds_env.step(action)[0]
            if terminated or truncated:
                break
            memory.step(action, Reading(observation, cards_fields, rules))
