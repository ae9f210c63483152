"""Checks of a seat's belief against the cards that are really there."""

from collections import Counter

import numpy as np


def all_cards(games):
    scene = games.scene(reveal=True)
    return sum(games.piles(), [laid.card for laid in scene.table if scene.taker is None])


def assert_beliefs_are_true(games, observer):
    """Check every card, lot and running total of a belief about the first game."""
    belief = games.beliefs[0, observer]
    game = games.state[0]
    placed = []
    for seat, cards in enumerate(games.piles()):
        cells = np.roll(belief["cells"][seat], -game["top"][seat]).tolist()
        hand = game["hand"][seat] * (seat != observer)  # another's hand is known in no sure order
        starts = [0] + [i for i in range(max(hand, 1), len(cards)) if cells[i] < 128]
        for start, end in zip(starts, [*starts[1:], len(cards)], strict=True):
            believed = [cell % 128 for cell in cells[start:end] if cell % 128]
            assert not Counter(believed) - Counter(cards[start:end])
        assert not any(cells[len(cards) :])
        known = [cell % 128 for cell in cells if cell % 128]
        worth = sum(((card - 1) / games.rules.all_ranks) ** 6 for card in known)
        assert belief["known"][seat] == len(known)
        assert abs(belief["worth"][seat] - worth) < 1e-9
        placed += known
        if seat == observer:
            assert cells[: game["hand"][seat]] == cards[: game["hand"][seat]]
    for i in range(game["table_size"]):
        assert belief["table"][i] in (0, game["table"][i] & 127)
        placed.append(int(belief["table"][i]))
    unseen = Counter({card: n for card, n in enumerate(belief["unseen"].tolist()) if n})
    assert unseen == Counter(games.rules.deck) - Counter(placed)
